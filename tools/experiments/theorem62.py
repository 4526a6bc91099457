"""Theorem 6.2's exact probability beside the measured one, for normal points."""

import math
from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import hullscope
from hullscope import theory

from . import sampling
from .settings import Numbers, Settings

# The number of training points, and the test points' variance.
_CASES = [(100, 1.0), (1000, 1.0), (10_000, 1.0), (100, 0.25), (1000, 0.25)]


def measure(settings: Settings) -> Iterator[Numbers]:
    rng = np.random.default_rng(settings.seed)
    tiny = settings.size == "tiny"
    repeats, test_rows = (8, 100) if tiny else (20, 500)
    dimensions = [4, 8] if tiny else [1, *range(2, 31, 2)]

    def trial(n: int, d: int, variance: float) -> float:
        train = sampling.normal(rng, n, d)
        test = math.sqrt(variance) * sampling.normal(rng, test_rows, d)
        return hullscope.hull_membership(train, test, **settings.placement).probability

    numbers: Numbers = {"repeats": repeats, "test_rows": test_rows, "dimensions": dimensions}
    for n, variance in _CASES:
        trials = [[trial(n, d, variance) for _ in range(repeats)] for d in dimensions]
        exact = [theory.gaussian_interpolation_probability(n, d, variance) for d in dimensions]
        case = {"n": n, "variance": variance, "exact": exact} | sampling.averaged(trials)
        numbers.setdefault("cases", []).append(case)
        yield numbers


def draw(numbers: Numbers) -> Figure:
    figure = Figure(figsize=(8.5, 4.4), layout="constrained")
    axes, dimensions = figure.subplots(), numbers["dimensions"]
    for case in numbers["cases"]:
        label = f"n = {case['n']:,}, variance {case['variance']:g}"
        (line,) = axes.plot(dimensions, case["exact"], linewidth=1, label=label)
        measured = case["probability"], case["std_error"]
        axes.errorbar(dimensions, *measured, fmt="o", markersize=4, color=line.get_color())
    axes.set(
        title="Theorem 6.2 (lines) and measurements (dots)",
        xlabel="dimension",
        ylabel="interpolation probability",
    )
    figure.legend(loc="outside right center")
    return figure
