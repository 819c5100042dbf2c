"""Stepping through model time."""

from typing import TYPE_CHECKING

from . import _native
from ._arrays import Floats
from .progress import Watcher, reporter
from .results import Evidence, Run

if TYPE_CHECKING:
    from .model import Model


class Simulation:
    """A wired model with its present messages, from `Model.simulate`. It serves one thread.

    Its arrays are copies, whose first two axes are an area's grid unless that is one column. NaN
    fills what a column at an edge lacks.
    """

    def __init__(self, model: "Model", threads: int | None, progress: Watcher) -> None:
        self.model = model
        self._native = _native.Simulation(model._native, threads)
        self._progress = reporter(progress)
        self._reached = 0

    @property
    def time(self) -> int:
        """How far it has run: in ticks under `timed`, and otherwise in rounds."""
        return max(self._reached, self._native.time())

    def observe(self, evidence: Evidence) -> None:
        """Adds evidence, as for `Model.run`, from now on. A value of `None` takes it away."""
        self._native.observe(dict(evidence))

    def lesion(self, part: str) -> None:
        """Silences an area, `"top-down"`, `"lateral"`, the messages `"V2:V1"`, or link `"0"`."""
        self._native.lesion(part)

    def step(self, time: int = 1) -> Run:
        """Runs on for this many ticks, or rounds."""
        if time < 0:
            raise ValueError("time runs forwards")
        end = self.time + time
        ran = self._native.run(end, self._progress)
        self._reached = end
        return Run(self.model, ran, None)

    def settle(self) -> Run:
        """Runs on from the present messages until there is a verdict."""
        return Run(self.model, self._native.run(None, self._progress), None)

    def reset(self) -> None:
        """Goes back to the start, with the model's own stimuli and lesions and no others."""
        self._native.reset()
        self._reached = 0

    def messages(self, sender: str, receiver: str) -> Floats:
        """What one area last sent to another: the sender's grid × ports × width."""
        return self._native.messages(sender, receiver)

    def variable(self, area: str, name: str) -> Floats:
        """One of a kind's own variables: the area's grid × its length."""
        return self._native.variable(area, name)
