import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import isocortex as ic

ROOT = Path(__file__).parents[3]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def command():
    """Runs the Rust program if ISOCORTEX_PROGRAM names it, or else the package's own."""
    program = os.environ.get("ISOCORTEX_PROGRAM")
    start = [program] if program else [sys.executable, "-m", "isocortex"]

    def run(*arguments):
        done = subprocess.run([*start, *map(str, arguments), "--json"], capture_output=True)
        return json.loads(done.stdout) if done.returncode in (0, 3) else done.stderr.decode()

    return run


@pytest.fixture(scope="session")
def digits():
    table = np.loadtxt(ROOT / "examples/data/digits.csv.gz", delimiter=",", dtype=int)
    return table[:, :64], table[:, 64]


@pytest.fixture(scope="session")
def miln():
    return ic.example("miln-digits").set({"areas.V1.units": 64, "training.phases.0.epochs": 4})
