"""What the calls return. The fields have the names that they have in C++ and in JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeVar

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

    from ._options import Array, DimensionMethod, Metric, Pooling

_Result = TypeVar("_Result", bound="RunInfo")


@dataclass(frozen=True, eq=False, repr=False)
class RunInfo:
    """Where and how a result was computed."""

    device: str
    """The one used: "cpu" or "cuda:N"."""
    fallback_reason: str | None
    """Why "auto" took the CPU."""
    kernel_path: str
    """The scan that ran, such as "avx2" or "mma"."""
    seconds: float
    _summary: str
    """The library's JSON."""
    _report: str
    """The library's text, which the command prints too."""

    def to_dict(self) -> dict[str, Any]:
        """The command line's JSON: no per-row arrays, and None for NaN and infinity."""
        summary: dict[str, Any] = json.loads(self._summary)
        return summary

    def __repr__(self) -> str:
        return self._report.rstrip("\n")

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in vars(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if "_report" not in state:
            # Release 0.3.0 stored the JSON as a dict, and no text. Its fields serve as the text.
            summary = state["_summary"]
            report = "\n".join(_listed(summary))
            vars(self).update(_summary=json.dumps(summary), _report=report)


def _status_of(result: RunInfo) -> Any:
    if callable(status := vars(result)["status"]):
        status = vars(result)["status"] = status()
    return status


def with_lazy_status(kind: type[_Result]) -> type[_Result]:
    """Lets a result's `status` be given as a function, which is called when it is first read. The
    names take 36 bytes a row, and making them can take longer than the verdicts did.
    """
    lazy = property(_status_of, lambda result, status: vars(result).update(status=status))
    type.__setattr__(kind, "status", lazy)
    return kind


def _listed(summary: dict[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in summary.items():
        if isinstance(value, dict):
            yield indent + name
            yield from _listed(value, indent + "  ")
        elif value is not None and not isinstance(value, list):
            yield f"{indent + name:<26} {value}"


@dataclass(frozen=True, eq=False, repr=False)
class KnnResult(RunInfo):
    """Each query's nearest rows."""

    distances: NDArray[np.float64]
    """rows x k distances, ascending within a row: Euclidean, or 1 minus the cosine."""
    indices: NDArray[np.int64]
    rows: int
    k: int
    metric: Metric = "euclidean"


@dataclass(frozen=True)
class MethodEstimate:
    """One method's estimate of dimension. It is NaN if ties leave the method too few rows."""

    method: DimensionMethod
    value: float
    std_error: float


@dataclass(frozen=True, eq=False, repr=False)
class DimensionResult(RunInfo):
    """An estimate of intrinsic dimension."""

    value: float
    std_error: float
    """Sampling noise alone. It leaves out bias: the value grows with the number of rows. It is NaN
    for a method that has no tested error."""
    mean: float
    """The mean of the rows' estimates (the paper's Eq. 7), whatever the options are."""
    harmonic: float
    """Their harmonic mean."""
    local: NDArray[np.float64]
    """Each input row's estimate ("mle"'s for a fit to the neighbours, which has none): its twin's
    if it was dropped, and NaN if it is undefined or the row is not an anchor."""
    by_k: NDArray[np.float64]
    """Entry i is "mle" from i + 2 neighbours: harmonic if requested, or else the mean."""
    rows: int
    duplicates: int
    """Rows dropped as repeats; with anchors, among those."""
    undefined: int
    """Rows left out because the distances that the method compares tie."""
    k: int
    pooling: Pooling
    duplicate_tolerance: float
    """The one that was given, or else 0."""
    method: DimensionMethod = "mle"
    metric: Metric = "euclidean"
    anchors: int | None = None
    """How many rows were anchors, unless every row was one."""
    anchor_rows: NDArray[np.int64] | None = None
    """Those rows, ascending."""
    by_method: dict[DimensionMethod, MethodEstimate] | None = field(
        default=None, metadata={"part": MethodEstimate, "key": "method"}
    )
    """With `all_methods`: every method's estimate, from the same neighbours."""
    by_class: dict[int | str, DimensionResult] | None = None
    """With `labels`: the result for each class alone."""
    class_notes: dict[int | str, str] | None = None
    """Why a class is not in `by_class`, as when it has too few rows."""
    note: str | None = None
    """Why `analyze` or `batched` has NaN here. `intrinsic_dimension` raises that instead."""
    unbiased: bool = False
    curve_x: NDArray[np.float64] | None = None
    curve_y: NDArray[np.float64] | None = None
    """The curve that the method reads its value from, if it has one beside `by_k`."""
    at_max_dimension: bool = False
    """Whether `max_dimension` held the estimate down, so that it is only a lower bound."""
    neighbours: NDArray[np.int64] | None = None
    """With `keep_neighbours`, each row's nearest rows that are not repeats. A row that is dropped
    or is not an anchor has -1."""
    neighbour_distances: NDArray[np.float64] | None = None
    """Their distances, or NaN. With "cosine", they are between the rows scaled to length 1."""

    def plot(self) -> Figure:
        """The method's own curve, and the histogram of the rows' estimates if it has those."""
        from . import _plots

        return _plots.plot_dimension(self)


@dataclass(frozen=True, eq=False, repr=False)
class LocalDimensionResult(RunInfo):
    """The dimension of a training set around each of some queries."""

    local: NDArray[np.float64]
    """NaN where the distances tie."""
    rows: int
    duplicates: int
    """Training rows dropped as repeats."""
    undefined: int
    k: int
    method: DimensionMethod
    metric: Metric


@dataclass(frozen=True, eq=False)
class Certificate:
    """The witness of one verdict, in the caller's coordinates.

    Inside: `weights @ train[indices]` is the query (with `components`, its projection), to within
    the rounding of those values, and the noise of flat rows.
    Outside: `train @ normal < offset < query @ normal`.
    """

    status: Literal["inside", "outside", "undecided"]
    indices: NDArray[np.int64] | None = None
    weights: NDArray[np.float64] | None = None
    normal: NDArray[np.float64] | None = None
    offset: float | None = None


@with_lazy_status
@dataclass(frozen=True, eq=False, repr=False)
class MembershipResult(RunInfo):
    """Which test rows lie in the training rows' convex hull."""

    probability: float
    """The share of test rows that are inside; NaN if any row has no verdict."""
    interval: tuple[float, float]
    """Wilson's 95% interval, widened to count undecided rows either way."""
    inside: NDArray[np.bool_]
    status: NDArray[np.str_]
    """For each row "inside", "outside" or "undecided"."""
    distances: NDArray[np.float64] | None
    """On request: 0 inside, NaN where undecided. With `components`, within that subspace."""
    residuals: NDArray[np.float64] | None
    """With `components`: each row's distance from that subspace."""
    certificates: list[Certificate] | None = field(metadata={"part": Certificate})
    rows: int
    inside_count: int
    undecided: int
    rank: int
    """The dimension of the hull that was tested."""
    tolerance: float
    components: int | None
    """The number of principal directions, if the rows were projected."""
    explained_variance: float
    note: str | None
    """Why no row is inside, when the data shows a reason."""

    def plot(self, train: Array | None = None, test: Array | None = None) -> Figure:
        """The distances to the hull, and a 2-D view of it if the measured rows are passed again."""
        from . import _plots

        return _plots.plot_membership(self, train, test)


@dataclass(frozen=True, eq=False, repr=False)
class VolumeResult(RunInfo):
    """The volume of a convex hull."""

    log_volume: float
    """The natural log, within the affine hull. NaN if the time limit left no estimate."""
    std_error: float
    """Of `log_volume`: 0 if exact, infinite if the time limit left it unknown."""
    interval: tuple[float, float]
    """The 95% interval of `log_volume`."""
    scale: float
    """The rows' root-mean-square distance from their mean, in the space that was measured."""
    log_volume_normalized: float
    """The log volume of the same rows at unit scale."""
    rank: int
    method: Literal["exact", "monte_carlo"]
    converged: bool
    components: int | None
    """The number of principal directions, if the rows were projected."""
    explained_variance: float
    seed: int
    populations: int
    temperatures: int
    linear_programs: int


@dataclass(frozen=True, eq=False, repr=False)
class NoveltyResult(RunInfo):
    """How far queries lie from the hull, on the scale of the training rows' own distances."""

    quantiles: NDArray[np.float64]
    """The share of held-out rows that are nearer to the hull: 0 inside, 1 beyond them all."""
    distances: NDArray[np.float64]
    held_out_distances: NDArray[np.float64]
    """Each held-out row's distance to the hull of all the other rows, ascending."""
    rows: int
    held_out: int
    undecided: int
    """Queries that the time limit left with NaN."""
    novel_share: float | None = None
    """The share of the queries whose quantile is above 0.95; NaN if any is undecided."""
    metric: Metric = "euclidean"

    def plot(self) -> Figure:
        """The queries' distances to the hull beside the held-out rows'."""
        from . import _plots

        return _plots.plot_novelty(self)


@dataclass(frozen=True, eq=False, repr=False)
class ClassDistanceResult(RunInfo):
    """How far queries lie from the hull of each class."""

    classes: NDArray[Any]
    """The labels, ascending: whole numbers or strings, as they were given."""
    distances: NDArray[np.float64]
    """rows x classes: 0 inside a class's hull, and NaN where undecided."""
    class_names: list[str] | None
    """The labels, if they are strings."""
    rows: int
    undecided: int
    """Queries that the time limit left with a NaN."""
    metric: Metric

    def __post_init__(self) -> None:
        import numpy

        if self.class_names:
            object.__setattr__(self, "classes", numpy.array(self.class_names))


@dataclass(frozen=True)
class ProjectedProbability:
    """The interpolation probability in the first principal directions; NaN if any is undecided."""

    components: int
    probability: float
    interval: tuple[float, float]
    undecided: int
    explained_variance: float


@dataclass(frozen=True, eq=False)
class DistanceSummary:
    """How far a sample of test rows lies from the hull in the full space, over `radius`."""

    radius: float
    """The training rows' root-mean-square distance from their mean."""
    levels: tuple[float, ...]
    quantiles: tuple[float, ...]
    """At `levels`; NaN if the time limit left any of the sample unmeasured."""
    rows: int
    sample: NDArray[np.float64] = field(repr=False)
    held_out_quantiles: tuple[float, ...] | None = None
    """The same for training rows, each against the hull of the rows that are not its copies."""
    held_out: int = 0
    held_out_sample: NDArray[np.float64] | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False, repr=False)
class AnalysisResult(RunInfo):
    """The three measures. `membership` and the two fields after it need test rows."""

    dimension: DimensionResult = field(metadata={"part": DimensionResult})
    """If the rows have no estimate, as with one-hot rows, it is NaN and its `note` says why."""
    volume: VolumeResult | None = field(metadata={"part": VolumeResult})
    """None with `volume=False`."""
    membership: MembershipResult | None = field(metadata={"part": MembershipResult})
    probability_by_components: list[ProjectedProbability] = field(
        metadata={"part": ProjectedProbability}
    )
    relative_distances: DistanceSummary | None = field(metadata={"part": DistanceSummary})
    by_class: dict[int | str, AnalysisResult] | None = None
    """With `labels`: each class's training rows alone, and its test rows against their hull."""
    class_notes: dict[int | str, str] | None = None
    """Why a class is not in `by_class`, as when it has too few rows."""
    novel_share: float | None = None
    """The share of the sampled test rows that are farther from the hull than 95% of held-out
    training rows. It is about 0.05 for rows like the training rows."""
    copies: int | None = None
    """Test rows that equal a training row."""
    dominant_rows: tuple[int, ...] = ()
    """The training rows that lie far from the rest, farthest first, if together they hold more
    than half of the variance."""
    dominant_share: float | None = None
    """Their share of the variance."""

    def plot(self, train: Array | None = None, test: Array | None = None) -> Figure:
        """A panel per measure, and a 2-D view of the hull if the measured rows are passed again."""
        from . import _plots

        return _plots.plot_analysis(self, train, test)


@dataclass(frozen=True)
class DeviceInfo:
    """A processor or card. `reason` says why it is not usable."""

    device: str
    description: str
    usable: bool
    reason: str | None
    kernel_paths: list[str]
