"""Long calls release the GIL, report progress and obey Ctrl-C."""

import _thread
import multiprocessing
import sys
import threading

import pytest

import isocortex as ic

FOREVER = 10**12


def restless(side, schedule):
    """A spin glass that never settles."""
    glass = {"links.0.coupling": "SpinGlass(3)", "areas.spins.grid": side}
    return ic.example("ising").set(glass, schedule=schedule, max_rounds=FOREVER, tolerance=0)


@pytest.mark.parametrize(
    "call",
    [
        lambda miln: restless(30, "sweep").run(),
        lambda miln: restless(30, "free").run(),
        lambda miln: restless(200, "timed").run(threads=2),
        lambda miln: restless(300, "sync").simulate(threads=2).settle(),
        lambda miln: restless(30, "random").study(),
        lambda miln: restless(30, "random").stability(),
        lambda miln: miln.set({"training.phases.0.epochs": 10**9}).train(),
    ],
)
def test_another_thread_runs_meanwhile_and_its_ctrl_c_ends_the_call(call, miln):
    timer = threading.Timer(0.3, _thread.interrupt_main)
    with pytest.raises(KeyboardInterrupt):
        timer.start()
        try:
            call(miln)
        finally:
            timer.cancel()


def test_training_that_is_stopped_resumes_to_the_same_bits(miln):
    model, told = miln.set({"training.phases.0.epochs": 60, "areas.V1.units": 225}), []

    def stop(progress):
        told.append(progress)
        if progress.done > 0 and not progress.over:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.train(output="part.safetensors", progress=stop)
    assert told[-1].over and told[-1].task == "training" and 0 < told[-1].done < told[-1].total
    resumed = model.train(output="part.safetensors")
    assert (resumed.weights("retina", "V1") == model.train().weights("retina", "V1")).all()


def test_the_bar_is_drawn_only_for_people(capsys, monkeypatch):
    draw = ic.progress.reporter(True)
    draw("training", 1, 2, 5.0, False)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    draw("training", 1000, 2000, 5.0, False)
    assert "1,000/2,000" in capsys.readouterr().err


def error_rate(model):
    return model.evaluate(threads=2).error_rate


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_forked_process_can_use_threads_too(miln):
    expected = error_rate(miln)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(error_rate, [miln]).get(timeout=60) == expected
