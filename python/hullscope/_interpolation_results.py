"""What a `SimplexInterpolator` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._options import Outside
from ._results import RunInfo, with_lazy_status

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@with_lazy_status
@dataclass(frozen=True, eq=False, repr=False)
class InterpolationResult(RunInfo):
    """What `predict` and `locate` both report."""

    status: NDArray[np.str_]
    """For each query: "inside", "outside", or "undecided" if it has no answer."""
    distances: NDArray[np.float64] | None
    """With `outside="project"`, each query's distance to the hull: 0 inside, NaN if undecided."""
    rows: int
    inside_count: int
    undecided: int
    rank: int
    """The dimension of the hull."""
    outputs: int
    outside: Outside

    @property
    def inside(self) -> NDArray[np.bool_]:
        """Whether each query is inside the hull."""
        inside: NDArray[np.bool_] = self.status == "inside"
        return inside


@dataclass(frozen=True, eq=False, repr=False)
class PredictResult(InterpolationResult):
    """What a `Prediction` carries."""

    values: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class LocateResult(InterpolationResult):
    """Each query's simplex."""

    indices: NDArray[np.int64]
    """rows x (rank + 1): the rows of `x` at its corners, ascending; -1 if there is no answer.
    A projected query may have only the corners of its face, followed by -1 with weight 0."""
    weights: NDArray[np.float64]
    """Their barycentric weights, which are at least 0 and sum to 1; NaN if there is no answer."""
