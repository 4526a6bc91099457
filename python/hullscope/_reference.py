"""A training set that is prepared once."""

from functools import partial
from typing import Any, Literal, Unpack

from . import _core
from ._arrays import encode_labels
from ._changes import RowSample, file_stamps
from ._inputs import as_training
from ._options import (
    AnalysisOptions,
    Array,
    CallOptions,
    Components,
    DimensionMethod,
    Labels,
    Metric,
    PcaRule,
    Pooling,
    RunOptions,
    VolumeMethod,
)
from ._prepared import Prepared
from ._progress import polled
from ._results import (
    AnalysisResult,
    ClassDistanceResult,
    DimensionResult,
    KnnResult,
    LocalDimensionResult,
    MembershipResult,
    NoveltyResult,
    VolumeResult,
)
from ._shape_results import DiameterResult, SpectrumResult


class Reference(Prepared):
    """A training set prepared once, for batch after batch of queries.

    Each method gives the result of the function of the same name, and keeps what it prepared for
    later calls. `train` is not copied. If a sample of its rows shows that it has been overwritten,
    it is prepared again; after an edit to only a few rows, make a new reference.

    `device`, `threads` and `memory_limit` are fixed here. `max_seconds` and `progress` given here
    are the methods' defaults. Calls from several threads take turns.

    `labels` has a class for each row, for `class_distances`. A pickle holds the rows, the labels
    and the held-out distances that `novelty` has measured.
    """

    def __init__(
        self, train: Array, labels: Labels | None = None, **run: Unpack[RunOptions]
    ) -> None:
        self._train, self._labels = train, labels
        # The held-out distances of `novelty`, by its `held_out` and `metric`.
        self._calibration: dict[tuple[int, Metric], list[float]] = {}
        self._stamps: list[tuple[int, int]] = []
        super().__init__(dict(run))

    def __repr__(self) -> str:
        return "Reference of {:,} rows and {:,} columns".format(*self._shape)

    def __reduce__(self) -> tuple[Any, ...]:
        calibration = {} if self._is_stale() else dict(self._calibration)
        state = {"calibration": calibration, "stamps": self._stamps}
        make = partial(Reference, **self._placement, **self._defaults)
        return make, (self._train, self._labels), state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A pickle has only the paths of files, which may have been written since.
        if state["stamps"] == self._stamps:
            self._calibration = state["calibration"]
            self._restore_calibration(self._source)

    def knn(
        self,
        k: int,
        queries: Array | None = None,
        metric: Metric = "euclidean",
        **call: Unpack[CallOptions],
    ) -> KnnResult:
        """See `hullscope.knn`."""
        return self._measure(KnnResult, "knn", locals(), "queries")

    def intrinsic_dimension(
        self,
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
        **call: Unpack[CallOptions],
    ) -> DimensionResult:
        """See `hullscope.intrinsic_dimension`."""
        return self._measure(DimensionResult, "intrinsic_dimension", locals())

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
        return self._measure(LocalDimensionResult, "local_dimension", locals(), "queries")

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
        return self._measure(MembershipResult, "hull_membership", locals(), "test")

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
        return self._measure(VolumeResult, "hull_volume", locals())

    def analyze(
        self, test: Array | None = None, **options: Unpack[AnalysisOptions]
    ) -> AnalysisResult:
        """See `hullscope.analyze`."""
        return self._measure(AnalysisResult, "analyze", locals(), "test")

    def novelty(
        self,
        queries: Array,
        held_out: int = 512,
        metric: Metric = "euclidean",
        **call: Unpack[CallOptions],
    ) -> NoveltyResult:
        """Each query's distance to the hull, as a quantile of held-out training rows' distances.

        Up to `held_out` random training rows are each measured, once, against the hull of
        the rows that are not its copies, its views or nearby in its sequence. About 1 in 20
        queries like the training rows then has a quantile above 0.95. With the "cosine" metric,
        the rows and the queries are scaled to length 1 first.
        """
        with self._lock:
            result = self._measure(NoveltyResult, "novelty", locals(), "queries")
            self._calibration[int(held_out), result.metric] = result.held_out_distances.tolist()
        return result

    def class_distances(
        self, queries: Array, metric: Metric = "euclidean", **call: Unpack[CallOptions]
    ) -> ClassDistanceResult:
        """Each query's distance to the hull of each class in this reference's `labels`.

        The nearest hull classifies a query, and the ratio of the nearest two says how surely.
        """
        return self._measure(ClassDistanceResult, "class_distances", locals(), "queries")

    def diameter(self, **call: Unpack[CallOptions]) -> DiameterResult:
        """See `hullscope.diameter`."""
        return self._measure(DiameterResult, "diameter", locals())

    def spectrum(self, **call: Unpack[CallOptions]) -> SpectrumResult:
        """See `hullscope.spectrum`."""
        return self._measure(SpectrumResult, "spectrum", locals())

    def _is_stale(self) -> bool:
        return self._sample.has_changed()

    def _prepare(self) -> _core.Source:
        labels = {"labels": self._labels}
        rows, self._columns = as_training(self._train, "train", self._placement | labels)
        self._rows = rows
        stamps = file_stamps(self._train)
        if self._calibration and (self._is_stale() or stamps != self._stamps):
            self._calibration = {}
        self._shape, self._sample, self._stamps = rows.shape, RowSample(self._train), stamps
        source = _core.Source(rows, self._placement)
        with polled(encode_labels(self._defaults | labels, rows)) as keywords:
            source.prepare(keywords)
        self._restore_calibration(source)
        return source

    def _restore_calibration(self, source: _core.Source) -> None:
        for (held_out, metric), distances in self._calibration.items():
            source.adopt_held_out({"held_out": held_out, "metric": metric, "distances": distances})
