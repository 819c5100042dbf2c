"""Progress of long calls."""

import sys
from collections.abc import Callable
from typing import NamedTuple, TypeAlias


class Progress(NamedTuple):
    """How far a call has come. It is told about ten times a second, and once more at its end."""

    task: str
    """`settling`, `running`, `studying`, `downloading`, `training` or `testing`."""
    done: int
    total: int
    seconds: float
    over: bool


Watcher: TypeAlias = bool | Callable[[Progress], object]
Reporter: TypeAlias = Callable[[str, int, int, float, bool], object]

_PATIENCE = 1.0
_BAR = 30


def reporter(watcher: Watcher) -> Reporter | None:
    """What the library calls for a `progress` argument."""
    if callable(watcher):
        return lambda *fields: watcher(Progress(*fields))
    return _draw if watcher else None


def _draw(task: str, done: int, total: int, seconds: float, over: bool) -> None:
    """One line that redraws itself, in a terminal or a notebook."""
    stream = sys.stderr
    is_notebook = type(stream).__module__.startswith("ipykernel")
    if seconds < _PATIENCE or not (is_notebook or (stream and stream.isatty())):
        return
    bar = "#" * (_BAR * min(done, total) // max(total, 1))
    line = "" if over else f"{task} [{bar:{_BAR}}] {done:,}/{total:,}, {seconds:.0f} s"
    print(f"\r{line:79}", end="\r" if over else "", file=stream, flush=True)
