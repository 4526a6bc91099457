"""Refusing a monitor's bad options before training starts.

A later `ValueError` from a measure can then only be about a layer's rows, so it is recorded rather
than raised.
"""

from numbers import Integral

import numpy as np

from .._functions import hull_volume, intrinsic_dimension
from .._options import Pooling, RunOptions
from .._reference import Reference
from ._measures import Measures


def check_measures(
    measures: Measures, pooling: Pooling | None, components: int | None
) -> tuple[int, Pooling]:
    """Measures a few rows with these options, and gives the k and pooling that the method takes."""
    if isinstance(components, str):
        raise ValueError("the monitor's components must be an integer, such as the layer's width")
    k, run = measures.k, measures.run
    count = 200 + (max(int(k), 0) if isinstance(k, Integral) else 0)
    rows = np.random.default_rng(0).normal(size=(count, 5))
    Reference(rows, **run)
    probe: RunOptions = {**run, "max_seconds": None, "progress": False}
    hull_volume(rows[:, 0], components, std_error=measures.std_error, seed=measures.seed, **probe)
    result = intrinsic_dimension(rows, k, measures.method, pooling, measures.metric, **probe)
    return result.k, result.pooling


def check_limits(max_rows: int | None, max_batches: int | None, k: int | None) -> None:
    """`k` is None if the dimension is not measured."""
    for name, value in ("max_rows", max_rows), ("max_batches", max_batches):
        if not (value is None or (isinstance(value, Integral) and int(value) > 0)):
            raise ValueError(f"{name} must be a positive integer, not {value!r}")
    if k and max_rows and max_rows <= k:
        raise ValueError(f"max_rows must be an integer above k = {k}, not {max_rows!r}")
