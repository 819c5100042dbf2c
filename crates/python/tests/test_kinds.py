"""Kinds that are written in Python."""

import dataclasses
import pickle

import numpy as np
import pytest

import isocortex as ic
from isocortex import ron

SCHEDULES = ["sync", "sweep", "random", "residual", "timed", "free"]


@dataclasses.dataclass
class Leaky(ic.Kind):
    """x = input + gain × the sum of its neighbours."""

    gain: float
    size = 1

    def fire(self, c):
        c.belief = np.nan_to_num(c.clamp) + self.gain * c.beside.sum(axis=1)
        c.to_beside = c.belief


@dataclasses.dataclass
class Delta(ic.Kind):
    """A linear readout."""

    size: int
    rate: float = 0.2

    def weights(self, layout, random):
        return {"w": random.normal(0, 0.01, (layout.count, self.size, np.prod(layout.below)))}

    def fire(self, c):
        c.belief = np.einsum("cui,ci->cu", c.weights["w"], c.below.reshape(len(c.below), -1))

    def learn(self, c):
        x = c.below.reshape(len(c.below), -1)
        x = x / (1e-9 + (x * x).sum(axis=1, keepdims=True))
        c.weights["w"] += self.rate * np.nan_to_num(c.clamp - c.belief)[:, :, None] * x[:, None]


def sheet(kind, side=4):
    links = [ron.Lateral(within="s", field=ron.Radius(1))]
    return ic.build(areas={"s": {"grid": side, "column": kind}}, links=links)


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_every_schedule_solves_the_linear_system(schedule):
    given, path = np.arange(16.0).reshape(4, 4), np.eye(4, k=1) + np.eye(4, k=-1)
    adjacency = np.kron(path, np.eye(4)) + np.kron(np.eye(4), path)
    expected = np.linalg.solve(np.eye(16) - 0.2 * adjacency, given.ravel())
    run = sheet(Leaky(0.2)).run({"s": given}, schedule=schedule, tolerance=1e-10)
    assert run.converged and run["s"].ravel() == pytest.approx(expected)


def test_it_gets_stability_studies_and_conformance():
    model = sheet(Leaky(0.2)).observed({"s": np.ones((4, 4))})
    assert model.stability().spectral_radius == pytest.approx(0.8 * np.cos(np.pi / 5), abs=1e-4)
    study = model.study({"areas.s.gain": [0.3, 0.32]}, seeds=1, schedule="sync", max_rounds=900)
    assert study["verdict"].tolist() == ["converged", "unsettled"]
    model.check_conformance()


def test_a_round_of_sync_is_one_call():
    calls = []

    class Counted(Leaky):
        def fire(self, c):
            calls.append(c.index.tolist())
            super().fire(c)

    sheet(Counted(0.1), 30).simulate(schedule="sync", threads=1).step()
    assert calls == [list(range(900))]


def test_it_learns_above_sparse_activity_and_goes_through_a_checkpoint(miln):
    model = miln.set({"areas.motor.column": Delta(10), "links.1.flow": "Up"})
    model = model.set({"areas.V1.beta": "Constant(1)", "training.phases.0.epochs": 2})
    trained = model.train(output="own.safetensors")
    assert trained.evaluate().error_rate < 0.2 < model.evaluate().error_rate
    assert trained.arrays("motor")["w"].shape == (10, 64)
    for copy in [ic.load("own.safetensors", kinds=[Delta]), pickle.loads(pickle.dumps(trained))]:
        assert np.array_equal(copy.evaluate().answers, trained.evaluate().answers)
    with pytest.raises(ic.Error, match="unknown column kind `Delta`"):
        ic.load("own.safetensors")
    model.check_conformance()


def test_a_kind_with_probabilities_is_a_parent_of_built_in_ones():
    class Prior(ic.Kind):
        size, probabilities = 2, True

        def fire(self, c):
            c.belief, c.to_below = [1, 3] * c.below[:, 0], [1, 3]

    table = ron.Table([[0.9, 0.1], [0.2, 0.8]])
    model = ic.build(
        areas={"child": {"column": ron.Bayes()}, "parent": {"column": Prior()}},
        links=[ron.Vertical(below="child", above="parent", weights=table)],
    )
    assert model.run()["child"] == pytest.approx([0.375, 0.625])
    assert model.run({"child": "yes"})["parent"] == pytest.approx([0.04, 0.96])


class Trouble(Exception):
    pass


@dataclasses.dataclass
class Faulty(Leaky):
    where: str = "fire"

    def __post_init__(self):
        self.fail("init")

    def fail(self, where):
        if where == self.where:
            raise Trouble(where, "x" * 1000)

    def width(self, to, peer_size):
        return self.fail("width") or 1

    def weights(self, layout, random):
        return self.fail("weights") or {}

    def fire(self, c):
        super().fire(c)
        if c.index[-1] >= 15:
            self.fail("fire")

    def learn(self, c):
        self.fail("learn")


@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("side", [4, 200])
def test_an_exception_comes_back_as_itself(schedule, side):
    with pytest.raises(Trouble) as raised:
        sheet(Faulty(0.1), side).run(schedule=schedule, threads=2)
    assert raised.value.args[0] == "fire" and raised.traceback[-1].name == "fail"


@pytest.mark.parametrize("where", ["init", "width", "weights", "fire", "learn"])
def test_from_any_method_and_any_job(where):
    faulty = f'Faulty(where: "{where}", '

    def model():
        return ic.parse(sheet(Leaky(0.1)).ron.replace("Leaky(", faulty), kinds=[Faulty])

    jobs = [lambda: model().train(np.ones((300, 16))), lambda: model().check_conformance()]
    if where != "learn":
        jobs += [lambda: model().study(threads=2)]
        jobs += [lambda: model().evaluate(np.ones((300, 16)), threads=2)]
    for job in jobs:
        with pytest.raises(Trouble, match=where):
            job()


def test_mistakes_are_named():
    class Misshapen(Leaky):
        def fire(self, c):
            c.belief = np.ones(3)

    with pytest.raises(ValueError, match="Misshapen set `belief`"):
        sheet(Misshapen(0)).run()
    with pytest.raises(TypeError, match="gian"):
        ic.parse('(areas: {"s": (column: Leaky(gian: 1))})', kinds=[Leaky])

    class Averaging(Leaky):
        def fire(self, c):
            c.belief = c.to_beside = np.full((len(c.index), 1), c.index.mean())

    with pytest.raises(AssertionError, match="does not depend on its block"):
        sheet(Averaging(0)).check_conformance()
