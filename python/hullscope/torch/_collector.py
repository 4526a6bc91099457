"""Collecting layers' outputs over a loader."""

import difflib
import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import nn

from ._axes import Axes, declared_order
from ._batches import find_mask, to_device
from ._isolation import evaluating
from ._loaders import RowSample
from ._reduce import Reduce, check_reduce, to_rows


def unwrapping(model: nn.Module) -> list[nn.Module]:
    """`model`, followed by the module inside each of its wrappers, down to the innermost.

    The wrappers of data parallelism and `torch.compile` rename layers, hide hooks or talk to other
    ranks, so the monitor runs the innermost module.
    """
    if isinstance(model, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return [model, *unwrapping(model.module)]
    compiled = model._modules.get("_orig_mod") if isinstance(model._modules, dict) else None
    return [model] if compiled is None else [model, *unwrapping(compiled)]


@contextmanager
def _naming(layer: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"layer {layer!r}: {error}") from error


@dataclass(frozen=True)
class Layer:
    name: str
    module: nn.Module
    call: int | None
    """Which of the module's calls in a forward pass is meant, from 0; None if it has only one."""
    reduce: Reduce

    @staticmethod
    def find(model: nn.Module, name: str, reduce: Reduce) -> "Layer":
        if not isinstance(name, str):
            raise ValueError(f"layers are names from named_modules(), not {type(name).__name__}")
        path, marker, call = name.partition("#")
        # A name may have a wrapper's prefix or not. In a clash, the innermost module's name wins.
        modules: dict[str, nn.Module] = {}
        for level in unwrapping(model):
            innermost = dict(level.named_modules(remove_duplicate=False))
            modules |= innermost
        if path not in modules:
            nearest = difflib.get_close_matches(path, filter(None, innermost), 8, 0)
            raise ValueError(f"the model has no layer {path!r}; the nearest names are {nearest}")
        if marker and not call.isdecimal():
            raise ValueError(f"in {name!r}, '#' must be followed by the number of a call, from 0")
        check_reduce(reduce)
        return Layer(name, modules[path], int(call) if marker else None, reduce)


class _LayerHook:
    """The forward hook that gathers one layer's rows."""

    def __init__(self, layer: Layer, sample: RowSample, storage: str | None, axes: Axes) -> None:
        self.layer, self.sample, self._storage = layer, sample, storage
        self._as_tokens = partial(axes.as_tokens, layer.module)
        self.start_batch(None)

    def start_batch(self, mask: torch.Tensor | None) -> None:
        self._mask, self._calls = mask, 0

    def __call__(self, module: nn.Module, inputs: Any, output: Any) -> None:
        if self._calls == (self.layer.call or 0):
            with _naming(self.layer.name):
                rows = to_rows(output, self._as_tokens, self.layer.reduce, self._mask)
                # The rows are copied, because a later in-place operation could overwrite them.
                self.sample.add(rows.to(self._storage if rows.is_cuda else None, copy=True))
        self._calls += 1

    def finish_batch(self) -> None:
        name, call = self.layer.name, self.layer.call
        if self._calls <= (call or 0):
            times = f"only {self._calls} time(s)" if self._calls else "not at all"
            raise ValueError(f"layer {name!r} is called {times} in a forward pass in eval mode")
        if call is None and self._calls > 1:
            raise ValueError(
                f"layer {name!r} is called {self._calls} times in a forward pass; choose one, from "
                f"'{name}#0' to '{name}#{self._calls - 1}'"
            )


@dataclass(frozen=True)
class Collector:
    """Runs the model over batches, with a hook on each layer that gathers its rows."""

    model: nn.Module
    layers: list[Layer]
    forward: Callable[[nn.Module, Any], object]
    mask: str | Callable[[Any], torch.Tensor] | None
    max_rows: int | None
    seed: int
    storage: str | None
    """Where rows that are made on a GPU are kept; None leaves them there."""
    prepare: Callable[[Any], Any] | None = None
    """Turns a loader's batch into the model's, in place of a copy to the model's device."""

    def collect(self, batches: Iterable[Any]) -> Mapping[str, torch.Tensor]:
        rows = {name: sample.rows() for name, sample in self.sample(batches, {}, {}).items()}
        if all(part.shape == (0, 0) for part in rows.values()):
            raise ValueError("the loader gave no batches")
        return rows

    def sample(
        self, batches: Iterable[Any], starts: Mapping[str, int], buffers: Mapping[str, torch.Tensor]
    ) -> Mapping[str, RowSample]:
        """Each layer's sample of rows.

        starts: for each layer, how many of its rows earlier ranks have.
        buffers: tensors that stand in for the model's buffers of the same names, during this call.
        """
        axes = Axes()
        layer_hooks = [
            _LayerHook(
                part,
                RowSample(self.max_rows, self.seed, starts.get(part.name, 0)),
                self.storage,
                axes,
            )
            for part in self.layers
        ]
        tensors = itertools.chain(self.model.parameters(), self.model.buffers())
        device = next(tensors, torch.empty(0)).device
        with evaluating(self.model), ExitStack() as hooks:
            for name, buffer in buffers.items():
                path, _, key = name.rpartition(".")
                own = self.model.get_submodule(path)._buffers
                # `evaluating` cannot restore a TorchScript module's buffers, which are not a dict.
                if isinstance(own, dict):
                    own[key] = buffer.to(self.model.get_buffer(name).device, copy=True)
            following: AbstractContextManager[Any] = nullcontext()
            if any(isinstance(p.reduce, str) and not declared_order(p.module) for p in self.layers):
                following = hooks.enter_context(axes.following(self.model))
            for hook in layer_hooks:
                hooks.enter_context(hook.layer.module.register_forward_hook(hook))
            for batch in batches:
                batch = self.prepare(batch) if self.prepare else to_device(batch, device)
                mask = find_mask(batch, self.mask)
                for hook in layer_hooks:
                    hook.start_batch(mask)
                with following:
                    self.forward(self.model, batch)
                for hook in layer_hooks:
                    hook.finish_batch()
        return {hook.layer.name: hook.sample for hook in layer_hooks}
