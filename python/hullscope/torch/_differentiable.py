"""The intrinsic dimension as a loss.

The library finds the exact neighbours and decides which rows count. The estimate is then a smooth
function of rows x k distances, written here in PyTorch: Levina and Bickel's (2004), the method of
moments of Amsaleg and others (2018), or the TwoNN of Facco and others (2017).
"""

import math
from functools import partial
from typing import Any, Literal, Unpack

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .._functions import intrinsic_dimension, knn
from .._options import Metric, Pooling, RunOptions
from .._results import DimensionResult
from ._collector import is_nvidia

_METHODS = ("mle", "mom", "twonn")


def differentiable_dimension(
    x: Tensor,
    k: int = 20,
    method: Literal["mle", "mom", "twonn"] = "mle",
    pooling: Pooling = "harmonic",
    metric: Metric = "euclidean",
    **run: Unpack[RunOptions],
) -> Tensor:
    """The value of `intrinsic_dimension`, as a scalar tensor with a gradient.

        loss = task_loss + 0.01 * (differentiable_dimension(features) - 8) ** 2

    The result is float64 for float64 rows and otherwise float32, under autocast too. Memory grows
    with rows x k. A row that repeats an earlier one is left out, and gets no gradient. So is a
    row of zeros under the cosine metric, since it has no direction.

    A batch that has collapsed does not end the training. Where `intrinsic_dimension` finds too few
    distinct rows or too coarse values, this is the plain formula on the distinct rows, with as many
    neighbours as there are, or 0 if even that is undefined.

    Args:
        x: the rows. Axes after the first are flattened.
        k, method, pooling, metric: as for `intrinsic_dimension`.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.
    """
    # The library's search cannot be compiled, so a compiled caller runs this part as it stands.
    compute = torch.compiler.disable(_compute) if torch.compiler.is_compiling() else _compute
    return compute(x, k, method, pooling, metric, run)


def _compute(
    x: Tensor, k: int, method: Any, pooling: Pooling, metric: Metric, run: RunOptions
) -> Tensor:
    if not (isinstance(x, Tensor) and x.is_floating_point() and x.ndim):
        found = (
            f"{x.dtype} of shape {tuple(x.shape)}" if isinstance(x, Tensor) else type(x).__name__
        )
        raise ValueError(f"x must be a tensor of floating-point rows, not {found}")
    if method not in _METHODS:
        raise ValueError(f"method must be one of {_METHODS} to have a gradient, not {method!r}")
    x = x.reshape(len(x), math.prod(x.shape[1:]))
    if not is_nvidia(x.device):
        # Some other devices lack float64, which the logs of nearly equal distances need.
        on_cpu = _dimension(x.cpu(), k, method, pooling, metric, run)
        return on_cpu.to(x.device)
    return _dimension(x, k, method, pooling, metric, run)


def _dimension(
    x: Tensor, k: int, method: Any, pooling: Pooling, metric: Metric, run: RunOptions
) -> Tensor:
    result = _estimate(x, k, method, pooling, metric, run)
    if result is None and metric == "cosine" and k < (has_direction := x.any(1)).sum() < len(x):
        return _dimension(x[has_direction], k, method, pooling, metric, run)
    rows = x if result else x[torch.from_numpy(_distinct_rows(x.detach(), metric)).to(x.device)]
    wide = rows.to(torch.promote_types(x.dtype, torch.float32))
    if len(rows) < 3:
        return _zero(wide)
    if result and result.neighbours is not None and result.neighbour_distances is not None:
        used = 2 if method == "twonn" else k
        indices = result.neighbours[:, :used].clip(0)
        lengths = np.ascontiguousarray(result.neighbour_distances[:, :used])
        is_defined = ~np.isnan(result.local)
    else:
        found = knn(rows, min(k, len(rows) - 1), None, metric, **run)
        indices, lengths = found.indices, found.distances
        lengths = np.sqrt(2 * np.maximum(lengths, 0)) if metric == "cosine" else lengths
        is_defined = lengths[:, -1] > lengths[:, 0]
    if metric == "cosine":
        wide = functional.normalize(wide, eps=0)
    is_defined &= lengths[:, 0] > 0
    if is_defined.sum() < (3 if method == "twonn" else 1):
        return _zero(wide)

    # The rows that are left out may have distances of 0 or NaN, by which the gradient would divide.
    lengths = lengths if is_defined.all() else np.where(lengths > 0, lengths, np.nanmax(lengths))
    distances = _Distances.apply(wide, indices, lengths)
    if not is_defined.all():
        distances = distances[torch.from_numpy(is_defined).to(x.device)]
    value = _formula(distances, method, pooling)
    if not math.isfinite(plain := value.item()):
        return _zero(wide)
    if result is not None:
        # The factor is 1, unless the library has allowed for a grid on which the rows lie.
        value = value * (result.value / plain)
    return value.to(wide.dtype)


def _zero(x: Tensor) -> Tensor:
    """A 0 on which `backward` can be called."""
    return x[:0].sum()


def _estimate(
    x: Tensor, k: int, method: Any, pooling: Pooling, metric: Metric, run: RunOptions
) -> DimensionResult | None:
    """The library's estimate, or None if it has none for rows as degenerate as these."""
    try:
        return intrinsic_dimension(x, k, method, pooling, metric, keep_neighbours=True, **run)
    except ValueError:
        pass
    # These two raise if the options, the number of rows or a value were at fault instead.
    intrinsic_dimension(
        np.random.default_rng(0).normal(size=(len(x), 5)), k, method, pooling, metric, **run
    )
    knn(x, 1, x[:1], "euclidean", **run)
    return None


def _distinct_rows(x: Tensor, metric: Metric) -> Any:
    """The numbers of the rows that are not exact repeats, nor zero if cosine, ascending."""
    values, numbers = x.cpu().double().numpy(), np.arange(len(x))
    if metric == "cosine":
        numbers = numbers[values.any(axis=1)]
        values = values[numbers] / np.linalg.norm(values[numbers], axis=1, keepdims=True)
    # Adding 0 makes -0 and 0 the same bytes.
    as_bytes = np.ascontiguousarray(values + 0).view(f"V{8 * values.shape[1]}").ravel()
    return numbers[np.sort(np.unique(as_bytes, return_index=True)[1])]


def _formula(distances: Tensor, method: str, pooling: Pooling) -> Tensor:
    if method == "twonn":
        ratios = (
            (distances[:, 1] / distances[:, 0]).log().sort().values[: int(0.9 * len(distances))]
        )
        places = torch.arange(1, len(ratios) + 1, dtype=ratios.dtype, device=ratios.device)
        return -(ratios * torch.log1p(-places / len(distances))).sum() / ratios.square().sum()
    if method == "mle":
        # The mean over j < k of log(T_k / T_j), as one product.
        k = distances.shape[1]
        inverses = distances.log() @ distances.new_tensor([-1 / (k - 1)] * (k - 1) + [1])
    else:
        inverses = distances[:, -1] / distances.mean(1) - 1
    if pooling == "harmonic":
        return inverses.mean().reciprocal()
    local = inverses.reciprocal()
    return local.mean() if pooling == "mean" else local.quantile(0.5)


class _Distances(torch.autograd.Function):
    """The distance from each row to each of its neighbours, which the search has measured already.

    Autograd would keep all rows x k x columns differences. The gradient is only a weighted sum of
    rows, though: each pair pulls both of its ends along the line between them.
    """

    @staticmethod
    def forward(ctx: Any, x: Tensor, indices: Any, lengths: Any) -> Tensor:
        distances = torch.from_numpy(lengths).to(x.device)
        ctx.save_for_backward(x, distances)
        ctx.indices, ctx.unit = indices, float(lengths.mean())
        return distances

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        x, distances = ctx.saved_tensors
        count, k = ctx.indices.shape
        # Centred and in these units, neither a large offset nor an extreme scale costs precision.
        rows = (x - x.detach().mean(0)).div_(ctx.unit)
        weights = (gradient * ctx.unit / distances).to(x.dtype).contiguous()

        # The pairs in the order of their far ends. NumPy sorts 16-bit numbers in linear time.
        ends = ctx.indices.ravel()
        by_end = ends.astype(np.min_scalar_type(count)).argsort(kind="stable")
        firsts = np.concatenate([[0], np.bincount(ends, minlength=count).cumsum()[:-1]])
        indices, order, starts, offsets = (
            torch.from_numpy(part).to(x.device)
            for part in (ctx.indices, by_end, by_end // k, firsts)
        )
        totals = weights.sum(1).index_add(0, indices.view(-1), weights.view(-1))
        weighted_sums = partial(functional.embedding_bag, weight=rows, mode="sum")
        with torch.autocast(x.device.type, enabled=False):
            near = weighted_sums(indices, per_sample_weights=weights)
            far = weighted_sums(starts, offsets=offsets, per_sample_weights=weights.take(order))
        return (rows * totals[:, None]).sub_(near).sub_(far), None, None
