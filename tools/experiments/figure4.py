"""Figure 4: hull volume against interpolation probability, for three shapes in the unit square."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import hullscope

from . import sampling
from .sampling import Points
from .settings import Numbers, Settings

_TRAIN, _TEST, _DRAWN_TEST = 30, 2000, 120
# Each shape's area, and a function that gives so many uniform points of it.
_SHAPES: dict[str, tuple[float, Callable[[np.random.Generator, int], Points]]] = {
    "square": (1, lambda rng, count: rng.random((count, 2))),
    "triangle": (
        0.5,
        lambda rng, count: rng.dirichlet([1] * 3, count) @ [[0, 0], [1, 0], [0.5, 1]],
    ),
    "circle": (math.pi / 4, lambda rng, count: (sampling.ball(rng, count, 2) + 1) / 2),
}


def measure(settings: Settings) -> Iterator[Numbers]:
    rng = np.random.default_rng(settings.seed)
    shapes = {}
    for name, (area, sample) in _SHAPES.items():
        volumes, probabilities = [], []
        for _ in range(8 if settings.size == "tiny" else 200):
            train, test = sample(rng, _TRAIN), sample(rng, _TEST)
            reference = hullscope.Reference(train, **settings.placement)
            membership = reference.hull_membership(test)
            volumes.append(math.exp(reference.hull_volume().log_volume))
            probabilities.append(membership.probability)
        shapes[name] = {
            "area": area,
            "mean_volume": float(np.mean(volumes)),
            "mean_probability": float(np.mean(probabilities)),
            "correlation": float(np.corrcoef(volumes, probabilities)[0, 1]),
            "volumes": volumes,
            "probabilities": probabilities,
            "example": {
                "train": train.tolist(),
                "corners": _corners(train, settings).tolist(),
                "test": test[:_DRAWN_TEST].tolist(),
                "inside": membership.inside[:_DRAWN_TEST].tolist(),
            },
        }
    yield {"shapes": shapes}


def _corners(points: Points, settings: Settings) -> Points:
    """The points that are outside the hull of the others, in order around it."""
    inside = [
        hullscope.hull_membership(np.delete(points, row, 0), [point], **settings.placement).inside[
            0
        ]
        for row, point in enumerate(points)
    ]
    corners = points[np.logical_not(inside)]
    x, y = (corners - corners.mean(axis=0)).T
    return corners[np.argsort(np.arctan2(y, x))]


def draw(numbers: Numbers) -> Figure:
    figure = Figure(figsize=(11, 7), layout="constrained")
    top, bottom = figure.subplots(2, len(numbers["shapes"]), sharex="row", sharey="row")
    for (name, shape), above, below in zip(numbers["shapes"].items(), top, bottom, strict=True):
        above.plot(shape["volumes"], shape["probabilities"], ".", label=f"hulls of {_TRAIN} points")
        ends = np.array([min(shape["volumes"]), max(shape["volumes"])])
        above.plot(ends, ends / shape["area"], "k", linewidth=1, label="Proposition 1")
        above.set(title=f"{name}: correlation {shape['correlation']:.3f}", xlabel="hull volume")
        _draw_example(shape["example"], below)
    top[0].set(ylabel="interpolation probability")
    top[0].legend(loc="upper left")
    figure.legend(*bottom[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def _draw_example(example: Numbers, axes: Axes) -> None:
    test, inside = np.array(example["test"]), np.array(example["inside"])
    axes.fill(*np.transpose(example["corners"]), facecolor="aliceblue", edgecolor="C0")
    axes.plot(*np.transpose(example["train"]), "o", color="C0", label="training")
    axes.plot(*test[inside].T, "x", color="C6", label="test, inside")
    axes.plot(*test[~inside].T, "+", color="k", label="test, outside")
    axes.set_aspect("equal")
