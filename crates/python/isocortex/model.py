"""A model, and all that can be done with one."""

import functools
import os
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, ron
from ._arrays import Floats, floats
from .figures import Figure
from .kinds import Kind, builders
from .progress import Watcher, reporter
from .results import Area, Beliefs, Evaluation, Evidence, Run, Stability, Study
from .simulation import Simulation

StrPath: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = StrPath | ArrayLike | None


class Model:
    """A checked model, with its weights if it was trained. It never changes.

    `load`, `parse`, `build` and `example` make one. Methods that take `**settings` pass them to
    `set`. `threads` is all cores by default, or one with Python kinds, which take turns anyway.
    `progress` is whether to draw a bar in a terminal or
    notebook, or a function that takes a `Progress`.
    """

    def __init__(self, native: _native.Model, kinds: Iterable[type[Kind]] = ()) -> None:
        self._native, self._kinds = native, tuple(kinds)
        self.train_seconds: float | None = None
        """The time that `train` took to make it, without loading and saving."""

    @functools.cached_property
    def areas(self) -> dict[str, Area]:
        """Its nodes and areas, by name."""
        areas, offset = {}, 0
        for name, grid, size, states in self._native.areas():
            areas[name] = Area(name, grid, size, states, offset)
            offset += grid[0] * grid[1] * size
        return areas

    @property
    def ron(self) -> str:
        """Its model file, which holds no learned weights."""
        return self._native.ron()

    @property
    def curve(self) -> dict[str, NDArray[Any]] | None:
        """The learning curve as the columns `phase`, `sample` and `error`, if it was trained."""
        if (points := self._native.curve()) is None:
            return None
        phase, sample, error = np.array(points, float).reshape(-1, 3).T
        return {"phase": phase.astype(int), "sample": sample.astype(int), "error": error}

    def set(self, changes: Mapping[str, object] | None = None, /, **settings: object) -> "Model":
        """A model with other values.

        `changes` has paths as for `--set`: `{"areas.V1.units": 8}`. `settings` are fields of `run`,
        such as `schedule="sync"` or `seed=3`. A `delay`, `jitter` or `loss` among them selects the
        `timed` schedule, unless one is given.
        """
        given = {f"run.{name}": value for name, value in settings.items() if value is not None}
        paths = {**(changes or {}), **given}
        if given.keys() & {"run.delay", "run.jitter", "run.loss"}:
            paths.setdefault("run.schedule", "timed")
        if not paths:
            return self
        kinds = (*self._kinds, *ron.kinds_in(paths))
        texts = [(path, ron.setting(path, value)) for path, value in paths.items()]
        return Model(self._native.set(texts, builders(kinds)), kinds)

    def observed(self, evidence: Evidence | None) -> "Model":
        """A model that has `evidence`, as for `run`, among its stimuli."""
        if evidence is None:
            return self
        return Model(self._native.observed(dict(evidence)), self._kinds)

    def run(
        self,
        evidence: Evidence | None = None,
        *,
        probes: Iterable[str] | None = None,
        threads: int | None = None,
        progress: Watcher = True,
        **settings: object,
    ) -> Run:
        """Settles the model from its start. Raises `ImpossibleEvidence` if it proves to be so.

        `evidence` gives a node, area or column a state, a weight for each state, or an array:
        of states, shaped like the grid, or of values, shaped like the beliefs. `probes` such as
        `"belief:V1"` or `"residual"` are recorded over time, as are the model's own.
        """
        model, threads = self.set(None, **settings) if settings else self, self._threads(threads)
        evidence = {} if evidence is None else dict(evidence)
        if probes is not None or model._probes:
            return model._probe(evidence, [] if probes is None else _listed(probes), threads)
        return Run(model, model._native.run(evidence, threads, reporter(progress)), evidence)

    def _threads(self, threads: int | None) -> int | None:
        return 1 if threads is None and self._kinds else threads

    @functools.cached_property
    def _probes(self) -> list[str]:
        return self._native.probes()

    def _probe(self, evidence: dict[str, Any], probes: list[str], threads: int | None) -> Run:
        asked = [(of, on or None) for of, _, on in (probe.partition(":") for probe in probes)]
        with tempfile.TemporaryDirectory() as folder:
            run = Run(self, self._native.probe(evidence, asked, folder, threads), evidence)
            for number, name in enumerate(self._probes + probes):
                run.probes[name] = np.load(Path(folder, f"{number}.npy"))
        return run

    def simulate(
        self, *, threads: int | None = None, progress: Watcher = True, **settings: object
    ) -> Simulation:
        """A simulation at its start, to step through and look into."""
        return Simulation(self.set(None, **settings), self._threads(threads), progress)

    def exact(self, evidence: Evidence | None = None, *, memory: int = 4 << 30) -> Beliefs:
        """The exact marginals, if they can be had within `memory` bytes."""
        return Beliefs(self, self.observed(evidence)._native.exact(memory))

    def stability(
        self, evidence: Evidence | None = None, *, starts: int = 16, **settings: object
    ) -> Stability:
        """The stability of the fixed point that a run reaches, or circles."""
        model = self.set(None, **settings).observed(evidence)
        radius, eigenvalue, links, damping, count = model._native.stability(starts)
        return Stability(radius, complex(*eigenvalue), links, damping, count)

    def study(
        self,
        vary: Mapping[str, str | Iterable[object]] | None = None,
        *,
        seeds: int | None = None,
        evidence: Evidence | None = None,
        output: StrPath | None = None,
        threads: int | None = None,
        progress: Watcher = True,
        **settings: object,
    ) -> Study:
        """Runs every combination of the values in `vary`, each with several seeds.

        A key is a setting or a path. Its values are a sequence, or a string as for `--vary`.
        Without `vary`, the model's own study is done. One in the folder `output` is resumed.
        """
        model, threads = self.set(None, **settings).observed(evidence), self._threads(threads)
        axes = []
        for key, values in (vary or {}).items():
            axes.append(f"{key}={','.join(ron.setting(key, value) for value in _listed(values))}")
        pinned = [f"run.{name}" for name, value in settings.items() if value is not None]
        return Study(model._native.study(axes, seeds, pinned, output, threads, reporter(progress)))

    def train(
        self,
        data: Data = None,
        labels: ArrayLike | None = None,
        *,
        output: StrPath | None = None,
        force: bool = False,
        threads: int | None = None,
        progress: Watcher = True,
        **settings: object,
    ) -> "Model":
        """A model with the weights that this one learns from `data`, by default its own.

        `data` is a known name, a file, a folder, or an array of samples. `labels` are numbers of
        classes or real targets, with NaN for a sample that has none. The checkpoint `output` is
        written on the way and at Ctrl-C, and is resumed unless `force` is set. A trained model
        starts from its weights, and has nothing to do if its data and settings are unchanged.
        """
        model, threads = self.set(None, **settings)._native, self._threads(threads)
        native, seconds = model.train(
            _data(data, labels), output, force, threads, reporter(progress)
        )
        trained = Model(native, self._kinds)
        trained.train_seconds = seconds
        return trained

    def evaluate(
        self,
        data: Data = None,
        labels: ArrayLike | None = None,
        *,
        task: str | None = None,
        part: str | None = None,
        occlude: Iterable[str] = (),
        ablate: Iterable[str] = (),
        features: str | None = None,
        threads: int | None = None,
        progress: Watcher = True,
        **settings: object,
    ) -> Evaluation:
        """Tests the model on `data` and `labels`, which are as for `train`.

        `task`, `part`, `occlude` and `ablate` are as for `isocortex eval`. `features` names an
        area whose beliefs are kept for each sample.
        """
        questions = {
            "task": task,
            "part": part,
            "occlude": _listed(occlude),
            "ablate": _listed(ablate),
            "features": features,
        }
        model, threads = self.set(None, **settings)._native, self._threads(threads)
        return Evaluation(
            **model.evaluate(_data(data, labels), questions, threads, reporter(progress))
        )

    def weights(self, below: str, above: str) -> Floats:
        """A link's weights: the grid above × connections × units above × values below."""
        return _native.Simulation(self._native, 1).weights(below, above)

    def arrays(self, area: str) -> dict[str, Floats]:
        """What a checkpoint holds of an area. Arrays that are not shared start with its grid."""
        return _native.Simulation(self._native, 1).arrays(area)

    def receptive_fields(self, area: str) -> Floats:
        """What each unit sees of the input image: the grid × units × height × width."""
        return self._native.receptive_fields(area)

    def figures(self) -> list[Figure]:
        """Its architecture and, if it was trained, its learning curves and weights."""
        return [Figure(*drawn) for drawn in self._native.figures(False)]

    def check_conformance(self) -> None:
        """Raises `AssertionError` unless its kinds keep every promise that the engine relies on."""
        if breaches := self._native.breaches():
            lines = (f"broken: {promise}: {evidence}" for promise, evidence in breaches)
            raise AssertionError("\n".join(lines))

    def save(self, path: StrPath) -> None:
        """Writes a trained model as `.safetensors`, or any other as `.ron`, `.bif` or `.uai`."""
        self._native.save(path)

    def __reduce__(self) -> tuple[Any, ...]:
        name = Path(self._native.name()).stem + (".ron" if self.curve is None else ".safetensors")
        with tempfile.TemporaryDirectory() as folder:
            self._native.anchored().save(Path(folder, name))
            return _unpickle, (name, Path(folder, name).read_bytes(), self._kinds)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        columns = sum(area.grid[0] * area.grid[1] for area in self.areas.values())
        trained = "" if self.curve is None else ", trained"
        return (
            f"<Model {self._native.name()}: {len(self.areas)} areas, {columns:,} columns{trained}>"
        )

    def _repr_svg_(self) -> str | None:
        try:
            return self._native.figures(True)[0][2]
        except _native.Error:
            return None  # It is too large to draw, so the notebook shows its `repr`.


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)


def _data(data: Data, labels: ArrayLike | None) -> str | tuple[Floats, Floats | None] | None:
    if data is not None and not isinstance(data, str | os.PathLike):
        return floats(data), None if labels is None else floats(labels)
    if labels is not None:
        raise ValueError("`labels` go with an array of samples")
    # A path is never a data set's name.
    return os.path.abspath(data) if isinstance(data, os.PathLike) else data


def _unpickle(name: str, contents: bytes, kinds: tuple[type[Kind], ...]) -> Model:
    # A checkpoint's file stays open, and so outlives its name.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        Path(folder, name).write_bytes(contents)
        return Model(_native.Model.read(Path(folder, name), builders(kinds)), kinds)
