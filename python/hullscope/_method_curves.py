"""The panel of each method of dimension that reads its value from a curve."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Result: TypeAlias = Any

NAMES = {
    "mle": "MLE",
    "twonn": "TwoNN",
    "gride": "Gride",
    "mom": "MOM",
    "mada": "MADA",
    "tle": "TLE",
    "ess": "ESS",
    "mind_ml": "MiND_ML",
    "corr_int": "CorrInt",
    "danco": "DANCo",
    "fisher_s": "FisherS",
    "lpca": "PCA",
    "ph": "PH",
}


def title(result: Result) -> str:
    return f"{NAMES[result.method]}: dimension {result.value:.4g}"


def draw(result: Result, axes: Axes) -> None:
    _PANELS[result.method](result, result.curve_x, result.curve_y, axes)
    axes.set_title(title(result))
    axes.legend(fontsize="small")


def _twonn(result: Result, x: Any, y: Any, axes: Axes) -> None:
    x, y = x[y < 1], y[y < 1]
    axes.plot(x, -np.log1p(-y), "o", markersize=3, label="rows")
    axes.plot(x, result.value * x, label="fitted line")
    axes.set(xlabel="log($T_2 / T_1$)", ylabel="$-$log(share of rows above)")


def _ratios(result: Result, x: Any, y: Any, axes: Axes) -> None:
    inner, outer = (result.k // 2, result.k) if result.method == "gride" else (1, result.k + 1)
    # Each of the rows nearer than the outer neighbour is within exp(-x) of its distance with this
    # chance. The ratio is below exp(x) if fewer than `inner` of them are.
    chance = np.clip(np.exp(-result.value * x), 1e-300, 1 - 1e-16)[:, None]
    counts = np.arange(inner)
    ways = np.cumsum(np.log([1, *((outer - counts[1:]) / counts[1:])]))
    law = np.exp(ways + counts * np.log(chance) + (outer - 1 - counts) * np.log1p(-chance)).sum(1)
    axes.plot(x, y, "o", markersize=3, label="rows")
    axes.plot(x, law, label="fitted law, for an even density")
    axes.set(xlabel=f"log($T_{{{outer}}} / T_{{{inner}}}$)", ylabel="share of rows below")


def _pairs(result: Result, x: Any, y: Any, axes: Axes) -> None:
    x, y = x[y > 0], y[y > 0]
    axes.plot(np.log(x), np.log(y), "o", markersize=4, label="pairs")
    axes.plot(np.log(x[-2:]), np.log(y[-2:]), label="the slope that is taken")
    axes.set(xlabel="log r", ylabel="log(share of pairs nearer than r)")


def _divergence(result: Result, x: Any, y: Any, axes: Axes) -> None:
    axes.plot(x, y, "o-", markersize=3, label="balls")
    axes.axvline(result.value, color="k", label="least divergence")
    axes.set(xlabel="dimension of the ball", ylabel="divergence from the rows", yscale="log")


def _separability(result: Result, x: Any, y: Any, axes: Axes) -> None:
    axes.plot(x, y, "o-", markersize=3, label="levels that some pair reaches")
    chosen = np.argmax(y == result.value)
    axes.plot(x[chosen], y[chosen], "ko", label="the level that is taken")
    axes.set(xlabel="level, alpha", ylabel="dimension", ylim=(0, 1.3 * y.max()))


def _scree(result: Result, x: Any, y: Any, axes: Axes) -> None:
    shown = max(4 * math.ceil(result.value), 30)
    axes.plot(x[:shown], y[:shown], "o-", markersize=3, label="components")
    axes.axvline(result.value + 0.5, color="k", label="the last that counts")
    axes.locator_params("x", integer=True)
    axes.set(xlabel="principal component", ylabel="variance over the first's")


def _trees(result: Result, x: Any, y: Any, axes: Axes) -> None:
    x, y = np.log(x), np.log(y)
    axes.plot(x, y, "o", markersize=4, label="subsets")
    slope = 1 - 1 / result.value
    axes.plot(x, y.mean() + slope * (x - x.mean()), label=f"slope 1 - 1 / d = {slope:.3f}")
    axes.set(xlabel="log(rows)", ylabel="log(length of the spanning tree)")


_PANELS = {
    "twonn": _twonn,
    "gride": _ratios,
    "mind_ml": _ratios,
    "corr_int": _pairs,
    "danco": _divergence,
    "fisher_s": _separability,
    "lpca": _scree,
    "ph": _trees,
}
