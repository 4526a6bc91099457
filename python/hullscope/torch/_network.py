"""An interpolator's ReLU network as a PyTorch module."""

import os
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.autograd.function import once_differentiable

from .._network import Layer, Network

# Queries run in groups, sized so that their activations in all layers number about _GROUP_VALUES.
# A group never has fewer than _FEWEST_QUERIES, however large the network.
_GROUP_VALUES = 2**22
_FEWEST_QUERIES = 8


class SparseLinear(nn.Module):
    """An affine layer whose unit u is `bias[u] + weight[u] @ input[sources[u]]`."""

    sources: Tensor

    def __init__(self, weight: Tensor, sources: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)
        self.register_buffer("sources", sources)

    def extra_repr(self) -> str:
        return "units={}, fan_in={}".format(*self.weight.shape)

    def forward(self, rows: Tensor) -> Tensor:
        # With queries as columns the terms are summed as they are gathered. The result keeps that
        # layout, so the next sparse layer copies nothing.
        sums = nn.functional.embedding_bag(
            self.sources, rows.T.contiguous(), mode="sum", per_sample_weights=self.weight
        )
        return (sums + self.bias[:, None]).T


class _InGroups(torch.autograd.Function):
    """Runs layers on a group of rows at a time, and again for the backward pass. Unlike
    `torch.utils.checkpoint` it keeps nothing for each group, not even a graph."""

    @staticmethod
    def forward(ctx: Any, layers: Any, group: int, rows: Tensor, *weights: Tensor) -> Tensor:
        ctx.layers, ctx.group = layers, group
        ctx.save_for_backward(rows, *weights)
        values = rows.new_empty(len(rows), layers(rows[:1]).shape[1])
        for part, result in zip(rows.split(group), values.split(group), strict=True):
            result.copy_(layers(part))
        return values

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, outer: Tensor) -> tuple[Tensor | None, ...]:
        rows, *weights = (tensor.detach() for tensor in ctx.saved_tensors)
        names = [name for name, _ in ctx.layers.named_parameters()]
        for weight, needed in zip(weights, ctx.needs_input_grad[3:], strict=True):
            weight.requires_grad_(needed)
        named, inner = dict(zip(names, weights, strict=True)), torch.zeros_like(rows)
        for first in range(0, len(rows), ctx.group):
            group = slice(first, first + ctx.group)
            part = rows[group].detach().requires_grad_(ctx.needs_input_grad[2])
            with torch.enable_grad():
                torch.func.functional_call(ctx.layers, named, part).backward(outer[group])
            if part.grad is not None:
                inner[group] = part.grad
        return None, None, inner, *(weight.grad for weight in weights)


def _affine(layer: Layer) -> nn.Module:
    weight, bias = torch.from_numpy(layer.weights), torch.from_numpy(layer.biases)
    if layer.sources is not None:
        return SparseLinear(weight, torch.from_numpy(layer.sources), bias)
    dense = nn.Linear(weight.shape[1], len(bias), device="meta")
    dense.weight, dense.bias = nn.Parameter(weight), nn.Parameter(bias)
    return dense


def _array(tensor: Tensor) -> NDArray[Any]:
    return (tensor.double() if tensor.is_floating_point() else tensor).numpy(force=True)


class SimplexNetwork(nn.Module):
    """What `SimplexInterpolator.to_torch` gives: affine layers and ReLUs, in float64.

    Attributes:
        layers: an `nn.Sequential` of `nn.Linear`, `SparseLinear` and `nn.ReLU`. The first two
            centre and scale the query, and are frozen, because their weights are in the data's
            units. The last has a weight for each vertex and output: the vertex's `y`, less the
            bias.
        simplices: the training rows at the corners of each simplex.
        vertices: the training row behind each input of the last layer.

    It takes queries in groups, and recomputes their activations for the backward pass, so its
    memory does not grow with their number times the network's size.
    """

    simplices: Tensor
    vertices: Tensor

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for layer in network.layers:
            self.layers.append(_affine(layer))
            if layer.relu:
                self.layers.append(nn.ReLU())
        for normalising in list(self.layers)[:2]:
            normalising.requires_grad_(False)
        self.register_buffer("simplices", torch.from_numpy(network.simplices))
        self.register_buffer("vertices", torch.from_numpy(network.vertices))
        self._inputs, self._scalar = network.inputs, network.scalar
        units = sum(len(layer.biases) for layer in network.layers)
        self._group = max(_FEWEST_QUERIES, _GROUP_VALUES // units)

    def forward(self, queries: Tensor) -> Tensor:
        """The predictions for queries along the last axis, in the weights' type."""
        if queries.shape[-1:] != (self._inputs,):
            shape = tuple(queries.shape)
            raise ValueError(f"queries have shape {shape}, and x has {self._inputs} columns")
        rows = queries.reshape(-1, self._inputs).to(next(self.parameters()).dtype)
        if len(rows) <= self._group:
            values: Tensor = self.layers(rows)
        else:
            values = _InGroups.apply(self.layers, self._group, rows, *self.layers.parameters())
        values = values.reshape(*queries.shape[:-1], values.shape[1])
        return values.squeeze(-1) if self._scalar else values

    def to_onnx(self, path: str | os.PathLike[str], *, grouped: bool = True) -> None:
        """Writes the weights as they are now. See `SimplexInterpolator.to_onnx`."""
        from .._onnx import write

        modules = list(self.layers)
        layers = [
            Layer(
                _array(module.weight),
                _array(module.sources) if isinstance(module, SparseLinear) else None,
                _array(module.bias),
                isinstance(following, nn.ReLU),
            )
            for module, following in zip(modules, [*modules[1:], None], strict=True)
            if isinstance(module, nn.Linear | SparseLinear)
        ]
        simplices, vertices = _array(self.simplices), _array(self.vertices)
        write(Network(self._inputs, layers, simplices, vertices, self._scalar), path, grouped)
