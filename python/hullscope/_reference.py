"""A training set that is prepared once."""

import os
import threading
import weakref
from functools import partial
from typing import Any, Literal, Unpack

from . import _core
from ._answers import Result, read_answer
from ._arrays import as_rows, encode_labels
from ._options import (
    AnalysisOptions,
    Array,
    CallOptions,
    Components,
    DimensionMethod,
    Labels,
    Metric,
    Pooling,
    RunOptions,
    VolumeMethod,
    split_placement,
)
from ._progress import polled
from ._results import (
    AnalysisResult,
    DimensionResult,
    KnnResult,
    LocalDimensionResult,
    MembershipResult,
    NoveltyResult,
    VolumeResult,
)
from ._shape_results import DiameterResult, SpectrumResult


class Reference:
    """A training set prepared once, for batch after batch of queries.

    Each method gives the result of the function of the same name, and keeps what it prepared for
    later calls. `train` is not copied, so it must not change while the reference lives.

    `device`, `threads` and `memory_limit` are fixed here. `max_seconds` and `progress` given here
    are the methods' defaults. Calls from several threads take turns.
    """

    def __init__(self, train: Array, **run: Unpack[RunOptions]) -> None:
        self._train = train
        self._defaults: dict[str, Any] = dict(run)
        self._placement = split_placement(self._defaults)
        self._lock = threading.RLock()
        self._busy = False
        self._on_cpu = False
        self._source: _core.Source | None = self._prepare()
        _references.add(self)

    def __repr__(self) -> str:
        return "Reference of {:,} rows and {:,} columns".format(*self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Reference, **self._placement, **self._defaults), (self._train,)

    def knn(
        self,
        k: int,
        queries: Array | None = None,
        metric: Metric = "euclidean",
        **call: Unpack[CallOptions],
    ) -> KnnResult:
        """See `hullscope.knn`."""
        asked = None if queries is None else as_rows(queries, "queries")
        return self._call(KnnResult, "knn", asked, k=k, metric=metric, **call)

    def intrinsic_dimension(
        self,
        k: int = 20,
        method: DimensionMethod = "mle",
        pooling: Pooling = "mean",
        metric: Metric = "euclidean",
        anchors: int | None = None,
        duplicate_tolerance: float | None = None,
        seed: int = 0,
        *,
        all_methods: bool = False,
        labels: Labels | None = None,
        **call: Unpack[CallOptions],
    ) -> DimensionResult:
        """See `hullscope.intrinsic_dimension`."""
        return self._call(
            DimensionResult,
            "intrinsic_dimension",
            None,
            k=k,
            method=method,
            pooling=pooling,
            metric=metric,
            anchors=anchors,
            duplicate_tolerance=duplicate_tolerance,
            seed=seed,
            all_methods=all_methods,
            labels=labels,
            **call,
        )

    def local_dimension(
        self,
        queries: Array,
        k: int = 20,
        method: Literal["mle", "mom", "mada"] = "mle",
        metric: Metric = "euclidean",
        duplicate_tolerance: float | None = None,
        **call: Unpack[CallOptions],
    ) -> LocalDimensionResult:
        """The dimension around each query, from its `k` nearest distinct training rows.

        A training row that the query repeats is not among them. The first call searches all the
        training rows for repeats, and later ones with the same options reuse that.
        """
        return self._call(
            LocalDimensionResult,
            "local_dimension",
            as_rows(queries, "queries"),
            k=k,
            method=method,
            metric=metric,
            duplicate_tolerance=duplicate_tolerance,
            **call,
        )

    def hull_membership(
        self,
        test: Array,
        components: Components = None,
        distances: bool = False,
        certificates: bool = False,
        tolerance: float | None = None,
        rank_tolerance: float | None = None,
        **call: Unpack[CallOptions],
    ) -> MembershipResult:
        """See `hullscope.hull_membership`."""
        return self._call(
            MembershipResult,
            "hull_membership",
            as_rows(test, "test"),
            components=components,
            distances=distances,
            certificates=certificates,
            tolerance=tolerance,
            rank_tolerance=rank_tolerance,
            **call,
        )

    def hull_volume(
        self,
        components: Components = None,
        method: VolumeMethod = "auto",
        std_error: float = 0.05,
        seed: int = 0,
        rank_tolerance: float | None = None,
        **call: Unpack[CallOptions],
    ) -> VolumeResult:
        """See `hullscope.hull_volume`."""
        return self._call(
            VolumeResult,
            "hull_volume",
            None,
            components=components,
            method=method,
            std_error=std_error,
            seed=seed,
            rank_tolerance=rank_tolerance,
            **call,
        )

    def analyze(
        self, test: Array | None = None, **options: Unpack[AnalysisOptions]
    ) -> AnalysisResult:
        """See `hullscope.analyze`."""
        asked = None if test is None else as_rows(test, "test")
        return self._call(AnalysisResult, "analyze", asked, **options)

    def novelty(
        self, queries: Array, held_out: int = 512, **call: Unpack[CallOptions]
    ) -> NoveltyResult:
        """Each query's distance to the hull, as a quantile of held-out training rows' distances.

        Up to `held_out` evenly spaced training rows are each measured, once, against the hull of
        the others. About 1 in 20 queries like the training rows then has a quantile above 0.95.
        """
        asked = as_rows(queries, "queries")
        return self._call(NoveltyResult, "novelty", asked, held_out=held_out, **call)

    def diameter(self, **call: Unpack[CallOptions]) -> DiameterResult:
        """See `hullscope.diameter`."""
        return self._call(DiameterResult, "diameter", None, **call)

    def spectrum(self, **call: Unpack[CallOptions]) -> SpectrumResult:
        """See `hullscope.spectrum`."""
        return self._call(SpectrumResult, "spectrum", None, **call)

    def _prepare(self) -> _core.Source:
        rows = as_rows(self._train, "train")
        self._shape = rows.shape
        source = _core.Source(rows, self._placement)
        with polled(dict(self._defaults)) as keywords:
            source.prepare(keywords)
        return source

    def _call(
        self, kind: type[Result], name: str, queries: _core.Rows | None, /, **options: Any
    ) -> Result:
        with self._lock, polled(self._defaults | encode_labels(options)) as keywords:
            if self._busy:
                raise RuntimeError("a Reference cannot be called from inside one of its own calls")
            try:
                self._busy = True
                self._source = self._source or self._prepare()
                result = read_answer(kind, *getattr(self._source, name)(queries, keywords))
            finally:
                self._busy = False
        self._on_cpu = result.device == "cpu"
        return result

    def _after_fork(self) -> None:
        """A child keeps the preparation only if it is whole and known to be in host memory."""
        if self._busy or not self._on_cpu:
            self._source = None
        self._lock = threading.RLock()
        self._busy = False


_references: weakref.WeakSet[Reference] = weakref.WeakSet()


def _after_fork() -> None:
    for reference in _references:
        reference._after_fork()


os.register_at_fork(after_in_child=_after_fork)
