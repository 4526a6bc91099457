"""What `diameter`, `spectrum`, `dimension_by_scale` and `scaling` return."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ._results import RunInfo

if TYPE_CHECKING:
    import numpy as np
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

    from ._options import Metric


@dataclass(frozen=True, eq=False, repr=False)
class DiameterResult(RunInfo):
    """The largest Euclidean distance between two rows."""

    value: float
    pair: tuple[int, int]
    """Those rows, the lower first. Ties go to the lowest pair."""


@dataclass(frozen=True, eq=False, repr=False)
class SpectrumResult(RunInfo):
    """The principal variances, and counts of the linear directions that the rows use."""

    participation_ratio: float
    """(sum of the variances)^2 / (sum of their squares)."""
    effective_rank: float
    """exp(-sum of p log p), for p the centred rows' singular values over their sum."""
    variances: NDArray[np.float64]
    """The eigenvalues of the covariance (with the divisor `rows`), descending. Those below 1e-14 of
    the first are set to 0.
    """
    rows: int
    rankme: float = math.nan
    """RankMe: `effective_rank`'s formula for the singular values of the uncentred rows."""
    alpha: float = math.nan
    """The exponent with which variance i falls as i ** -alpha: a line through the logs of all
    variances above 0, by least squares with the weights 1 / i. NaN if there are fewer than two.
    """


@dataclass(frozen=True, eq=False, repr=False)
class DimensionByScaleResult(RunInfo):
    """The dimension at ever larger scales. Each array has an entry for each scale."""

    k: NDArray[np.int32]
    values: NDArray[np.float64]
    """Gride's estimate from neighbours k / 2 and k; NaN where ties or rounding leave none."""
    std_errors: NDArray[np.float64]
    """NaN also where k is over half of the distinct rows."""
    distances: NDArray[np.float64]
    """The mean distance to those two neighbours."""
    rows: int
    duplicates: int
    """Rows dropped as repeats."""
    metric: Metric
    note: str | None
    """Why `batched` has NaN here. `dimension_by_scale` raises that instead."""

    def plot(self) -> Figure:
        """The dimension against the distance, with its 95% intervals."""
        from . import _plots

        return _plots.plot_dimension_by_scale(self)


@dataclass(frozen=True)
class PowerLaw:
    """value = exp(log_prefactor) * rows ** exponent, by least squares on the logs."""

    exponent: float
    std_error: float
    """The noise of `exponent` over fresh training and test rows, not the law's lack of fit."""
    interval: tuple[float, float]
    """The 95% interval of `exponent`."""
    log_prefactor: float
    r_squared: float
    """The share of the logs' variance that the line explains."""
    sizes: tuple[int, ...]
    """The sizes that were fitted."""


@dataclass(frozen=True, eq=False, repr=False)
class ScalingResult(RunInfo):
    """Measures over nested subsets. Each array has an entry for each size."""

    sizes: NDArray[np.int64]
    ranks: NDArray[np.int32]
    """The lowest rank among the subsets of each size."""
    probability: NDArray[np.float64] | None
    """The mean over the repeats; NaN where a verdict is undecided, and None without test rows."""
    probability_std_error: NDArray[np.float64] | None
    log_volume: NDArray[np.float64] | None
    """The mean over the repeats; NaN where a subset has a lower rank than the whole set."""
    log_volume_std_error: NDArray[np.float64] | None
    probability_law: PowerLaw | None = field(metadata={"part": PowerLaw})
    """Fitted to the sizes with at least 10 test rows inside and a standard error, if two have."""
    volume_law: PowerLaw | None = field(metadata={"part": PowerLaw})
    rank: int
    components: int | None
    """The number of principal directions, if the rows were projected."""
    explained_variance: float
    undecided: int
    """Verdicts that are missing, over all subsets."""
    converged: bool
    """Whether every volume reached the requested standard error."""
    repeats: int
    seed: int

    def plot(self) -> Figure:
        """Probability and volume against the number of rows, with their power laws."""
        from . import _plots

        return _plots.plot_scaling(self)
