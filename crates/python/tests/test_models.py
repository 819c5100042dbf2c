"""Loading, building, running and looking into models."""

import pickle
import subprocess
import sys
import xml.dom.minidom

import numpy as np
import pandas as pd
import pytest

import isocortex as ic
from isocortex import ron

SCHEDULES = ["sync", "sweep", "random", "residual", "timed"]


def lattice(coupling=0.3, **run):
    return ic.build(
        areas={"s": {"grid": (3, 4), "column": ron.Bayes(external_field=0.1)}},
        links=[ron.Lateral(within="s", field=ron.Radius(1), coupling=ron.Ising(coupling))],
        run=run,
    )


def test_the_sprinkler_gives_its_golden_values_query_after_query():
    model = ic.example("sprinkler")
    for _ in range(2):
        assert model.run({"W": "yes"})["S"][1] == pytest.approx(0.627855, abs=1e-6)
        both = model.run({"W": True, "C": np.int8(1)})
        assert both.probabilities("R")["yes"] == pytest.approx(0.170140, abs=1e-6)
        assert model.run()["S"] == pytest.approx([0.8, 0.2])
    assert model.exact({"W": [0, 1]})["R"][1] == pytest.approx(0.058217, abs=1e-6)


def test_a_boolean_goes_by_the_name_of_the_state():
    model = ic.build(nodes={"a": {"states": ["TRUE", "FALSE"]}})
    assert model.run({"a": np.True_}).probabilities("a") == {"TRUE": 1, "FALSE": 0}


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_the_command_line_gives_the_same_bits(command, root, schedule):
    path = root / "examples/visual-hierarchy.ron"
    flags = ["--schedule", schedule, "--seed", 11, "--observe", "V2[1,1]=vertical"]
    expected = command("run", path, *flags)
    model = ic.load(path).set(schedule=schedule, seed=11)
    model.run({"IT": "ladder"})
    run = model.run({"V2[1,1]": "vertical"})
    assert (run.rounds, run.messages) == (expected["rounds"], expected["messages"])
    assert {name: run.probabilities(name) for name in expected["beliefs"]} == expected["beliefs"]


def test_python_values_build_what_the_text_does():
    name = 'a "quoted" \\ name\n☃'
    table = np.array([[0.9, 0.1], [0.2, 0.8]])
    built = ic.build(nodes={name: {"p": [[0.25, 0.75]]}, "b": {"given": [name], "p": table}})
    assert built.run({"b": "yes"})[name] == pytest.approx(np.array([0.025, 0.6]) / 0.625)
    assert (
        ic.parse("\ufeff" + built.ron).run()
        == built.run()
        == pickle.loads(pickle.dumps(built)).run()
    )
    built.save("model.ron")
    assert ic.load("model.ron").ron == built.ron


def test_errors_carry_the_command_lines_message(command, tmp_path):
    (tmp_path / "bad.ron").write_text('Network(nodes: {"a": (gven: [])})')
    with pytest.raises(ic.Error, match="did you mean `given`") as raised:
        ic.load("bad.ron")
    assert command("check", "bad.ron").strip() == f"error: {raised.value}"
    with pytest.raises(FileNotFoundError):
        ic.load("absent.ron")
    with pytest.raises(KeyError, match="did you mean `s`"):
        lattice().run()["S"]
    with pytest.raises(ValueError, match="unknown field `dampng`"):
        lattice().run(dampng=0.5)
    with pytest.raises(ValueError, match="threads"):
        lattice().run(threads=0)
    certain = ic.build(nodes={"a": {"p": [[1, 0]]}})
    with pytest.raises(ic.ImpossibleEvidence):
        certain.run({"a": "yes"})
    assert certain.run().converged


def test_evidence_of_any_type_and_layout_gives_the_same_beliefs():
    model, weights = lattice(), np.arange(1, 25).reshape(3, 4, 2)
    expected = model.run({"s": weights.astype(float)})
    assert expected["s"].shape == (3, 4, 2)
    assert np.array_equal(expected["s[2,1]"], expected["s"][2, 1])
    types = [np.uint8, np.int64, np.float16, np.float32, np.longdouble, ">f8"]
    strided = np.repeat(weights, 2, axis=1)[:, ::2]
    for given in [
        *map(weights.astype, types),
        np.asfortranarray(weights),
        strided,
        weights.tolist(),
    ]:
        assert model.run({"s": given}) == expected
    states = np.eye(3, 4, dtype=bool)
    assert np.array_equal(model.run({"s": states})["s"].argmax(axis=2), states)


@pytest.mark.parametrize(
    "given",
    [
        np.ones((4, 3, 2)),
        np.ones(24),
        np.ones((3, 4, 2), complex),
        np.full((3, 4, 2), np.nan),
        np.full((3, 4), np.nan),
        np.full((3, 4), 2),
        np.full((3, 4), 0.5),
        [-1, 1],
        [],
        np.nan,
        "maybe",
    ],
)
def test_bad_evidence_is_a_value_error(given):
    with pytest.raises(ValueError):
        lattice().run({"s": given})


@pytest.mark.parametrize("schedule", ["sync", "timed"])
def test_steps_and_probes_follow_the_same_run(schedule):
    model = ic.example("visual-hierarchy").set(schedule=schedule)
    run = model.run(probes=["belief:V1", "residual"])
    assert run == model.run()
    seen = dict(zip(run.probes["belief:V1"]["time"], run.probes["belief:V1"]["value"], strict=True))
    simulation, compared = model.simulate(), 0
    for time in range(1, 12):
        beliefs = simulation.step()["V1"]
        assert simulation.time == time
        last = time - (schedule == "timed")  # Ticks count from 0.
        if last in seen:
            compared += 1
            assert np.array_equal(beliefs, seen[last])
    assert compared > 4
    assert simulation.settle() == run
    simulation.reset()
    assert simulation.time == 0


def test_messages_are_shaped_like_their_sender():
    simulation = lattice().simulate()
    free = simulation.settle()
    messages = simulation.messages("s", "s")
    assert messages.shape == (3, 4, 4, 2)
    neighbours = np.isfinite(messages[..., 0]).sum(axis=2)
    assert neighbours.tolist() == [[2, 3, 3, 2], [3, 4, 4, 3], [2, 3, 3, 2]]
    simulation.observe({"s[0,0]": "no"})
    assert simulation.settle()["s"][0, 1, 1] < free["s"][0, 1, 1]
    simulation.observe({"s[0,0]": None})
    simulation.lesion("lateral")
    assert simulation.settle()["s"][..., 1] == pytest.approx(1 / (1 + np.exp(-0.2)))


def test_weights_are_the_tables_that_were_given():
    model = ic.example("visual-hierarchy")
    weights = model.weights("retina", "V1")
    assert weights.shape == (4, 4, 9, 3, 2)
    assert weights[2, 1, 3] == pytest.approx(np.array([[0.9, 0.1], [0.2, 0.8], [0.9, 0.1]]))
    assert model.receptive_fields("V1").shape[-3:] == (3, 3, 3)


def test_stability_matches_the_closed_form():
    flat = {"areas.spins.external_field": 0, "links.0.coupling": ron.Ising(0.2)}
    stability = ic.example("ising").set(flat).stability()
    assert stability.spectral_radius == pytest.approx(3 * np.tanh(0.2), abs=1e-4)


def test_a_study_is_the_table_that_the_command_line_writes(command):
    lattice().save("lattice.ron")
    flags = ["--vary", "links.0.coupling=0.1,0.4", "--vary", "schedule=sync,random", "--seeds", 2]
    command("study", "lattice.ron", *flags, "-o", "folder")
    vary = {"links.0.coupling": np.array([0.1, 0.4]), "schedule": ["sync", "random"]}
    study = lattice().study(vary, seeds=2)
    ours, theirs = pd.DataFrame(study), pd.DataFrame(ic.load_study("folder"))
    timings = ["seconds", "solve_seconds"]
    pd.testing.assert_frame_equal(ours.drop(columns=timings), theirs.drop(columns=timings))
    assert len(ours) == 8 and set(ours["links.0.coupling"]) == {0.1, 0.4}
    assert ours.rounds.dtype == np.int64 and (ours.verdict == "converged").all()
    xml.dom.minidom.parseString(study._repr_svg_())


def test_pictures_keep_names_as_text():
    model = ic.build(nodes={"<script>x</script>": {"states": ["<b>", "&"]}})
    xml.dom.minidom.parseString(model._repr_svg_())
    shown = model.run()._repr_html_()
    assert "<iframe" in shown and "<script>" not in shown and "<b>" not in shown


def test_the_package_needs_no_scikit_learn_and_has_the_command():
    code = "import sys; sys.modules['sklearn'] = None; import isocortex; isocortex.main()"
    subprocess.run([sys.executable, "-c", code, "new", "sprinkler"], check=True)
    assert ic.load("sprinkler.ron").ron == ic.example("sprinkler").ron
