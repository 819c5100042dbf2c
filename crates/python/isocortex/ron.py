"""Python values as RON, the notation of model files.

Any capitalised attribute of this module stands for the RON name: `ron.Sync`, `ron.Potts(0.3)`,
`ron.Window(size=4, stride=2)`. A field that is a Python keyword takes an underscore, as in `from_`.

>>> dumps({"field": Name("Window")(size=4), "weights": [0.5, 1], "shared": True})
'(field: Window(size: 4), weights: [0.5, 1], shared: true)'
"""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from typing import Any

from .kinds import Kind

_MAPS = {"nodes", "areas", "tasks"}
"""The fields whose dictionaries have the user's names for keys. Others are structs."""


@dataclasses.dataclass(frozen=True)
class Name:
    """A RON name. Calling it gives it values or fields."""

    name: str
    values: tuple[object, ...] = ()
    fields: Mapping[str, object] = dataclasses.field(default_factory=dict)

    def __call__(self, *values: object, **fields: object) -> "Name":
        return Name(self.name, values, fields)

    def __repr__(self) -> str:
        return dumps(self)


def __getattr__(name: str) -> Name:
    if not name[:1].isupper():
        raise AttributeError(f"RON names are capitalised, unlike {name!r}")
    return Name(name)


def dumps(value: Any, *, field: str = "") -> str:
    """The RON for `value`, which belongs to the `field` with this name."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    match value:
        case None:
            return "None"
        case bool():
            return str(value).lower()
        case int() | float():
            return repr(value).replace("nan", "NaN")
        case str() if field == "column":
            return value
        case str() | os.PathLike():
            return '"' + os.fspath(value).replace("\\", "\\\\").replace('"', '\\"') + '"'
        case Kind():
            return f"{type(value).__name__}({', '.join(_fields(value.parameters()))})"
        case Name(name, values, fields):
            parts = [*map(dumps, values), *_fields(fields)]
            return f"{name}({', '.join(parts)})" if parts else name
        case Mapping() if field in _MAPS:
            entries = (f"\n{dumps(key)}: {dumps(item)}" for key, item in value.items())
            return "{" + ",".join(entries) + "}"
        case Mapping():
            return f"({', '.join(_fields(value))})"
        case tuple():
            return f"({', '.join(map(dumps, value))})"
        case list() | range():
            return "[" + (",\n" if field == "links" else ", ").join(map(dumps, value)) + "]"
    raise TypeError(f"a model cannot hold a value of type {type(value).__name__}")


def _fields(fields: Mapping[str, object]) -> Iterator[str]:
    for key, value in fields.items():
        if value is not None:
            yield f"{'from' if key == 'from_' else key}: {dumps(value, field=key)}"


def setting(path: str, value: object) -> str:
    """The RON for the value of a field. A string is taken as on the command line."""
    return value if isinstance(value, str) else dumps(value, field=path.rpartition(".")[2])


def kinds_in(value: object) -> Iterator[type[Kind]]:
    """The classes of the kinds in nested dictionaries."""
    if isinstance(value, Kind):
        yield type(value)
    elif isinstance(value, Mapping):
        for item in value.values():
            yield from kinds_in(item)
