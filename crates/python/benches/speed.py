"""Times the Python package beside the Rust program, and beside PGMax.

    speed.py settle MODEL EVIDENCE.json --program target/release/isocortex
    speed.py train MODEL MNIST_FOLDER --program target/release/isocortex
    speed.py query MODEL EVIDENCE.json [--pgmax]

Each is the least of several alternating turns on one thread, in CPU seconds except for `settle`.
"""

import argparse
import functools
import gzip
import json
import resource
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import isocortex as ic


def cpu_seconds(work: Callable[[], object]) -> float:
    def now() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start = now()
    work()
    return now() - start


def race(turns: int, rivals: dict[str, Callable[[], float]]) -> None:
    times = np.min([[rival() for rival in rivals.values()] for _ in range(turns)], axis=0)
    for name, seconds in zip(rivals, times, strict=True):
        print(f"{name:28}{seconds:12.3e} s {seconds / times[0]:8.2f}")


def program(args: argparse.Namespace, *words: str) -> Any:
    done = subprocess.run([args.program, *words, "--threads", "1", "--json"], capture_output=True)
    return json.loads(done.stdout)


def settle(args: argparse.Namespace) -> None:
    """A whole call also takes the evidence in, and hands the beliefs out."""
    model, evidence = ic.load(args.model), json.loads(Path(args.data).read_text())
    words = ["run", args.model, "--evidence", args.data]
    ask = functools.partial(model.run, evidence, threads=1)
    # The program has just wired the model when it settles, so Python gets warm caches too.
    rivals = {
        "Rust, settling": lambda: program(args, *words)["solve_seconds"],
        "Python, settling": lambda: [ask(), ask()][1].seconds,
        "Python, whole call": lambda: timeit.repeat(ask, number=1, repeat=2)[1],
    }
    race(40, rivals)


def train(args: argparse.Namespace) -> None:
    def read(name: str, header: int) -> Any:
        path = next(Path(args.data).glob(f"train-{name}*.gz"))
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)

    images, labels = read("images", 16).reshape(-1, 28, 28), read("labels", 8)
    with tempfile.TemporaryDirectory() as folder:
        output = f"{folder}/out.safetensors"

        def python(*data: Any) -> float:
            model = ic.load(args.model)
            return cpu_seconds(lambda: model.train(*data, output=output, force=True, threads=1))

        words = ["train", args.model, "--data", args.data, "-o", output, "--force"]
        rivals = {
            "Rust": lambda: cpu_seconds(lambda: program(args, *words)),
            "Python, from files": lambda: python(args.data),
            "Python, from arrays": lambda: python(images, labels),
        }
        race(2, rivals)


def query(args: argparse.Namespace) -> None:
    """Each query observes the file's variables, in the states of a new draw from the network."""
    model, names = ic.load(args.model), list(json.loads(Path(args.data).read_text()))
    drawn = model.set({"stimuli": [{"on": name, "show": ic.ron.Sample} for name in names]})
    runs = (drawn.run(seed=seed) for seed in range(500))
    cases = [{it: model.areas[it].states[run[it].argmax()] for it in names} for run in runs]

    def each(ask: Callable[[Any], object], cases: list[Any]) -> Callable[[], float]:
        return lambda: cpu_seconds(lambda: [ask(case) for case in cases]) / len(cases)

    rivals = {"Isocortex": each(model.run, cases)}
    if args.pgmax:
        sys.path.append(str(Path(__file__).parents[2] / "bench/peers"))
        rivals |= {name: each(*rival) for name, rival in pgmax(args, model, cases).items()}
    race(7, rivals)


def pgmax(args: argparse.Namespace, model: ic.Model, cases: list[Any]) -> dict[str, Any]:
    """PGMax, compiled once for the median number of iterations that the cases need."""
    import jax
    import time_bp

    time_bp.PGMax.prepare(False)
    network = time_bp.read_model(args.model)
    peer = time_bp.PGMax(network, 0.0)
    potentials, initial = peer.initial.log_potentials, peer.initial.ftov_msgs
    states = dict(zip(network.names, network.states, strict=True))
    numbered = [
        {network.names.index(name): states[name].index(state) for name, state in case.items()}
        for case in cases
    ]
    rounds = int(np.median([model.run(case, schedule="sync").rounds for case in cases]))
    print(f"PGMax does {rounds} iterations")
    solve = jax.jit(lambda evidence: peer.run(potentials, initial, evidence, rounds)[1])
    return {
        "PGMax": (lambda case: peer.marginals(solve(peer.log_evidence(case))), numbered),
        "PGMax, compiled call alone": (
            lambda evidence: solve(evidence).block_until_ready(),
            [peer.log_evidence(case) for case in numbered],
        ),
    }


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (settle, train, query)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("model")
    parser.add_argument("data")
    parser.add_argument("--program")
    parser.add_argument("--pgmax", action="store_true")
    arguments = parser.parse_args()
    jobs[arguments.job](arguments)
