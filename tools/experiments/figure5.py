"""Figure 5: interpolation probability and hull volume against the number of training points.

The paper does not name its distribution, so one unbounded and one bounded are measured.
"""

from collections.abc import Iterator

import numpy as np
from matplotlib.figure import Figure

import hullscope
from hullscope import theory

from . import sampling
from .settings import Numbers, Settings

_DIMENSION = 5
_DISTRIBUTIONS = {"normal": sampling.normal, "uniform in a ball": sampling.ball}


def measure(settings: Settings) -> Iterator[Numbers]:
    rng = np.random.default_rng(settings.seed)
    doublings, repeats, test_rows = (4, 3, 500) if settings.size == "tiny" else (10, 10, 10_000)
    sizes = [16 * 2**doubling for doubling in range(doublings)]
    runs = {}
    for name, sample in _DISTRIBUTIONS.items():
        train, test = sample(rng, sizes[-1], _DIMENSION), sample(rng, test_rows, _DIMENSION)
        result = hullscope.scaling(
            train, test, sizes, repeats=repeats, seed=settings.seed, **settings.placement
        )
        runs[name] = result.to_dict()
    exact = [theory.gaussian_interpolation_probability(size, _DIMENSION) for size in sizes]
    yield {"sizes": sizes, "exact_normal_probability": exact, "runs": runs}


def draw(numbers: Numbers) -> Figure:
    figure = Figure(figsize=(11, 4.4), layout="constrained")
    left, right = figure.subplots(1, 2, subplot_kw={"xscale": "log", "yscale": "log"})
    sizes = numbers["sizes"]
    for name, run in numbers["runs"].items():
        for axes, values, law in [
            (left, run["probability"], run["probability_law"]),
            (right, np.exp(run["log_volume"]), run["volume_law"]),
        ]:
            (dots,) = axes.plot(sizes, values, "o", label=name)
            fitted = np.exp(law["log_prefactor"]) * np.power(law["sizes"], law["exponent"])
            label = f"exponent {law['exponent']:.2f}, $R^2$ = {law['r_squared']:.2f}"
            axes.plot(law["sizes"], fitted, color=dots.get_color(), label=label)
    left.plot(sizes, numbers["exact_normal_probability"], "k:", label="Theorem 6.2")
    for axes, measured in [(left, "interpolation probability"), (right, "hull volume")]:
        axes.set(xlabel=f"training points, in {_DIMENSION} dimensions", ylabel=measured)
        axes.legend()
    return figure
