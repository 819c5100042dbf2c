"""Column kinds that are written in Python: one call for many columns, on NumPy arrays."""

import dataclasses
import functools
import json
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Floats

Side: TypeAlias = Literal["below", "beside", "above"]
Extent: TypeAlias = tuple[int, int]
_SIDES: tuple[Side, ...] = ("below", "beside", "above")


@dataclasses.dataclass(frozen=True)
class Layout:
    """The shape of an area. Each side has the most ports of a column, and the widest message."""

    count: int
    grid: tuple[int, int]
    below: Extent
    beside: Extent
    above: Extent


@dataclasses.dataclass(slots=True)
class Columns:
    """Some columns of one area. The first axis of every array runs over them."""

    below: Floats
    """The messages from below: columns × ports × width. A missing port says nothing."""
    beside: Floats
    above: Floats
    to_below: Floats
    """The messages to send, zero at first. Assign anything that broadcasts to their shape."""
    to_beside: Floats
    to_above: Floats
    belief: Floats
    """Columns × size. It holds its last value, to be overwritten."""
    clamp: Floats
    """Columns × size: the evidence or input of the columns that are `clamped`, or else NaN."""
    restless: NDArray[np.bool_]
    """Set it for the columns that want to fire again, even with no new input."""
    weights: dict[str, Floats]
    """These columns' part of what `Kind.weights` gave. Only `learn` may change it."""
    ports: dict[Side, NDArray[np.int64]]
    """How many inputs each column has from each side. They come first along the axis of ports."""
    index: NDArray[np.int64]
    """Each column's row-major index in the area."""
    sample: int
    phase: int
    progress: float
    """How far through its phase training is, from 0 to 1. It is 1 outside training."""
    training: bool

    @property
    def clamped(self) -> NDArray[np.bool_]:
        """Whether each column has evidence or input."""
        free: NDArray[np.bool_] = np.isnan(self.clamp[:, 0])
        return ~free


class Kind:
    """The base of a kind of column. Make it a dataclass, whose fields are its parameters.

    One object serves all columns of an area, perhaps on several threads, so it keeps no state.
    """

    probabilities: ClassVar[bool] = False
    """Whether beliefs and messages are distributions. They are then normalised for you."""
    damping: ClassVar[float] = 0.0
    """The damping of its messages, unless the run sets one."""

    if TYPE_CHECKING:

        @property
        def size(self) -> int:
            """The length of a column's belief. Define it as a field, attribute or property."""

    def width(self, to: Side, peer_size: int) -> int:
        """The length of a message to a column whose belief is `peer_size` long.

        Activity goes up and sideways, and predictions go down. With probabilities, a message
        down is about the sender's states, and any other is about the receiver's.
        """
        return peer_size if (to == "below") != self.probabilities else self.size

    def weights(self, layout: Layout, random: np.random.Generator) -> dict[str, ArrayLike]:
        """The area's starting weights, by name. The first axis of each is `layout.count` long."""
        return {}

    def fire(self, columns: Columns) -> None:
        """Reads `below`, `beside` and `above`, and sets `belief` and the `to_…` messages."""
        raise NotImplementedError(f"{type(self).__name__} needs a `fire` method")

    def learn(self, columns: Columns) -> None:
        """Changes `columns.weights`, after a sample has settled."""

    def parameters(self) -> dict[str, object]:
        """What a model file holds of it: the arguments that make it again."""
        if dataclasses.is_dataclass(self):
            return {it.name: getattr(self, it.name) for it in dataclasses.fields(self) if it.init}
        return dict(vars(self))


def builders(kinds: Iterable[type[Kind]]) -> list[tuple[str, Callable[[str], object]]]:
    """For the library: each kind's name, and what makes its adapter from its parameters."""
    classes = list(kinds)
    for kind in classes:
        if not (isinstance(kind, type) and issubclass(kind, Kind)):
            raise TypeError(f"`kinds` takes subclasses of isocortex.Kind, not {kind!r}")
    return [(kind.__name__, functools.partial(_Adapter, kind)) for kind in classes]


def _parameter(value: Any) -> Any:
    # A bare RON name reads as nothing, and so would pass unnoticed.
    if value is None:
        raise ValueError("a Python kind takes numbers, booleans, strings in quotes, and lists")
    if isinstance(value, dict):
        return {key: _parameter(item) for key, item in value.items()}
    return list(map(_parameter, value)) if isinstance(value, list) else value


class _Adapter:
    """A kind with the parameters of one area."""

    def __init__(self, kind: type[Kind], parameters: str) -> None:
        self.kind = kind(**_parameter(json.loads(parameters) or {}))
        self.width = self.kind.width

    def facts(self) -> tuple[int, bool, float]:
        return self.kind.size, bool(self.kind.probabilities), self.kind.damping

    def block(
        self, grid: tuple[int, int], inputs: list[Extent], outputs: list[Extent], seed: int
    ) -> "_Block":
        return _Block(self.kind, Layout(grid[0] * grid[1], grid, *inputs), outputs, seed)


class _Block:
    """The weights of an area. Each shard draws them all, and uses its own rows."""

    def __init__(self, kind: Kind, layout: Layout, outputs: list[Extent], seed: int) -> None:
        self.kind, self.outputs = kind, outputs
        drawn = kind.weights(layout, np.random.default_rng(seed))
        self.weights = {
            str(name): np.array(it, np.float64, order="C") for name, it in drawn.items()
        }
        for name, array in self.weights.items():
            if array.shape[:1] != (layout.count,):
                raise ValueError(
                    f"the weights {name!r} of {type(kind).__name__} have shape {array.shape}, "
                    f"and need a row for each of {layout.count} columns"
                )

    def arrays(self, index: int) -> list[tuple[str, Floats]]:
        return [(name, array[index, ...]) for name, array in self.weights.items()]

    def fire(self, *given: Any) -> tuple[list[Floats], Floats, NDArray[np.bool_]]:
        columns = self._columns(*given)
        for array in columns.weights.values():
            array.flags.writeable = False
        names = ("to_below", "to_beside", "to_above", "belief", "restless")
        rooms = [getattr(columns, name) for name in names]
        if self.kind.fire(columns) is not None:  # type: ignore[func-returns-value]
            raise TypeError("`fire` sets `columns.belief` and `columns.to_…`, and returns nothing")
        for name, room in zip(names, rooms, strict=True):
            self._store(name, getattr(columns, name), room)
        return rooms[:3], rooms[3], rooms[4]

    def learn(self, *given: Any) -> None:
        columns = self._columns(*given)
        rooms = dict(columns.weights)
        self.kind.learn(columns)
        for name, value in columns.weights.items():
            self._store(f"weights[{name!r}]", value, rooms[name])
            if not np.isfinite(rooms[name]).all():
                raise ValueError(
                    f"{type(self.kind).__name__} has learned {name!r} to be not finite"
                )

    def _store(self, name: str, value: ArrayLike, room: NDArray[Any]) -> None:
        if value is room or room.size == 0:
            return
        array = np.asarray(value)
        if name.startswith("to_") and array.ndim == 2:
            array = array[:, None, :]  # A row for each column goes to all of its ports.
        try:
            np.copyto(room, array)
        except ValueError as error:
            error.add_note(f"{type(self.kind).__name__} set `{name}`, of shape {room.shape}")
            raise

    def _columns(
        self,
        first: int,
        inputs: tuple[Floats, Floats, Floats],
        ports: NDArray[np.int64],
        state: tuple[Floats, Floats],
        moment: tuple[int, int, float, bool],
    ) -> Columns:
        sample, phase, progress, training = moment
        (belief, clamp), count = state, len(state[0])
        to_below, to_beside, to_above = (np.zeros((count, *extent)) for extent in self.outputs)
        return Columns(
            *inputs,
            to_below,
            to_beside,
            to_above,
            belief,
            clamp,
            np.zeros(count, np.bool_),
            {name: array[first : first + count] for name, array in self.weights.items()},
            {side: ports[at::3] for at, side in enumerate(_SIDES)},
            np.arange(first, first + count),
            sample,
            phase,
            progress,
            training,
        )
