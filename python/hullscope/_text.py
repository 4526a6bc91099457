"""Results as a few lines for people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import _results as results

Lines = Iterator[tuple[str, str]]


def describe(result: results.RunInfo) -> str:
    name = type(result).__name__
    heading = f"{name} on {result.device}, in {result.seconds:.2g} s"
    if result.fallback_reason:
        heading += f" ({result.fallback_reason})"
    return "\n".join([heading, *(f"  {label:<20}{text}" for label, text in _LINES[name](result))])


def space(result: results.MembershipResult | results.VolumeResult) -> str:
    if result.components is None:
        return f"the full space, of rank {result.rank}"
    rank = "" if result.rank == result.components else f" of rank {result.rank}"
    return f"{result.components} components{rank} ({result.explained_variance:.1%} of the variance)"


def _knn(result: results.KnnResult) -> Lines:
    yield "distances, indices", f"{result.rows:,} x {result.k}"


def _dimension(result: results.DimensionResult) -> Lines:
    settings = f"k = {result.k}, {result.pooling} pooling, {result.rows:,} rows"
    yield "dimension", f"{result.value:.2f} ± {result.std_error:.2g} ({settings})"
    if result.duplicates or result.undefined:
        yield "rows left out", f"{result.duplicates:,} duplicates, {result.undefined:,} undefined"


def _membership(result: results.MembershipResult) -> Lines:
    low, high = result.interval
    yield "probability", f"{result.probability:.4f} (95%: {low:.4f} to {high:.4f})"
    yield "", f"{result.inside_count:,} of {result.rows:,} rows are inside, in {space(result)}"
    if result.undecided:
        yield "undecided", f"{result.undecided:,} rows"
    if result.note:
        yield "note", result.note


def _volume(result: results.VolumeResult) -> Lines:
    error = "(exact)" if result.method == "exact" else f"± {result.std_error:.2g}"
    state = "" if result.converged else ", not converged"
    yield "log volume", f"{result.log_volume:.3f} {error}{state}, in {space(result)}"
    yield "at unit scale", f"{result.log_volume_normalized:.3f} (the scale is {result.scale:.4g})"


def _novelty(result: results.NoveltyResult) -> Lines:
    beyond = int((result.quantiles > 0.95).sum())
    yield "quantile over 0.95", f"{beyond:,} of {result.rows:,} queries"
    yield "held out", f"{result.held_out:,} training rows"
    if result.undecided:
        yield "undecided", f"{result.undecided:,} queries"


def _analysis(result: results.AnalysisResult) -> Lines:
    yield from _dimension(result.dimension)
    if result.membership:
        yield from _membership(result.membership)
    if profile := result.probability_by_components:
        yield "by components", ", ".join(f"{p.components}: {p.probability:.3f}" for p in profile)
    if distances := result.relative_distances:
        pairs = zip(distances.levels, distances.quantiles, strict=True)
        yield "distance / radius", ", ".join(f"{level:.0%}: {value:.3g}" for level, value in pairs)
    yield from _volume(result.volume)


_LINES: dict[str, Any] = {
    "KnnResult": _knn,
    "DimensionResult": _dimension,
    "MembershipResult": _membership,
    "VolumeResult": _volume,
    "NoveltyResult": _novelty,
    "AnalysisResult": _analysis,
}
