"""Measures of many clouds of rows in one call, such as the token states of each of many texts.

    results = hullscope.batched.intrinsic_dimension(states)  # texts x tokens x width

`clouds` is an array with three axes, a .npy file of one, or a list of matrices of any shapes. Each
result is that of the single call on the same device, bit for bit, with the whole call's `seconds`.
A cloud that the single call would refuse has NaN, and a `note` that says why.
"""

from collections.abc import Iterable
from typing import Any, Unpack

from . import _core
from ._answers import Result, read_answers
from ._arrays import as_rows
from ._inputs import as_training
from ._opening import is_file, opened
from ._options import (
    Array,
    DimensionMethod,
    Metric,
    PcaRule,
    Pooling,
    RunOptions,
    as_keywords,
    split_placement,
)
from ._progress import polled
from ._results import DimensionResult
from ._shape_results import DimensionByScaleResult
from ._shard_list import is_path

__all__ = ["dimension_by_scale", "intrinsic_dimension"]


def _as_clouds(clouds: Any) -> _core.Clouds:
    # A nested tensor and an array of objects hold matrices of different lengths.
    ragged = getattr(clouds, "is_nested", False) or str(getattr(clouds, "dtype", "")) == "object"
    if not ragged and (is_path(clouds) or hasattr(clouds, "shape")):
        clouds = opened(clouds, "clouds")
        shape = (clouds.shape[0], *clouds._axes) if is_file(clouds) else clouds.shape
        if len(shape) < 3:
            raise ValueError(
                f"clouds must have three axes or be a list of matrices, but has {len(shape)}"
            )
        return _core.Clouds(as_rows(clouds, "clouds"), shape[1])
    if not isinstance(clouds, Iterable):
        raise ValueError(f"clouds ({type(clouds).__name__}) is neither an array nor a list")
    return _core.Clouds([as_training(x, f"cloud {i}")[0] for i, x in enumerate(clouds)])


def _measure(kind: type[Result], name: str, arguments: dict[str, Any]) -> list[Result]:
    options = as_keywords(arguments)
    clouds = _as_clouds(options.pop("clouds"))
    placement = split_placement(options)
    with polled(options) as keywords:
        return read_answers(kind, getattr(clouds, name)(placement, keywords))


def intrinsic_dimension(
    clouds: Array | Iterable[Array],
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
    **run: Unpack[RunOptions],
) -> list[DimensionResult]:
    """`hullscope.intrinsic_dimension` of each cloud, with the same options but `labels`."""
    return _measure(DimensionResult, "intrinsic_dimension", locals())


def dimension_by_scale(
    clouds: Array | Iterable[Array],
    max_k: int = 64,
    metric: Metric = "euclidean",
    duplicate_tolerance: float | None = None,
    **run: Unpack[RunOptions],
) -> list[DimensionByScaleResult]:
    """`hullscope.dimension_by_scale` of each cloud."""
    return _measure(DimensionByScaleResult, "dimension_by_scale", locals())
