"""Collecting layers' outputs over a loader."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from ._axes import Axes, declared_order
from ._batches import find_mask, to_device
from ._isolation import evaluating
from ._layers import Layer  # A monitor that version 0.3 pickled looks for it here.
from ._reduce import to_rows
from ._sample import RowSample
from ._sharding import run_forward

RunBatch: TypeAlias = Callable[[Any], dict[str, Tensor]]
"""Runs the model on a batch, and gives each layer's rows."""


def is_nvidia(device: torch.device) -> bool:
    """Whether the library can work on the device. PyTorch calls AMD's GPUs "cuda" too."""
    return device.type == "cuda" and torch.version.hip is None


@contextmanager
def _naming(layer: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"layer {layer!r}: {error}") from error


class _LayerHook:
    """The forward hook that takes one layer's rows from a batch."""

    def __init__(self, layer: Layer, storage: str | None, axes: Axes) -> None:
        self.layer, self._storage = layer, storage
        self._as_tokens = partial(axes.as_tokens, layer.module)
        self.start_batch(None)

    def start_batch(self, mask: Tensor | None) -> None:
        self._mask, self._calls, self._rows = mask, 0, torch.empty(0, 0)

    def __call__(self, module: nn.Module, inputs: Any, output: Any) -> None:
        if self._calls == (self.layer.call or 0):
            with _naming(self.layer.name):
                rows = to_rows(output, self._as_tokens, self.layer.reduce, self._mask)
            # The rows are copied, because a later in-place operation could overwrite them.
            self._rows = rows.to(self._storage if is_nvidia(rows.device) else "cpu", copy=True)
        self._calls += 1

    def finish_batch(self) -> Tensor:
        name, call = self.layer.name, self.layer.call
        if self._calls <= (call or 0):
            times = f"only {self._calls} time(s)" if self._calls else "not at all"
            raise ValueError(f"layer {name!r} is called {times} in a forward pass in eval mode")
        if call is None and self._calls > 1:
            raise ValueError(
                f"layer {name!r} is called {self._calls} times in a forward pass; choose one, from "
                f"'{name}#0' to '{name}#{self._calls - 1}'"
            )
        return self._rows


@dataclass(frozen=True)
class Collector:
    """Runs the model over batches, with a hook on each layer that gathers its rows."""

    model: nn.Module
    layers: list[Layer]
    forward: Callable[[nn.Module, Any], object]
    mask: str | Callable[[Any], Tensor] | None
    max_rows: int | None
    seed: int
    storage: str | None
    """Where rows that are made on an NVIDIA GPU are kept; None leaves them there."""
    prepare: Callable[[Any], Any] | None = None
    """Turns a loader's batch into the model's, in place of a copy to the model's device."""
    max_batches: int | None = None
    """How much is read of a loader that has no length."""

    def device(self) -> torch.device:
        tensors = itertools.chain(self.model.parameters(), self.model.buffers())
        return next(tensors, torch.empty(0)).device

    def new_samples(self) -> dict[str, RowSample]:
        return {part.name: RowSample(part.name, self.max_rows, self.seed) for part in self.layers}

    def collect(self, batches: Iterable[Any]) -> dict[str, RowSample]:
        """Each layer's sample of rows."""
        samples, count = self.new_samples(), 0
        with self.running({}) as run:
            for batch in batches:
                count += 1
                for name, rows in run(batch).items():
                    samples[name].add(rows)
        if not count:
            raise ValueError("the loader gave no batches")
        return samples

    @contextmanager
    def running(self, buffers: Mapping[str, Tensor]) -> Iterator[RunBatch]:
        """Puts the model in eval mode, where `buffers` stand in for its own of the same names."""
        axes, device = Axes(), self.device()
        layer_hooks = [_LayerHook(part, self.storage, axes) for part in self.layers]
        with evaluating(self.model, device), ExitStack() as hooks:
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

            def run(batch: Any) -> dict[str, Tensor]:
                batch = self.prepare(batch) if self.prepare else to_device(batch, device)
                mask = find_mask(batch, self.mask)
                for hook in layer_hooks:
                    hook.start_batch(mask)
                with following:
                    run_forward(self.forward, self.model, batch)
                return {hook.layer.name: hook.finish_batch() for hook in layer_hooks}

            yield run
