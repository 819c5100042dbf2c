"""What runs, studies and tests give."""

import dataclasses
import html
import itertools
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arrays import Floats
from .figures import Figure, Page

if TYPE_CHECKING:
    from .model import Model

Evidence: TypeAlias = Mapping[str, str | int | ArrayLike | None]

_AREAS_SHOWN = 20
_STATES_SHOWN = 4
_REPLAY_SECONDS = 0.5
"""A run that took longer is not done again just to be shown."""


@dataclasses.dataclass(frozen=True)
class Area:
    """An area or node of a model."""

    name: str
    grid: tuple[int, int]
    size: int
    """The length of a column's belief."""
    states: list[str] | None
    """The names of its states, if its beliefs are distributions."""
    offset: int = dataclasses.field(repr=False)
    """Where its beliefs start in `Beliefs.flat`."""

    @property
    def shape(self) -> tuple[int, ...]:
        """That of its beliefs: rows × columns × size, or just size for one column."""
        return (self.size,) if self.grid == (1, 1) else (*self.grid, self.size)


class Beliefs(Mapping[str, Floats]):
    """The beliefs of each area, as arrays of its `Area.shape`. `V1[3,4]` names one column."""

    __slots__ = ("_model", "flat")

    def __init__(self, model: "Model", flat: Floats) -> None:
        self._model = model
        self.flat = flat
        """All beliefs end to end: area by area, row by row."""

    def __getitem__(self, name: str) -> Floats:
        area, column = self._select(name)
        rows, columns = area.grid
        values = self.flat[area.offset : area.offset + rows * columns * area.size]
        if rows == columns == 1:
            return values
        return (
            values.reshape(area.shape) if column is None else values.reshape(-1, area.size)[column]
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self._model.areas)

    def __len__(self) -> int:
        return len(self._model.areas)

    def __eq__(self, other: object) -> bool:
        alike = isinstance(other, Beliefs) and self._model.areas == other._model.areas
        return alike and np.array_equal(self.flat, other.flat)  # type: ignore[attr-defined]

    def probabilities(self, name: str) -> dict[str, float]:
        """The belief of a node or column, by the names of its states."""
        area, belief = self._select(name)[0], self[name]
        if belief.ndim > 1:
            raise ValueError(f"`{name}` has many columns; name one, such as `{name}[0,0]`")
        return dict(zip(area.states or map(str, range(area.size)), belief.tolist(), strict=True))

    def _select(self, name: str) -> tuple[Area, int | None]:
        if area := self._model.areas.get(name):
            return area, None
        try:
            whole, column = self._model._native.select(str(name))
        except _native.Error as error:
            raise KeyError(str(error)) from None
        return self._model.areas[whole], column

    def __repr__(self) -> str:
        lines = []
        for name, area in itertools.islice(self._model.areas.items(), _AREAS_SHOWN):
            mean = self[name].reshape(-1, area.size).mean(axis=0)
            likeliest = sorted(np.argsort(-mean, kind="stable")[:_STATES_SHOWN])
            values = (
                f"{area.states[at] if area.states else at} {mean[at]:.4f}" for at in likeliest
            )
            label = name if area.grid == (1, 1) else f"{name} (mean)"
            lines.append(f"{label:16} {'  '.join(values)}")
        return "\n".join(lines + ["…"] * (len(self) > _AREAS_SHOWN))


class Run(Beliefs):
    """How a run ended, and its beliefs. Counts run from the start of the simulation."""

    __slots__ = (
        *("verdict", "period", "rounds", "ticks", "messages", "lost", "residual", "seconds"),
        *("probes", "_evidence"),
    )

    verdict: str
    """`converged`, `oscillating` or `unsettled`."""
    period: int | None
    rounds: int
    ticks: int | None
    """Model time, under the `timed` schedule."""
    messages: int
    lost: int
    residual: float
    """The largest change of a message at the end."""
    seconds: float
    probes: dict[str, NDArray[np.void]]
    """For each probe, an array of records with the fields `time` and `value`."""

    def __init__(self, model: "Model", ran: "_native.Ran", evidence: Evidence | None) -> None:
        (
            self.verdict,
            self.period,
            self.rounds,
            self.ticks,
            self.messages,
            self.lost,
            self.residual,
            self.seconds,
            self.flat,
        ) = ran
        self._model, self._evidence, self.probes = model, evidence, {}

    @property
    def converged(self) -> bool:
        """Whether the beliefs are those of a fixed point."""
        return self.verdict == "converged"

    def page(self) -> Page:
        """The page that plays the run. It is run again, to be filmed."""
        if self._evidence is None:
            raise ValueError("only a run from `Model.run` can be played again")
        return Page(self._model.observed(self._evidence)._native.page())

    def __repr__(self) -> str:
        period = f" with period {self.period}" if self.period else ""
        cost = f"{self.rounds:,} rounds and {self.messages:,} messages"
        return f"{self.verdict}{period} after {cost}\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        playable = self._evidence is not None and self.seconds < _REPLAY_SECONDS
        page = self.page()._repr_html_() if playable else ""
        return f"<pre>{html.escape(repr(self))}</pre>{page}"


@dataclasses.dataclass(frozen=True)
class Stability:
    """What one undamped synchronous round does to a small disturbance of a fixed point."""

    spectral_radius: float
    """Below 1, disturbances die out."""
    eigenvalue: complex
    links: list[tuple[str, float]]
    """Each link's share of the slowest disturbance, the largest first."""
    damping: float | None
    """The damping that would help, if any would."""
    fixed_points: int
    """How many were found from random starts, this one included."""


class Study(dict[str, NDArray[Any]]):
    """The columns of a table with a row for each run, as `pandas.DataFrame` takes them."""

    def __init__(self, native: _native.Study) -> None:
        super().__init__(native.columns())
        self._native = native

    def figures(self) -> list[Figure]:
        """Phase diagrams, each measure against the first varied setting, and residual curves."""
        return [Figure(*drawn) for drawn in self._native.figures(False)]

    def page(self) -> Page:
        """The whole report."""
        return Page(self._native.page())

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def __repr__(self) -> str:
        verdicts = zip(*np.unique(self["verdict"], return_counts=True), strict=True)
        counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts)
        return f"<Study of {len(self['run'])} runs: {counts}>"

    def _repr_svg_(self) -> str:
        return self._native.figures(True)[0][2]


@dataclasses.dataclass(frozen=True, eq=False)
class Evaluation:
    """What a test found. A measure that does not apply is `None`."""

    task: str | None
    part: str
    samples: int
    error_rate: float | None
    interval: tuple[float, float] | None
    """Wilson's 95% interval for the error rate."""
    rmse: float | None
    pixel_error: float | None
    """The mean square error of occluded pixels."""
    unsettled: int
    """The samples that had no deadline, and did not converge."""
    classes: list[str] = dataclasses.field(repr=False)
    confusion: NDArray[np.int64] | None = dataclasses.field(repr=False)
    """A row of answers for each true class."""
    answers: Floats = dataclasses.field(repr=False)
    """Samples × the task's units; NaN for a sample that the model holds impossible."""
    features: Floats = dataclasses.field(repr=False)
    """Samples × the beliefs of the area that `features` named."""

    def _repr_html_(self) -> str:
        summary = f"<pre>{html.escape(repr(self))}</pre>"
        if self.confusion is None or len(self.classes) > 50:
            return summary
        names = [f"<th>{html.escape(name)}</th>" for name in self.classes]
        rows = [f"<tr><th>true \\ answer</th>{''.join(names)}</tr>"]
        for name, counts in zip(names, self.confusion, strict=True):
            shade = '<td style="background:rgba(33,145,140,{:.2f})">{}</td>'
            cells = (shade.format(count / max(counts.sum(), 1), count or "") for count in counts)
            rows.append(f"<tr>{name}{''.join(cells)}</tr>")
        return f"{summary}<table>{''.join(rows)}</table>"
