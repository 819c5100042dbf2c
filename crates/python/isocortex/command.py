"""The `isocortex` command."""

import signal
import sys
from collections.abc import Iterable
from typing import NoReturn

from . import _native
from .kinds import Kind, builders


def main(kinds: Iterable[type[Kind]] = ()) -> NoReturn:
    """Runs the command line on `sys.argv`, with `kinds` beside the built-in ones, and exits."""
    # Python's handler would only take note of Ctrl-C until the command is over.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_native.main(["isocortex", *sys.argv[1:]], builders(kinds)))
