"""Draws the attention and gridworld figures of docs/besom.md.

Run it from the top of the repository, with `isocortex` on the path and matplotlib installed.
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.figure import Figure

plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "besom", "font.size": 9})
plt.rcParams.update({"axes.spines.top": False, "axes.spines.right": False})


def isocortex(*words: str) -> Any:
    return json.loads(subprocess.check_output(["isocortex", *words, "--json"]))


def responses(example: str, column: str, state: str) -> dict[str, float]:
    path = f"examples/{example}"
    cases = isocortex("run", f"{path}.ron", "--evidence", f"{path}.csv")["cases"]
    return {case["case"]: case["beliefs"][column][state] for case in cases}


def curves(axes: Axes, found: dict[str, float], panel: str, title: str, across: str) -> None:
    points = [(*name.split("/"), p) for name, p in found.items() if name.startswith(panel)]
    for curve in dict.fromkeys(point[1] for point in points):
        xs, ys = zip(*((float(x), p) for _, name, x, p in points if name == curve))
        axes.plot(xs, ys, "o-", markersize=3, label=curve)
    axes.set(title=title, xlabel=across, ylabel="response", ylim=0)
    axes.legend(frameon=False)


def save(figure: Figure, name: str) -> None:
    figure.savefig(Path(__file__).with_name(f"{name}.svg"), metadata={"Date": None})


def rao() -> None:
    found = responses("attention-rao", "feature", "0")
    figure, (tuning, pair, neighbours) = plt.subplots(1, 3, figsize=(9, 2.6), layout="constrained")
    curves(tuning, found, "tuning", "Tuning", "angle of the bar (degrees)")
    shown = {name.split("/")[1]: p for name, p in found.items() if name.startswith("restoration")}
    pair.barh(list(shown), list(shown.values()))
    pair.invert_yaxis()
    pair.set(title="Restoration", xlabel="response")
    curves(neighbours, found, "neighbours", "Neighbouring locations", "location of the bar")
    neighbours.set_ylim(0, 0.25)
    save(figure, "attention-rao")


def chikkerur() -> None:
    found = responses("attention-chikkerur", "map", "11")
    figure, panels = plt.subplots(1, 2, figsize=(7, 2.6), layout="constrained")
    curves(panels[0], found, "narrow", "Narrow stimulus, wide attention", "contrast")
    curves(panels[1], found, "wide", "Wide stimulus, narrow attention", "contrast")
    for axes in panels:
        axes.set_xscale("log")
    save(figure, "attention-chikkerur")


def gridworld() -> None:
    life = isocortex("act", "examples/besom-gridworld.ron")
    figure, (maze, learning) = plt.subplots(1, 2, figsize=(7, 2.6), layout="constrained")
    values = [[float("nan") if value is None else value for value in row] for row in life["values"]]
    figure.colorbar(maze.pcolormesh(values, cmap="YlGn"), label="value")
    for row, signs in enumerate(life["policy"]):
        for column, sign in enumerate(signs.replace("#", " ")):
            maze.text(column + 0.5, row + 0.5, sign, ha="center", va="center", size=13)
    maze.set(title="Preferred moves", xticks=[], yticks=[], aspect=1, facecolor="0.35")
    maze.invert_yaxis()
    steps = [episode["steps"] for episode in life["episodes"]]
    starts = range(0, len(steps), 10)
    learning.plot([at + 5 for at in starts], [sum(steps[at : at + 10]) / 10 for at in starts])
    learning.set(
        title="Steps to the goal, exploring", xlabel="episode", ylabel="mean of 10", ylim=0
    )
    save(figure, "gridworld")


if __name__ == "__main__":
    rao()
    chikkerur()
    gridworld()
