"""The measures as scikit-learn estimators, for pipelines and model selection."""

from __future__ import annotations

import math
import re
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from ._functions import intrinsic_dimension
from ._interpolation import SimplexInterpolator
from ._options import DimensionMethod, Metric, PcaRule, Pooling, RunOptions
from ._reference import Reference
from ._results import DimensionResult

try:
    from sklearn.base import BaseEstimator, MultiOutputMixin, OutlierMixin, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError(
        "hullscope.sklearn needs scikit-learn 1.6 or later: pip install 'hullscope[sklearn]'"
    ) from error

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

__all__ = ["HullNovelty", "IntrinsicDimension", "SimplexRegressor"]

# Rows keep their precision, because the library allows for its rounding.
_FLOATS = [np.float64, np.float32, np.float16]
_FOLDS = 20


def _dimension(rows: NDArray[Any], options: dict[str, Any]) -> DimensionResult:
    """`intrinsic_dimension`, with the default k lowered until the distinct rows are enough."""
    k = options["k"]
    while True:
        try:
            return intrinsic_dimension(rows, **(options | {"k": k}))
        except ValueError as error:
            # Only the library knows how many rows are left without their near-copies.
            left = re.match(r"k = \d+ is too large\D+(\d+)", str(error))
            if options["k"] is not None or not left or int(left[1]) < 3:
                raise
            k = int(left[1]) - 1


class _Estimator(BaseEstimator):  # type: ignore[misc]
    device: str
    threads: int | None
    memory_limit: int | None

    def _run_options(self) -> RunOptions:
        return {"device": self.device, "threads": self.threads, "memory_limit": self.memory_limit}

    def _queries(self, X: ArrayLike) -> NDArray[Any]:
        """The rows as an array, after checking that they have the columns that `fit` saw."""
        check_is_fitted(self)
        rows: NDArray[Any] = validate_data(self, X, dtype=_FLOATS, reset=False)
        return rows


class IntrinsicDimension(_Estimator):
    """Estimates the intrinsic dimension of the rows that it is fitted to.

    The parameters are those of `hullscope.intrinsic_dimension`. Where there are too few rows for
    the method's default `k`, that is lowered to fit.

    Attributes:
        dimension_: the estimate.
        dimension_pw_: each row's estimate, as in `DimensionResult.local`.
        result_: the whole `DimensionResult`, with its standard error and its plot.
    """

    def __init__(
        self,
        k: int | None = None,
        method: DimensionMethod = "mle",
        *,
        pooling: Pooling | None = None,
        metric: Metric = "euclidean",
        anchors: int | None = None,
        duplicate_tolerance: float | None = None,
        unbiased: bool = False,
        pca_rule: PcaRule = "fo",
        pca_threshold: float | None = None,
        max_dimension: int | None = None,
        seed: int = 0,
        device: str = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self.k = k
        self.method = method
        self.pooling = pooling
        self.metric = metric
        self.anchors = anchors
        self.duplicate_tolerance = duplicate_tolerance
        self.unbiased = unbiased
        self.pca_rule = pca_rule
        self.pca_threshold = pca_threshold
        self.max_dimension = max_dimension
        self.seed = seed
        self.device = device
        self.threads = threads
        self.memory_limit = memory_limit

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Measures the rows of `X`. `y` is ignored."""
        rows = validate_data(self, X, dtype=_FLOATS, ensure_min_samples=3)
        # A subclass may have parameters of its own, which the library must not be given.
        names = IntrinsicDimension._get_param_names()
        result = _dimension(rows, {name: getattr(self, name) for name in names})
        self.result_ = result
        self.dimension_ = result.value
        self.dimension_pw_ = result.local
        return self


class HullNovelty(OutlierMixin, _Estimator):  # type: ignore[misc]
    """Flags rows that lie farther from the training rows' convex hull than such rows usually do.

    The rows that it accepts are an applicability domain: the hull, with a margin that is measured
    on held-out training rows. A training row is always in the hull, so it is scored against the
    hull without it and a twentieth of the others. `fit_predict` thus finds the outliers among them.

    Args:
        contamination: the share of rows like the training rows that is flagged, at most. In a few
            dimensions it is less, because no row inside the hull is flagged.
        held_out, metric: as for `Reference.novelty`.

    Attributes:
        offset_: minus the distance beyond which a row is flagged.
        held_out_distances_: the held-out rows' distances, ascending.
        reference_: the `Reference` of the training rows.
    """

    offset_: float
    reference_: Reference
    _rows: NDArray[Any]

    def __init__(
        self,
        contamination: float = 0.05,
        *,
        held_out: int = 512,
        metric: Metric = "euclidean",
        device: str = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self.contamination = contamination
        self.held_out = held_out
        self.metric = metric
        self.device = device
        self.threads = threads
        self.memory_limit = memory_limit

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Keeps a copy of the rows of `X`, and measures the margin. `y` is ignored."""
        if not (isinstance(self.contamination, Real) and 0 < self.contamination <= 0.5):
            raise ValueError(
                f"contamination must be above 0 and at most 0.5, not {self.contamination!r}"
            )
        rows = validate_data(self, X, dtype=_FLOATS, order="C", copy=True, ensure_min_samples=2)
        reference = Reference(rows, **self._run_options())
        held_out = reference.novelty(rows[:1], self.held_out, self.metric).held_out_distances
        self._rows, self.reference_, self.held_out_distances_ = rows, reference, held_out
        # A row beyond this one has a quantile above 1 - contamination.
        place = max(math.ceil(self.contamination * held_out.size - 1e-9), 1)
        self.offset_ = -float(held_out[-place])
        return self

    def score_samples(self, X: ArrayLike) -> NDArray[np.float64]:
        """Minus each row's distance to the hull: 0 inside it, and lower for a more novel row."""
        queries = self._queries(X)
        distances = self.reference_.novelty(queries, self.held_out, self.metric).distances.copy()
        inside = np.flatnonzero(distances == 0)
        if inside.size:
            nearest = self.reference_.knn(1, queries[inside])
            known = nearest.distances[:, 0] == 0
            distances[inside[known]] = self._left_out_distances(nearest.indices[known, 0])
        return np.negative(distances)

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """How far each row is within the margin. It is negative for a novel row."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """1 for each row in the domain, and -1 for a novel one."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _left_out_distances(self, numbers: NDArray[np.int64]) -> NDArray[np.float64]:
        """The distances of some training rows, each to the hull of the rows in the other folds."""
        folds = np.random.default_rng(0).permutation(len(self._rows)) % _FOLDS
        distances = np.zeros(len(numbers))
        for fold in np.unique(folds[numbers]):
            chosen = folds[numbers] == fold
            others = self._rows[folds != fold]
            reference = Reference(others, np.zeros(len(others), int), **self._run_options())
            # With one class, this is the distance of `novelty` without its calibration.
            found = reference.class_distances(self._rows[numbers[chosen]], self.metric)
            distances[chosen] = found.distances[:, 0]
        return distances


class SimplexRegressor(MultiOutputMixin, RegressorMixin, _Estimator):  # type: ignore[misc]
    """Interpolates linearly within the simplices of the training rows' Delaunay triangulation.

    Outside their hull it gives the value at the hull's nearest point. Repeated rows have the mean
    of their targets. `rank_tolerance` is as for `SimplexInterpolator`.

    Attributes:
        interpolator_: the `SimplexInterpolator`, which also gives each row's simplex and weights.
    """

    def __init__(
        self,
        *,
        rank_tolerance: float | None = None,
        device: str = "auto",
        threads: int | None = None,
        memory_limit: int | None = None,
    ) -> None:
        self.rank_tolerance = rank_tolerance
        self.device = device
        self.threads = threads
        self.memory_limit = memory_limit

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keeps a copy of the rows of `X`, and of `y`, which has a value or a row for each."""
        rows, targets = validate_data(self, X, y, dtype=_FLOATS, multi_output=True, y_numeric=True)
        self.interpolator_ = SimplexInterpolator(
            rows, targets, self.rank_tolerance, repeats="mean", **self._run_options()
        )
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.float64]:
        """The value at each row, with as many axes as `y` had."""
        queries = self._queries(X)
        return np.asarray(self.interpolator_.predict(queries, outside="project"))
