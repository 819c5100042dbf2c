"""The cerebral cortex as a network of actors: describe it, settle it, study it, train it.

>>> import isocortex
>>> run = isocortex.example("sprinkler").run({"W": "yes"})
>>> run.verdict, round(run.probabilities("S")["yes"], 6)
('converged', 0.627855)

The scikit-learn classifier is `isocortex.classifier.CortexClassifier`.
"""

from . import _native, ron
from ._native import Error, ImpossibleEvidence
from .command import main
from .figures import Figure, Page
from .kinds import Columns, Kind, Layout
from .loading import build, example, examples, load, load_study, parse
from .model import Model
from .progress import Progress
from .results import Area, Beliefs, Evaluation, Run, Stability, Study
from .simulation import Simulation

__version__ = _native.VERSION

__all__ = [
    "Area",
    "Beliefs",
    "Columns",
    "Error",
    "Evaluation",
    "Figure",
    "ImpossibleEvidence",
    "Kind",
    "Layout",
    "Model",
    "Page",
    "Progress",
    "Run",
    "Simulation",
    "Stability",
    "Study",
    "build",
    "example",
    "examples",
    "load",
    "load_study",
    "main",
    "parse",
    "ron",
]
