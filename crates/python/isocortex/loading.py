"""Where models come from. `kinds` are the Python kinds that a model's text names."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, Literal

from . import _native, ron
from .kinds import Kind, builders
from .model import Model, StrPath
from .results import Study


def load(path: StrPath, *, kinds: Iterable[type[Kind]] = ()) -> Model:
    """The model in a `.ron`, `.bif` or `.uai` file, gzipped or not, or in a checkpoint."""
    os.stat(path)
    kinds = tuple(kinds)
    return Model(_native.Model.read(path, builders(kinds)), kinds)


def parse(
    text: str, format: Literal["ron", "bif", "uai"] = "ron", *, kinds: Iterable[type[Kind]] = ()
) -> Model:
    """The model that `text` describes."""
    kinds = tuple(kinds)
    text = text.removeprefix("\N{BYTE ORDER MARK}")
    return Model(_native.Model.parse(text, f"model.{format}", builders(kinds)), kinds)


def build(
    *, kinds: Iterable[type[Kind]] = (), run: Mapping[str, object] | None = None, **sections: Any
) -> Model:
    """The model with these sections of a model file, as Python values.

    Dictionaries stand for structs and maps, arrays for lists, and `isocortex.ron` has the names.
    A `column` may also be RON text, or an object of a Python kind.
    `run` takes what `Model.set` takes.
    """
    text = ron.dumps(ron.Name("Network")(**sections)) if sections else "Network()"
    return parse(text, kinds=(*kinds, *ron.kinds_in(sections))).set(None, **(run or {}))


def example(name: str) -> Model:
    """One of the `examples`."""
    return Model(_native.Model.example(name))


def examples() -> dict[str, str]:
    """The models that come with Isocortex: a sentence for each name."""
    return dict(_native.examples())


def load_study(folder: StrPath) -> Study:
    """The study that `Model.study` or `isocortex study` wrote to a folder."""
    return Study(_native.Study.read(folder))
