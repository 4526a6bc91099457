"""Pictures of results. Each panel is a function that draws on one `Axes`."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from . import _method_curves
from ._arrays import as_rows, float64_blocks
from ._inputs import as_training, matched
from ._opening import opened
from ._options import Array

try:
    from matplotlib import pyplot
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator
except ImportError as error:
    raise ImportError("plots need matplotlib: pip install 'hullscope[plot]'") from error

Panel = Callable[[Axes], None]
# The result classes import this module to draw themselves, so it cannot import them.
Result: TypeAlias = Any

_BINS = 40
_MOST_DRAWN_ROWS = 2000
_VERDICT_STYLES = {"inside": ("C0", "o"), "outside": ("C1", "x"), "undecided": ("k", "s")}


def draw(panels: Sequence[Panel]) -> Figure:
    """The panels in a grid, at most three to a row."""
    rows = math.ceil(len(panels) / 3)
    columns = math.ceil(len(panels) / rows)
    figure = pyplot.figure(figsize=(4.6 * columns, 3.7 * rows), layout="constrained")
    for place, panel in enumerate(panels, 1):
        panel(figure.add_subplot(rows, columns, place))
    return figure


def plot_dimension(result: Result) -> Figure:
    if result.note:
        raise ValueError(f"there is nothing to draw: {result.note}")
    return draw(_dimension_panels(result))


def plot_dimension_by_scale(result: Result) -> Figure:
    if result.note:
        raise ValueError(f"there is nothing to draw: {result.note}")

    def panel(axes: Axes) -> None:
        axes.errorbar(result.distances, result.values, 1.96 * result.std_errors, marker="o")
        for k, distance, value in zip(result.k, result.distances, result.values, strict=True):
            place = (distance, value), (0, -22)
            axes.annotate(f"k = {k}", *place, textcoords="offset points", ha="center", size="small")
        axes.set(xlabel="mean distance to the neighbours", ylabel="dimension (Gride)")
        axes.margins(x=0.1)
        axes.set(title="Dimension by scale", ylim=(0, 1.1 * axes.get_ylim()[1]))

    return draw([panel])


def plot_membership(result: Result, train: Array | None, test: Array | None) -> Figure:
    panels = _hull_panels(result, train, test)
    if result.distances is not None:
        panels.insert(0, partial(_distances, result.distances, f"distance in {_space(result)}"))
    if not panels:
        raise ValueError("nothing to draw: measure with distances=True, or pass train and test")
    return draw(panels)


def plot_novelty(result: Result) -> Figure:
    return draw(
        [partial(_novelty, result.held_out_distances, result.distances, "distance to the hull")]
    )


def plot_analysis(result: Result, train: Array | None = None, test: Array | None = None) -> Figure:
    panels = [] if result.dimension.note else _dimension_panels(result.dimension)
    if result.membership:
        panels.append(partial(_probability, result, result.membership))
    if result.relative_distances:
        label = "distance over the training rows' radius"
        panels.append(partial(_distances, result.relative_distances.sample, label))
        if result.novel_share is not None:
            summary = result.relative_distances
            panels[-1] = partial(_novelty, summary.held_out_sample, summary.sample, label)
    panels += _hull_panels(result.membership, train, test)
    if not panels:
        raise ValueError(f"there is nothing to draw: {result.dimension.note}")
    return draw(panels)


def plot_scaling(result: Result) -> Figure:
    panels: list[Panel] = []
    if result.probability is not None:
        panels.append(partial(_probability_by_size, result))
    if result.log_volume is not None:
        panels.append(partial(_volume_by_size, result))
    return draw(panels)


def _probability_by_size(result: Result, axes: Axes) -> None:
    assert result.probability is not None
    axes.set(title="Interpolation probability", ylabel="share of test rows inside")
    if (result.probability > 0).any():
        axes.set_yscale("log")
    points = result.probability, result.probability_std_error
    _by_size(result, *points, result.probability_law, np.exp, axes)


def _volume_by_size(result: Result, axes: Axes) -> None:
    axes.set(title="Hull volume", ylabel="log volume")
    points = result.log_volume, result.log_volume_std_error
    _by_size(result, *points, result.volume_law, np.asarray, axes)


def _by_size(
    result: Result,
    values: Any,
    errors: Any,
    law: Any,
    from_log: Callable[[Any], Any],
    axes: Axes,
) -> None:
    axes.errorbar(result.sizes, values, errors, fmt="o", markersize=4, label="± standard error")
    if law:
        ends = np.array([law.sizes[0], law.sizes[-1]])
        label = f"exponent {law.exponent:.3g} ± {law.std_error:.2g}, R² {law.r_squared:.3f}"
        axes.plot(ends, from_log(law.log_prefactor + law.exponent * np.log(ends)), label=label)
    axes.set(xscale="log", xlabel=f"training rows\nin {_space(result)}")
    ticks = result.sizes[:: math.ceil(result.sizes.size / 7)]
    axes.set_xticks(ticks, [f"{size:,}" for size in ticks], fontsize="small")
    axes.set_xticks([], minor=True)
    axes.legend(fontsize="small")


def _dimension_panels(result: Result) -> list[Panel]:
    """The method's own curve if it has one, and its rows' estimates if it has those."""
    panels: list[Panel] = []
    if result.method == "mle":
        panels.append(partial(_dimension_by_k, result))
    elif result.curve_x is not None:
        panels.append(partial(_method_curves.draw, result))
    if _is_pooled(result) or result.method == "fisher_s":
        panels.append(partial(_local_dimension, result))
    return panels or [partial(_value_alone, result)]


def _is_pooled(result: Result) -> bool:
    by_rows = result.method in ("mle", "mom", "mada", "tle", "ess")
    return by_rows or (result.method == "lpca" and bool(result.k > 0))


def _value_alone(result: Result, axes: Axes) -> None:
    """For a fit that has no curve, as one that release 0.3.0 stored."""
    axes.errorbar(
        [_method_curves.NAMES[result.method]], [result.value], 1.96 * result.std_error, fmt="o"
    )
    axes.set(title=_method_curves.title(result), ylabel="dimension", ylim=(0, 1.3 * result.value))


def _hull_panels(membership: Result, train: Array | None, test: Array | None) -> list[Panel]:
    """The view of the hull, if the caller has passed the rows."""
    if train is None and test is None:
        return []
    if membership is None or train is None or test is None:
        raise ValueError("the view of the hull needs the measured train and test rows, both")
    train, test = opened(train, "train"), opened(test, "test")
    columns = as_training(train, "train")[1]
    train, test = columns.select(train, "train"), matched(test, "test", columns)
    width, shape = columns.width, as_rows(test, "test").shape
    if shape != (membership.rows, width):
        raise ValueError(
            f"the result is for {membership.rows} test rows and train has {width} "
            f"columns, but test has the shape {shape}"
        )
    return [partial(_hull, membership, train, test, width)]


def _space(result: Result) -> str:
    if result.components is None:
        return f"the full space, of rank {result.rank}"
    rank = "" if result.rank == result.components else f" of rank {result.rank}"
    return f"{result.components} components{rank} ({result.explained_variance:.1%} of the variance)"


def _dimension_by_k(result: Result, axes: Axes) -> None:
    ks = np.arange(2, result.k + 1)
    # At k = 2 the rows' estimates have no finite mean, and the sample's would flatten the curve.
    first = int(result.pooling != "harmonic" and result.k > 2)
    axes.plot(ks[first:], result.by_k[first:], "o-", markersize=3)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    pooling = "harmonic" if result.pooling == "harmonic" else "mean"
    axes.set(title="Dimension against k", xlabel="neighbours, k", ylabel=f"MLE, {pooling}")
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])


def _local_dimension(result: Result, axes: Axes) -> None:
    local = result.local[np.isfinite(result.local)]
    shown = np.minimum(local, np.quantile(local, 0.999, method="higher"))
    if (shown % 1 == 0).all():
        axes.hist(shown, np.arange(shown.min() - 1.5, shown.max() + 2).tolist(), rwidth=0.8)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    else:
        axes.hist(shown, _BINS)
    pooled = _is_pooled(result)
    name = f"{result.pooling} pooling" if pooled else "all the rows"
    axes.axvline(result.value, color="k", label=f"{name}: {result.value:.2f}")
    others = [name for name in ("mean", "harmonic") if pooled and name != result.pooling]
    for name, style in zip(others, ("--", ":"), strict=False):
        value = getattr(result, name)
        axes.axvline(value, color="0.4", linestyle=style, label=f"{name} pooling: {value:.2f}")
    title = f"Local dimension by {_method_curves.NAMES[result.method]}"
    axes.set(title=title + (f", k = {result.k}" if result.k else ""), xlabel="dimension")
    axes.set_ylabel("rows")
    axes.legend()


def _probability(result: Result, membership: Result, axes: Axes) -> None:
    points: dict[int, Any] = {part.components: part for part in result.probability_by_components}
    points[membership.components or max(membership.rank, 1)] = membership
    counts = sorted(points)
    low, high = zip(*(points[count].interval for count in counts), strict=True)
    axes.vlines(counts, low, high)
    axes.plot(counts, [points[count].probability for count in counts], "o-", label="inside")
    variance = [points[count].explained_variance for count in counts]
    axes.plot(counts, variance, ".:", color="0.5", label="explained variance")
    axes.set_xscale("log")
    axes.minorticks_off()
    # Labels of counts that nearly coincide would overlap.
    ticks = [a for a, b in zip(counts, [*counts[1:], math.inf], strict=True) if b > 1.2 * a]
    axes.set_xticks(ticks, map(str, ticks))
    axes.set(title="Interpolation probability", xlabel="components", ylabel="share")
    axes.set_ylim(-0.04, 1.04)
    axes.legend()


def _distances(distances: Any, label: str, axes: Axes) -> None:
    outside = distances[distances > 0]
    axes.hist(outside, _BINS, range=(0, outside.max() if outside.size else 1), color="C1")
    title = f"Distance to the hull: {outside.size:,} of {distances.size:,} outside"
    if undecided := np.isnan(distances).sum():
        title += f",\n{undecided:,} undecided"
    axes.set(title=title, xlabel=label, ylabel="test rows")
    axes.locator_params("y", integer=True)


def _novelty(held_out: Any, distances: Any, measure: str, axes: Axes) -> None:
    samples = {"held-out training rows": held_out, "queries": distances[np.isfinite(distances)]}
    edges = np.histogram_bin_edges(np.concatenate(list(samples.values())), _BINS).tolist()
    for label, sample in samples.items():
        shares = np.full(sample.size, 1 / max(sample.size, 1))
        axes.hist(sample, edges, weights=shares, alpha=0.6, label=label)
    limit = float(np.quantile(held_out, 0.95))
    axes.axvline(limit, color="k", linestyle="--", label="quantile 0.95")
    axes.set(title="Novelty", xlabel=measure, ylabel="share of rows")
    # The legend gets a band of its own above the bars.
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    axes.locator_params("x", nbins=6)
    axes.legend(loc="upper right", fontsize="small", framealpha=1)


def _outline(points: Any) -> Any:
    """The farthest point in each of many directions: the hull, to within a line's width."""
    scaled = points / np.maximum(points.std(axis=0), np.finfo(float).tiny)
    angles = np.linspace(0, 2 * np.pi, 720)
    return points[[np.argmax(scaled @ [math.cos(angle), math.sin(angle)]) for angle in angles]]


def _principal_plane(rows: Array) -> tuple[Any, Any]:
    """The rows' mean, and their first two principal directions as columns."""
    counts, means = zip(*((len(b), b.mean(axis=0)) for b in float64_blocks(rows)), strict=True)
    centre = np.average(means, axis=0, weights=counts)
    centred = (block - centre for block in float64_blocks(rows))
    return centre, np.linalg.eigh(sum(block.T @ block for block in centred))[1][:, [-1, -2]]


def _hull(result: Result, train: Any, test: Any, width: int, axes: Axes) -> None:
    centre, plane = _principal_plane(train) if width > 2 else (0, np.eye(width, 2))
    train, test = (
        np.concatenate([(block - centre) @ plane for block in float64_blocks(rows)])
        for rows in (train, test)
    )
    axis = "component" if width > 2 else "column"
    # A row may be outside a hull of higher rank and still fall on its shadow.
    name = "the hull's shadow" if result.rank > 2 else "the hull"
    axes.fill(*_outline(train).T, facecolor="0.93", edgecolor="0.4", label=name)
    for verdict, (colour, marker) in _VERDICT_STYLES.items():
        chosen = result.status == verdict
        if count := int(chosen.sum()):
            step = math.ceil(len(test) / _MOST_DRAWN_ROWS)
            # A rare verdict is drawn whole and on top.
            rare = count * step <= len(test)
            x, y = test[chosen][:: 1 if rare else step].T
            label = f"{verdict} ({count:,})"
            order = 3 - count / len(test)
            axes.scatter(x, y, 9, colour, marker=marker, linewidths=0.7, label=label, zorder=order)
    axes.set_title(f"Verdicts in {_space(result)}", fontsize="medium")
    axes.set(xlabel=f"{axis} 1", ylabel=f"{axis} 2")
    axes.legend(fontsize="small", markerscale=1.5)
