"""Training, checkpoints, and the classifier."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import isocortex as ic
from isocortex.classifier import CortexClassifier


def test_checkpoints_have_the_command_lines_bytes_and_pass_both_ways(command, miln):
    miln.save("model.ron")
    command("train", "model.ron", "--seed", 5, "-o", "theirs.safetensors")
    trained = miln.train(seed=5, output="ours.safetensors")
    trained.save("saved.safetensors")
    ic.load("theirs.safetensors").save("again.safetensors")
    assert len({path.read_bytes() for path in Path().glob("*.safetensors")}) == 1

    expected, found = command("eval", "saved.safetensors"), ic.load("theirs.safetensors").evaluate()
    assert found.error_rate == expected["error_rate"] < 0.2 < miln.evaluate().error_rate
    assert found.confusion.tolist() == expected["confusion"]
    assert np.array_equal(found.answers, trained.evaluate().answers)
    assert trained.evaluate(occlude="bottom").error_rate > found.error_rate
    assert trained.evaluate(ablate="V1:motor").error_rate > 0.8
    assert trained.curve["error"][-1] < trained.curve["error"][0]
    assert trained.weights("retina", "V1").shape == (1, 64, 64)
    assert trained.receptive_fields("V1").shape == (64, 8, 8)
    with pytest.raises(ValueError, match="does not hold learned weights"):
        trained.save("lost.ron")


def test_a_model_finds_its_data_after_it_has_moved(miln, digits, tmp_path, monkeypatch):
    np.savetxt("few.csv", np.column_stack(digits)[:100], delimiter=",", fmt="%d")
    model = miln.set({"data.source": "few.csv"})
    (tmp_path / "deeper").mkdir()
    model.save("deeper/model.ron")
    expected, pickled = model.train().evaluate().answers, pickle.dumps(model.train())
    monkeypatch.chdir("deeper")
    assert np.array_equal(ic.load("model.ron").train().evaluate().answers, expected)
    assert np.array_equal(pickle.loads(pickled).evaluate().answers, expected)


def test_arrays_of_any_type_and_layout_give_the_same_bits(miln, digits):
    X, y = digits[0][:200], digits[1][:200]
    expected = CortexClassifier(miln).fit(X.astype(float), y).decision_function(X)
    types = [np.int8, np.uint8, np.int32, np.uint64, np.float16, np.float32, np.longdouble, ">f8"]
    layouts = [np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]]
    for given in [*map(X.astype, types), *layouts, X.reshape(-1, 8, 8), X.tolist()]:
        fitted = CortexClassifier(miln).fit(given, y.astype(np.uint8))
        assert np.array_equal(fitted.decision_function(given), expected)
        assert np.array_equal(miln.train(given, y).evaluate(given).answers, expected)


def test_wrong_shapes_and_nan_are_value_errors(miln, digits):
    X, y = digits[0][:50].astype(float), digits[1][:50]
    fitted, holed = CortexClassifier(miln).fit(X, y), X.copy()
    holed[7, 3] = np.nan
    for bad in [holed, X + np.inf, X[:, :63], X[0], X[:0], X.reshape(50, 2, 2, 2, 8), X + 1j]:
        for call in [fitted.predict, fitted.transform, fitted.model_.evaluate]:
            with pytest.raises(ValueError):
                call(bad)
        for call in [CortexClassifier(miln).fit, miln.train]:
            with pytest.raises(ValueError):
                call(bad, y)
    for bad in [y[:49], y + 0.5, y + 10 * (np.arange(50) < 9), y * np.nan]:
        for call in [CortexClassifier(miln).fit, miln.train]:
            with pytest.raises(ValueError):
                call(X, bad)
    with pytest.raises(NotFittedError):
        CortexClassifier(miln).predict(X)


def test_pipeline_grid_search_and_pickle(miln, digits):
    X, y = digits[0], np.array(list("qwertyuiop"))[digits[1]]
    pipeline = Pipeline([("scale", MaxAbsScaler()), ("cortex", CortexClassifier(miln))])
    search = GridSearchCV(pipeline, {"cortex__areas.V1.units": [9, 100]}, cv=2, n_jobs=2)
    search.fit(X[:1200], y[:1200])
    assert search.best_params_ == {"cortex__areas.V1.units": 100}
    assert search.score(X[1200:], y[1200:]) > 0.8
    assert search.transform(X[:5]).shape == (5, 100)
    copy = pickle.loads(pickle.dumps(search))
    assert np.array_equal(copy.decision_function(X), search.decision_function(X))
    assert not hasattr(clone(search.best_estimator_)[-1], "model_")


def test_its_features_serve_another_classifier(digits):
    X, y = digits
    cortex = CortexClassifier("miln-digits", {"training.phases.0.epochs": 3}, random_state=1)
    assert (
        make_pipeline(cortex, RidgeClassifier()).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    )
    assert np.array_equal(cortex.transform(X[:1])[0], cortex.model_.run({"retina": X[0]})["V1"])
    assert cortex.set_output(transform="pandas").transform(X[:2]).shape == (2, 225)


def test_partial_fit_goes_on_from_what_was_learned(miln, digits):
    X, y = digits
    streamed = CortexClassifier(miln)
    with pytest.raises(ValueError, match="classes"):
        streamed.partial_fit(X, y)
    for start in range(0, 1500, 100):
        streamed.partial_fit(X[start : start + 100], y[start : start + 100], classes=range(10))
    only_last = CortexClassifier(miln).partial_fit(X[1400:1500], y[1400:1500], classes=range(10))
    assert streamed.score(X[1500:], y[1500:]) > max(0.75, only_last.score(X[1500:], y[1500:]))
    before = streamed.decision_function(X[:9])
    streamed.partial_fit(X[1400:1500], y[1400:1500])
    assert not np.array_equal(streamed.decision_function(X[:9]), before)
