"""A scikit-learn classifier. Only this module needs scikit-learn."""

import os
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import ron
from ._arrays import Floats
from .loading import example, examples, load
from .model import Model, StrPath
from .results import Evaluation


class CortexClassifier(
    ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator
):
    """Trains a model whose first task has classes, through all its phases.

    Parameters
    ----------
    model : Model, path or name of an example
        Its input area must take the features of a sample, after the model's `data.transforms`.
        Its task needs a unit for each class.
    changes : dict, optional
        Paths and values, as for `Model.set`. `set_params` and a parameter grid also take a path
        by itself: `{"areas.V1.units": [100, 400]}`.
    features : str, optional
        The area whose beliefs `transform` gives. By default, the highest that is no task's.
    random_state : int or RandomState, optional
        The seed. By default, the model's.
    threads : int, optional
        By default, all cores.

    Attributes
    ----------
    model_ : Model
        The trained model.
    classes_ : ndarray
        The labels, in the order of the task's units.
    """

    def __init__(
        self,
        model: Model | StrPath,
        changes: Mapping[str, object] | None = None,
        *,
        features: str | None = None,
        random_state: int | np.random.RandomState | None = None,
        threads: int | None = None,
    ) -> None:
        self.model = model
        self.changes = changes
        self.features = features
        self.random_state = random_state
        self.threads = threads

    def set_params(self, **params: Any) -> Self:
        """Sets parameters. A name with a dot in it is a path, and is added to `changes`."""
        paths = {name: params.pop(name) for name in list(params) if "." in name}
        super().set_params(**params)
        if paths:
            self.changes = {**(self.changes or {}), **paths}
        return self

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Trains `model`, and forgets any earlier fit."""
        samples, labels = self._validate(X, y, reset=True)
        classes = np.unique(labels)
        return self._train(self._untrained(classes), samples, labels, classes)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Goes on from the present weights, with one pass over `X` in each phase.

        The first call needs all `classes`. Rates that fall over a phase do so in every call.
        """
        first = not self.__sklearn_is_fitted__()
        if first and classes is None:
            raise ValueError("the first call to partial_fit needs `classes`")
        known = self.classes_ if classes is None else np.unique(classes)
        if not first and not np.array_equal(known, self.classes_):
            raise ValueError(f"`classes` is {known}, and was {self.classes_} before")
        samples, labels = self._validate(X, y, reset=first)
        model = self._untrained(known) if first else self.model_
        once: dict[str, object] = {}
        for phase in range(model._native.course()[1]):
            once |= {f"training.phases.{phase}.samples": None, f"training.phases.{phase}.epochs": 1}
        # Another seed gives another order, and makes the same samples count as new work.
        model = model.set(once, seed=(model._native.seed() + (not first)) % 2**64)
        return self._train(model, samples, labels, known)

    def decision_function(self, X: ArrayLike) -> Floats:
        """The activity of each class's unit; of two classes, the second's lead."""
        answers = self._answers(X)
        return answers[:, 1] - answers[:, 0] if answers.shape[1] == 2 else answers

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class whose unit is the most active."""
        best = self._answers(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def transform(self, X: ArrayLike) -> Floats:
        """The beliefs of the area `features`, a row for each sample."""
        return self._evaluate(X, self._features()).features

    def _features(self) -> str:
        check_is_fitted(self)
        return self.features or self.model_._native.course()[2] or next(iter(self.model_.areas))

    @property
    def _n_features_out(self) -> int:
        return int(np.prod(self.model_.areas[self._features()].shape))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _validate(self, X: ArrayLike, y: ArrayLike, reset: bool) -> tuple[Floats, NDArray[Any]]:
        samples, labels = validate_data(self, X, y, reset=reset, allow_nd=True)
        check_classification_targets(labels)
        return samples, labels

    def _untrained(self, classes: NDArray[Any]) -> Model:
        model = self.model
        if isinstance(model, str) and model in examples() and not os.path.isfile(model):
            model = example(model)
        model = (model if isinstance(model, Model) else load(model)).set(self.changes)
        tasks = model._native.course()[0]
        if not tasks or tasks[0][2]:
            raise ValueError("the model's first task in `training.tasks` must have classes")
        task, units, _ = tasks[0]
        if len(classes) > units:
            raise ValueError(f"there are {len(classes)} classes, and `{task}` has {units} units")
        seed: object = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31)
        # scikit-learn names the classes, and divides the data.
        plain = {
            "data.classes": [],
            "data.classes_by_label": [],
            "data.held_out": 0,
            "training.curve_points": 0,
            f"training.tasks.{ron.dumps(task)}.map": [],
            f"training.tasks.{ron.dumps(task)}.label": 0,
        }
        return model.set(plain, seed=seed)

    def _train(
        self, model: Model, samples: Floats, labels: NDArray[Any], classes: NDArray[Any]
    ) -> Self:
        if len(unknown := np.setdiff1d(labels, classes)):
            raise ValueError(f"the labels {unknown} are not among the classes {classes}")
        numbers = np.searchsorted(classes, labels)
        self.model_: Model = model.train(samples, numbers, threads=self.threads, progress=False)
        self.classes_: NDArray[Any] = classes
        return self

    def _evaluate(self, X: ArrayLike, features: str | None = None) -> Evaluation:
        check_is_fitted(self)
        samples = validate_data(self, X, reset=False, allow_nd=True)
        return self.model_.evaluate(
            samples, features=features, threads=self.threads, progress=False
        )

    def _answers(self, X: ArrayLike) -> Floats:
        answers = self._evaluate(X).answers[:, : len(self.classes_)]
        if len(impossible := np.flatnonzero(np.isnan(answers).any(axis=1))):
            raise ValueError(f"the model holds sample {impossible[0]} to be impossible")
        return answers
