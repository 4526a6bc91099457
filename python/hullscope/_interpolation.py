"""Simplex-wise linear interpolation."""

from __future__ import annotations

import os
import warnings
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from . import _core
from ._arrays import as_rows, float64_blocks
from ._inputs import without_index

# Pickles from release 0.3.0 look for these two classes in this module.
from ._interpolation_results import LocateResult, PredictResult
from ._opening import is_file, opened
from ._options import Array, CallOptions, Outside, Repeats, RunOptions
from ._prepared import Prepared
from ._progress import polled

if TYPE_CHECKING:
    from ._network import Network
    from ._prediction import Prediction
    from .torch import SimplexNetwork


class SimplexInterpolator(Prepared):
    """The continuous function that equals `y` at the rows of `x`, and is linear within each simplex
    of their Delaunay triangulation. It finds each query's simplex without building the others.

    `y` has a value or a row of values for each row of `x`.

    Args:
        repeats: if equal rows of `x` have values that differ by more than rounding, "error" raises
            `ValueError`, and "mean" averages them.
        rank_tolerance: a direction that varies by less than this share of the columns' spread is
            flat. By default, only one that the rounding of the values explains is.

    The other keywords are as for `Reference`.
    """

    rank: int
    """The dimension of the hull of `x`."""

    def __init__(
        self,
        x: Array,
        y: Array,
        rank_tolerance: float | None = None,
        *,
        repeats: Repeats = "error",
        **run: Unpack[RunOptions],
    ) -> None:
        import numpy as np

        x, y = opened(x, "x", run), opened(y, "y", {**run, "targets": True})
        (x, columns), (y, _) = without_index(x, "x"), without_index(y, "y")
        self._x, self._y, self._rank_tolerance = x, y, rank_tolerance
        self._repeats = repeats
        super().__init__(dict(run))
        self._columns = replace(columns, width=self._shape[1])
        # A pickle or a forked child prepares the rows again, so it needs copies that the caller
        # cannot change.
        self._x, self._y = (np.concatenate([*float64_blocks(rows)]) for rows in (x, y))
        if self._scalar:
            self._y = self._y[:, 0]

    def __repr__(self) -> str:
        rows, columns = self._shape
        return f"SimplexInterpolator of {rows:,} rows and {columns:,} columns, of rank {self.rank}"

    def __reduce__(self) -> tuple[Any, ...]:
        make = partial(
            SimplexInterpolator, repeats=self._repeats, **self._placement, **self._defaults
        )
        return make, (self._x, self._y, self._rank_tolerance), {"_columns": self._columns}

    def predict(
        self, queries: Array, outside: Outside = "nan", **call: Unpack[CallOptions]
    ) -> Prediction:
        """The value at each query, as an array with one axis if `y` has one, and otherwise two.

        Outside the hull it is NaN, or with `outside="project"` the value at the nearest point of
        the hull. The array also has a result's fields, such as `status` and `distances`. A query
        that the time limit leaves undecided has NaN too, so that raises a `RuntimeWarning`.
        """
        from ._prediction import Prediction

        arguments = {"queries": queries, "outside": outside, "call": call}
        result = self._measure(PredictResult, "predict", arguments, "queries")
        if result.undecided:
            message = f"{result.undecided:,} queries are undecided and have NaN; see .status"
            warnings.warn(message, RuntimeWarning, stacklevel=2)
        if self._scalar:
            vars(result).update(values=result.values[:, 0])
        return Prediction(result)

    def locate(
        self, queries: Array, outside: Outside = "nan", **call: Unpack[CallOptions]
    ) -> LocateResult:
        """Each query's simplex and barycentric weights, or those of its nearest point."""
        return self._measure(LocateResult, "locate", locals(), "queries")

    def to_torch(
        self, *, max_simplices: int | None = None, **call: Unpack[CallOptions]
    ) -> SimplexNetwork:
        """A trainable module of affine layers and ReLUs that equals `predict` on the hull.

        Args:
            max_simplices: the network has units for every simplex, and more than these raise
                `ValueError`. The default is 100,000, or 10,000,000 / (rank + 1)^2 if that is less.
        """
        from .torch import SimplexNetwork

        return SimplexNetwork(self._network({"max_simplices": max_simplices, **call}))

    def to_onnx(
        self,
        path: str | os.PathLike[str],
        *,
        max_simplices: int | None = None,
        grouped: bool = True,
        **call: Unpack[CallOptions],
    ) -> None:
        """Writes `to_torch`'s network as an ONNX model from `x` to `y`, in float64.

        Args:
            grouped: a Scan runs the layers on a few queries at a time, which bounds their memory.
                False gives the bare layers, for tools that take no loop.
        """
        from ._onnx import write

        write(self._network({"max_simplices": max_simplices, **call}), path, grouped)

    def _network(self, options: dict[str, Any]) -> Network:
        from ._network import Layer, Network

        with self._locked(options) as (model, keywords):
            parts = _core.network(model, keywords)
        parts["layers"] = [Layer(**layer) for layer in parts["layers"]]
        return Network(**parts, scalar=self._scalar)

    def _prepare(self) -> _core.Interpolator:
        import numpy as np

        x, y = as_rows(self._x, "x"), as_rows(self._y, "y")
        self._shape = x.shape
        self._scalar = y.shape[1] == 1 and (is_file(self._y) or np.ndim(self._y) < 2)
        options = {"rank_tolerance": self._rank_tolerance, "repeats": self._repeats}
        with polled(self._defaults | options) as keywords:
            model = _core.Interpolator(_core.Source(x, self._placement), y, keywords)
        self.rank = model.rank
        return model
