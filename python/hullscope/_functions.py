"""The measures as functions, each from the rows to a result."""

import json
from typing import Any, Unpack

from . import _core
from ._arrays import as_rows
from ._options import (
    AnalysisRunOptions,
    Array,
    Components,
    Pooling,
    RunOptions,
    VolumeMethod,
    split_placement,
)
from ._progress import polled
from ._results import (
    AnalysisResult,
    DeviceInfo,
    DimensionResult,
    KnnResult,
    MembershipResult,
    Result,
    VolumeResult,
    read_answer,
)


def _call(
    kind: type[Result], name: str, rows: _core.Rows, queries: _core.Rows | None, /, **options: Any
) -> Result:
    source = _core.Source(rows, split_placement(options))
    try:
        with polled(options) as keywords:
            return read_answer(kind, *getattr(source, name)(queries, keywords))
    finally:
        # A stored traceback would otherwise keep the context from its next user.
        del source


def knn(x: Array, k: int, queries: Array | None = None, **run: Unpack[RunOptions]) -> KnnResult:
    """The exact `k` nearest rows of `x` to each query, by Euclidean distance.

    Without `queries`, each row's nearest among the other rows. Ties go to the lower index.
    `run` is any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    asked = None if queries is None else as_rows(queries, "queries")
    return _call(KnnResult, "knn", as_rows(x, "x"), asked, k=k, **run)


def intrinsic_dimension(
    x: Array,
    k: int = 20,
    *,
    pooling: Pooling = "mean",
    duplicate_tolerance: float | None = None,
    **run: Unpack[RunOptions],
) -> DimensionResult:
    """The Levina-Bickel maximum-likelihood estimate of intrinsic dimension, from exact neighbours.

    Args:
        x: the rows.
        k: neighbours per row; at least 2.
        pooling: how the rows' estimates become one. "mean" is the paper's Eq. 7, which is biased
            upwards by (k - 1) / (k - 2); "harmonic" is not.
        duplicate_tolerance: a row is dropped when an earlier one is within this share of the median
            k-th distance. The default is 1e-3; 0 drops exact repeats only.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _call(
        DimensionResult,
        "intrinsic_dimension",
        as_rows(x, "x"),
        None,
        k=k,
        pooling=pooling,
        duplicate_tolerance=duplicate_tolerance,
        **run,
    )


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
            beyond it is outside. The default is just above the input's rounding.
        rank_tolerance: a direction that varies by less than this share of the columns' spread is
            flat. The default is 1e-5.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    return _call(
        MembershipResult,
        "hull_membership",
        as_rows(train, "train"),
        as_rows(test, "test"),
        components=components,
        distances=distances,
        certificates=certificates,
        tolerance=tolerance,
        rank_tolerance=rank_tolerance,
        **run,
    )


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
    return _call(
        VolumeResult,
        "hull_volume",
        as_rows(x, "x"),
        None,
        components=components,
        method=method,
        std_error=std_error,
        seed=seed,
        rank_tolerance=rank_tolerance,
        **run,
    )


def analyze(
    train: Array, test: Array | None = None, **options: Unpack[AnalysisRunOptions]
) -> AnalysisResult:
    """Dimension and volume of `train`, and membership of `test`, from one preparation of the data.

    Membership is in the full space, where wide embeddings have a probability of 0, so the result
    also has the probability in a few principal directions and a sample's distances to the hull.
    The volume is in min(rank, 16) components. See `AnalysisOptions` and `RunOptions`.
    """
    asked = None if test is None else as_rows(test, "test")
    return _call(AnalysisResult, "analyze", as_rows(train, "train"), asked, **options)


def devices() -> list[DeviceInfo]:
    """The CPU, then each GPU after a known-answer run on it."""
    return [DeviceInfo(**json.loads(summary)) for summary in _core.devices()]


def release_memory() -> None:
    """Frees the threads and GPU memory that finished calls keep for the next."""
    _core.release_idle()
