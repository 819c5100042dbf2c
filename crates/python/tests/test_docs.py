"""The docs' Python and the tutorial run from top to bottom."""

import re
import sys
import types
from pathlib import Path

import nbclient
import nbformat
import pytest

ROOT = Path(__file__).parents[3]
BLOCK = re.compile(r"(<!-- not run:.*-->\s*)?```python\n((?s:.*?))```")
PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))],
    ids=lambda it: it.name,
)
def test_page(page, monkeypatch, command, miln):
    Path("examples").symlink_to(ROOT / "examples")
    # The pages speak of files that their shell commands have made.
    miln.train(output="digits.safetensors")
    command("run", "examples/visual-hierarchy.ron", "--probe", "belief:V1=v1.npy")
    module = types.ModuleType("page")
    monkeypatch.setitem(sys.modules, "page", module)
    for mark, code in BLOCK.findall(page.read_text("utf-8")):
        if not mark:
            exec(compile(code, page, "exec"), vars(module))


def test_tutorial():
    notebook = nbformat.read(ROOT / "examples/tutorial.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=300).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = {kind for output in outputs for kind in output.get("data", {})}
    assert {"image/svg+xml", "text/html", "image/png"} <= shown
