"""Results as a few lines for people."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from . import _interpolation as interpolation
    from . import _results as results
    from . import _shape_results as shapes

Lines = Iterator[tuple[str, str]]


def describe(result: results.RunInfo) -> str:
    name = type(result).__name__
    heading = f"{name} on {result.device}, in {result.seconds:.2g} s"
    if result.fallback_reason:
        heading += f" ({result.fallback_reason})"
    return "\n".join([heading, *(f"  {label:<20}{text}" for label, text in _LINES[name](result))])


def space(result: results.MembershipResult | results.VolumeResult | shapes.ScalingResult) -> str:
    if result.components is None:
        return f"the full space, of rank {result.rank}"
    rank = "" if result.rank == result.components else f" of rank {result.rank}"
    return f"{result.components} components{rank} ({result.explained_variance:.1%} of the variance)"


def estimator(result: results.DimensionResult) -> str:
    if result.method in ("twonn", "gride"):
        return result.method
    return f"{result.pooling} pooling" + ("" if result.method == "mle" else f" of {result.method}")


def other_poolings(result: results.DimensionResult) -> dict[str, float]:
    """Of the harmonic mean and the paper's mean, those that are not the result's own value."""
    if result.method in ("twonn", "gride"):
        return {}
    both = {"mean": result.mean, "harmonic": result.harmonic}
    return {name: value for name, value in both.items() if name != result.pooling}


def _classes(result: results.DimensionResult | results.AnalysisResult, brief: Any) -> Lines:
    for label, part in (result.by_class or {}).items():
        yield f"class {label} ", brief(part)
    for label, note in (result.class_notes or {}).items():
        yield f"class {label} ", f"not measured: {note}"


def _brief_dimension(result: results.DimensionResult) -> str:
    others = "".join(f"{name} {value:.2f}, " for name, value in other_poolings(result).items())
    return f"dimension {result.value:.2f} ± {result.std_error:.2g} ({others}{result.rows:,} rows)"


def _brief_analysis(result: results.AnalysisResult) -> str:
    inside = f", probability {result.membership.probability:.4f}" if result.membership else ""
    volume = f"log volume {result.volume.log_volume:.3f} at rank {result.volume.rank}"
    return f"{_brief_dimension(result.dimension)}{inside}, {volume}"


def _knn(result: results.KnnResult) -> Lines:
    yield "distances, indices", f"{result.rows:,} x {result.k}"


def _dimension(result: results.DimensionResult) -> Lines:
    settings = f"k = {result.k}, {estimator(result)}, {result.rows:,} rows"
    if result.metric == "cosine":
        settings += ", cosine"
    if result.anchor_rows is not None:
        settings += f", {result.anchor_rows.size:,} anchors"
    yield "dimension", f"{result.value:.2f} ± {result.std_error:.2g} ({settings})"
    for name, value in other_poolings(result).items():
        yield f"{name} pooling", f"{value:.2f}"
    if result.duplicates or result.undefined:
        yield "rows left out", f"{result.duplicates:,} duplicates, {result.undefined:,} undefined"
    for method, estimate in (result.by_method or {}).items():
        yield method, f"{estimate.value:.2f} ± {estimate.std_error:.2g}"
    yield from _classes(result, _brief_dimension)


def _local_dimension(result: results.LocalDimensionResult) -> Lines:
    yield "local", f"{result.rows:,} queries (k = {result.k}, {result.method}, {result.metric})"
    if result.undefined:
        yield "undefined", f"{result.undefined:,} queries"


def _diameter(result: shapes.DiameterResult) -> Lines:
    yield "diameter", "{:.7g}, between rows {} and {}".format(result.value, *result.pair)


def _spectrum(result: shapes.SpectrumResult) -> Lines:
    yield "participation ratio", f"{result.participation_ratio:.2f}"
    yield "effective rank", f"{result.effective_rank:.2f} (of {result.variances.size:,} columns)"


def _scaling(result: shapes.ScalingResult) -> Lines:
    sizes = f"{result.sizes.size} sizes from {result.sizes[0]:,} to {result.sizes[-1]:,} rows"
    yield "subsets", f"{sizes}, in {space(result)}"
    for name, values, law in (
        ("probability", result.probability, result.probability_law),
        ("log volume", result.log_volume, result.volume_law),
    ):
        if values is not None:
            yield name, ", ".join(f"{value:.4g}" for value in values)
        if law:
            yield "  exponent", f"{law.exponent:.3g} ± {law.std_error:.2g} (R² {law.r_squared:.3f})"
    if result.undecided or not result.converged:
        state = "" if result.converged else "; a volume has not converged"
        yield "partial", f"{result.undecided:,} verdicts are undecided{state}"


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


def _interpolation(result: interpolation.InterpolationResult) -> Lines:
    yield "inside", f"{result.inside_count:,} of {result.rows:,} queries, at rank {result.rank}"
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
    yield from _classes(result, _brief_analysis)


_LINES: dict[str, Any] = {
    "KnnResult": _knn,
    "DimensionResult": _dimension,
    "LocalDimensionResult": _local_dimension,
    "DiameterResult": _diameter,
    "SpectrumResult": _spectrum,
    "ScalingResult": _scaling,
    "MembershipResult": _membership,
    "VolumeResult": _volume,
    "PredictResult": _interpolation,
    "LocateResult": _interpolation,
    "NoveltyResult": _novelty,
    "AnalysisResult": _analysis,
}
