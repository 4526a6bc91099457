"""Figure 3: interpolation probability against intrinsic dimension, in an ambient dimension of 10.

The paper samples a "hypersphere". No point of a sphere's surface is inside the hull of the others,
so the solid ball is measured too.
"""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import hullscope
from hullscope import theory

from . import sampling
from .settings import Numbers, Settings

_AMBIENT, _TRAIN, _TEST = 10, 100, 900
_BODIES = {"solid ball": sampling.ball, "sphere's surface": sampling.sphere}


def measure(settings: Settings) -> Iterator[Numbers]:
    rng = np.random.default_rng(settings.seed)
    repeats = 2 if settings.size == "tiny" else 50
    dimensions = list(range(1, _AMBIENT))

    def trial(body: str, dimension: int) -> float:
        points = _BODIES[body](rng, _TRAIN + _TEST, dimension)
        axes, _ = np.linalg.qr(rng.standard_normal((_AMBIENT, points.shape[1])))
        train, test = np.split(points @ axes.T, [_TRAIN])
        return hullscope.hull_membership(train, test, **settings.placement).probability

    yield {
        "repeats": repeats,
        "dimensions": dimensions,
        "upper_bound": [
            math.exp(theory.ball_interpolation_log_upper_bound(_TRAIN, d)) for d in dimensions
        ],
        "bodies": {
            body: sampling.averaged([[trial(body, d) for _ in range(repeats)] for d in dimensions])
            for body in _BODIES
        },
    }


def draw(numbers: Numbers) -> Figure:
    figure = Figure(figsize=(8.5, 4.2), layout="constrained")
    axes, dimensions = figure.subplots(), numbers["dimensions"]
    for body, curve in numbers["bodies"].items():
        axes.errorbar(dimensions, curve["probability"], curve["std_error"], fmt="o-", label=body)
    axes.plot(dimensions, numbers["upper_bound"], "k:", label="Elekes's upper bound")
    axes.set(
        title=f"{_TRAIN} training and {_TEST} test points, mean of {numbers['repeats']} draws",
        xlabel=f"intrinsic dimension, in an ambient dimension of {_AMBIENT}",
        ylabel="interpolation probability",
    )
    figure.legend(loc="outside right center")
    return figure
