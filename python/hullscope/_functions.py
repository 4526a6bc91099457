"""The measures as functions, each from the rows to a result."""

from collections.abc import Sequence
from typing import Any, Unpack

from . import _core
from ._answers import Result, read_answer
from ._arrays import encode_labels, whole_numbers
from ._comparison_results import (
    InformationImbalanceResult,
    NeighbourOverlapResult,
    PrecisionRecallResult,
)
from ._inputs import as_queries, as_training
from ._options import (
    AnalysisRunOptions,
    Array,
    Components,
    DimensionMethod,
    Labels,
    Metric,
    PcaRule,
    Pooling,
    RunOptions,
    VolumeMethod,
    as_keywords,
    split_placement,
)
from ._progress import polled
from ._results import (
    AnalysisResult,
    DeviceInfo,
    DimensionResult,
    KnnResult,
    MembershipResult,
    VolumeResult,
)
from ._shape_results import DiameterResult, DimensionByScaleResult, ScalingResult, SpectrumResult


def _measure(
    kind: type[Result],
    name: str,
    arguments: dict[str, Any],
    train: str,
    test: str = "",
    *,
    same_columns: bool = True,
) -> Result:
    """Runs the extension's measure `name`. `train` and `test` name the arguments that hold rows."""
    options = as_keywords(arguments)
    rows, columns = as_training(options.pop(train), train, options)
    given = options.pop(test, None)
    queries = None
    if given is not None and same_columns:
        queries = as_queries(given, test, columns, options)
    elif given is not None:
        queries = as_training(given, test, options)[0]
    source = _core.Source(rows, split_placement(options))
    try:
        with polled(encode_labels(options, rows, queries)) as keywords:
            return read_answer(kind, getattr(source, name)(queries, keywords))
    finally:
        # A stored traceback would otherwise keep this context out of the pool that calls share.
        del source


def knn(
    x: Array,
    k: int,
    queries: Array | None = None,
    metric: Metric = "euclidean",
    **run: Unpack[RunOptions],
) -> KnnResult:
    """The exact `k` nearest rows of `x` to each query, by Euclidean distance or 1 - cosine.

    Without `queries`, each row's nearest among the other rows. Ties go to the lower index.
    `run` is any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _measure(KnnResult, "knn", locals(), "x", "queries")


def intrinsic_dimension(
    x: Array,
    k: int | None = None,
    method: DimensionMethod = "mle",
    pooling: Pooling | None = None,
    metric: Metric = "euclidean",
    anchors: int | None = None,
    duplicate_tolerance: float | None = None,
    seed: int = 0,
    *,
    all_methods: bool = False,
    unbiased: bool = False,
    pca_rule: PcaRule = "fo",
    pca_threshold: float | None = None,
    max_dimension: int | None = None,
    keep_neighbours: bool = False,
    labels: Labels | None = None,
    **run: Unpack[RunOptions],
) -> DimensionResult:
    """An estimate of intrinsic dimension from exact neighbours: by default Levina and Bickel's.

    Args:
        x: the rows.
        k: neighbours per row; at least 2. By default 20, but 100 for "ess" and 10 for "danco".
            "fisher_s" uses none. With a k, "lpca" analyses each row's neighbours, not all the rows.
        method: "mle", "mom", "mada", "tle" and "ess" pool an estimate for each row. "twonn",
            "gride", "mind_ml", "corr_int", "danco", "fisher_s", "lpca" and "ph" fit one value to
            all the rows, so for them the pooling applies to `by_k` alone.
        pooling: how the rows' estimates become one. "mean" is the paper's Eq. 7, which is biased
            upwards by (k - 1) / (k - 2), and which one isolated row can dominate. "harmonic" has
            neither fault, and is the default but for "tle" and "ess", which take "mean". The result
            has both, as `mean` and `harmonic`.
        metric: with "cosine", distances are those between the rows scaled to length 1.
        anchors: estimate from this many random rows, each searched against all the rows.
        duplicate_tolerance: a row is dropped when an earlier one is within this share of the median
            k-th distance. 0 drops exact repeats only. By default copies and near-copies are
            dropped, which a gap sets apart from the other rows.
        seed: for the choice of anchors, the balls of "danco" and the subsets of "ph".
        all_methods: also give "mle", "twonn", "gride", "mom" and "mada", in `by_method`.
        unbiased: for "mle", take k - 2 for k - 1, as Pope and others do. That removes the bias of
            the rows' estimates and of "mean" pooling. The result's `mean` is still Eq. 7.
        pca_rule: how "lpca" counts the principal components; see `PcaRule`.
        pca_threshold: that of "fo" or "ratio" (0.05 by default), the gap of "fan" (10), or the
            quantile of "parallel" (0.95).
        max_dimension: the highest estimate that "mind_ml" or "danco" may give. As in
            scikit-dimension, it is by default 10 for "mind_ml", and the width for "danco".
        keep_neighbours: also give the lists that the method read, in `neighbours` and
            `neighbour_distances`.
        labels: a class for each row. Each class is then also measured alone, in `by_class`.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _measure(DimensionResult, "intrinsic_dimension", locals(), "x")


def dimension_by_scale(
    x: Array,
    max_k: int = 64,
    metric: Metric = "euclidean",
    duplicate_tolerance: float | None = None,
    **run: Unpack[RunOptions],
) -> DimensionByScaleResult:
    """Gride's estimate of dimension at k = 2, 4, ..., `max_k`, from one search.

    Noise raises the estimate at small scales, so read the dimension from a plateau. The other
    options are those of `intrinsic_dimension`.
    """
    return _measure(DimensionByScaleResult, "dimension_by_scale", locals(), "x")


def hull_membership(
    train: Array,
    test: Array,
    components: Components = None,
    distances: bool = False,
    certificates: bool = False,
    tolerance: float | None = None,
    rank_tolerance: float | None = None,
    **run: Unpack[RunOptions],
) -> MembershipResult:
    """Decides for each row of `test` whether it lies in the convex hull of the rows of `train`.

    Args:
        components: measure in this many of the training set's principal directions (centred, not
            rescaled). A projection hides what makes a row novel: to flag such rows, use
            `Reference.novelty`.
        distances: also find each row's Euclidean distance to the hull.
        certificates: also return each verdict's witness.
        tolerance: in whitened units, a row within half of this from the hull is inside and one
            beyond it is outside. By default a row is inside only if weights reproduce it to
            within the rounding of the values involved.
        rank_tolerance: a direction that varies by less than this share of the columns' spread is
            flat. By default, only one that the rounding of the values explains is.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _measure(MembershipResult, "hull_membership", locals(), "train", "test")


def hull_volume(
    x: Array,
    components: Components = None,
    method: VolumeMethod = "auto",
    std_error: float = 0.05,
    seed: int = 0,
    rank_tolerance: float | None = None,
    **run: Unpack[RunOptions],
) -> VolumeResult:
    """The natural log of the volume of the rows' convex hull, within their affine hull.

    Args:
        components: measure in this many principal directions (centred, not rescaled). More than
            1,000 rows in more than 64 dimensions can take hours, and need a number here, or "all".
        method: "auto" is "exact" where the hull has few facets, and "monte_carlo" elsewhere.
        std_error: Monte Carlo runs until the log volume's standard error is at most this.
        seed: Monte Carlo's.
        rank_tolerance: as for `hull_membership`.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _measure(VolumeResult, "hull_volume", locals(), "x")


def analyze(
    train: Array, test: Array | None = None, **options: Unpack[AnalysisRunOptions]
) -> AnalysisResult:
    """Dimension and volume of `train`, and membership of `test`, from one preparation of the data.

    Membership is in the full space, where wide embeddings have a probability of 0, so the result
    also has the probability in a few principal directions and a sample's distances to the hull,
    beside those of held-out training rows. `novel_share` compares the two.
    The volume is in min(rank, 16) components. See `AnalysisOptions` and `RunOptions`.
    """
    return _measure(AnalysisResult, "analyze", locals(), "train", "test")


def scaling(
    train: Array,
    test: Array | None = None,
    sizes: Sequence[float] | Array | None = None,
    components: Components = None,
    repeats: int = 5,
    seed: int = 0,
    *,
    volume: bool = True,
    method: VolumeMethod = "auto",
    std_error: float = 0.05,
    tolerance: float | None = None,
    rank_tolerance: float | None = None,
    **run: Unpack[RunOptions],
) -> ScalingResult:
    """Interpolation probability and volume over nested random subsets of `train`, with power laws.

    Args:
        sizes: the subsets' numbers of rows, ascending. The default is up to 7, evenly spaced in the
            log, from a 64th of the rows to all of them.
        components: every subset is measured in this many principal directions of the whole of
            `train`. The default is min(rank, 16); "all" is the full space.
        repeats: random orders of the rows, each of which gives one nest of subsets; at least 3.
        seed: for the orders and for Monte Carlo.
        volume: whether to measure volumes, which take most of the time.
        method, std_error: as for `hull_volume`, for each subset.
        tolerance, rank_tolerance: as for `hull_membership`.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    sizes = () if sizes is None else whole_numbers(sizes)
    return _measure(ScalingResult, "scaling", locals(), "train", "test")


def precision_recall(
    real: Array, generated: Array, k: int = 5, **run: Unpack[RunOptions]
) -> PrecisionRecallResult:
    """Precision, recall, density and coverage, as the prdc package defines them, exactly.

    Each row has an open ball that reaches to its `k`-th nearest other row of its own set. Repeated
    rows count as often as they occur.
    `run` is any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _measure(PrecisionRecallResult, "precision_recall", locals(), "real", "generated")


def neighbour_overlap(
    a: Array, b: Array, k: int = 30, metric: Metric = "euclidean", **run: Unpack[RunOptions]
) -> NeighbourOverlapResult:
    """The share of an item's `k` nearest neighbours that two embeddings have in common.

    Row i of `a` and of `b` embed the same item, and their widths may differ. Ties go to the lower
    row. `run` is any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _measure(
        NeighbourOverlapResult, "neighbour_overlap", locals(), "a", "b", same_columns=False
    )


def information_imbalance(
    a: Array, b: Array, metric: Metric = "euclidean", **run: Unpack[RunOptions]
) -> InformationImbalanceResult:
    """How well each of two embeddings predicts the other's nearest neighbours, from exact ranks.

    Row i of `a` and of `b` embed the same item, and their widths may differ. Rows that are equally
    far share the mean of their ranks.
    `run` is any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _measure(
        InformationImbalanceResult, "information_imbalance", locals(), "a", "b", same_columns=False
    )


def diameter(x: Array, **run: Unpack[RunOptions]) -> DiameterResult:
    """The largest Euclidean distance between two rows, exactly, and those rows."""
    return _measure(DiameterResult, "diameter", locals(), "x")


def spectrum(x: Array, **run: Unpack[RunOptions]) -> SpectrumResult:
    """The rows' principal variances, with their participation ratio and effective rank."""
    return _measure(SpectrumResult, "spectrum", locals(), "x")


def devices() -> list[DeviceInfo]:
    """The CPU, then each GPU after a known-answer run on it."""
    return [DeviceInfo(**fields) for fields in _core.devices()]


def release_memory() -> None:
    """Frees the threads and GPU memory that finished calls keep for the next."""
    _core.release_idle()
