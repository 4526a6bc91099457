"""`GeometryMonitor`: the three measures, per layer and epoch."""

from __future__ import annotations

import numbers
import os
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import torch
from torch import Tensor, nn

from .._errors import OutOfMemory, TimeLimitExceeded
from .._functions import analyze
from .._options import RunOptions
from .._reference import Reference
from . import _history
from ._batches import call_model
from ._collector import Collector, Layer, unwrapped
from ._history import Entry
from ._isolation import seeded
from ._loaders import repeatable
from ._reduce import Reduce

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_DEFAULT_COMPONENTS = 16


class GeometryMonitor:
    """Measures the outputs of a model's layers, epoch by epoch, and leaves training as it was.

        monitor = GeometryMonitor(model, ["encoder", "head.0"])
        for epoch in range(epochs):
            ...
            monitor.measure(train_loader, test_loader)
        monitor.save("geometry.csv")

    Args:
        layers: names from `model.named_modules()`. For a module that a forward pass calls more than
            once, "name#0" is its first call, "name#1" its second, and so on.
        reduce: how an output with more than two axes becomes rows, for all layers or as a dict by
            layer. Three axes are (batch, tokens, features), and more are (batch, channels, ...).
            "mean" averages the tokens or positions; "cls" and "last" take the first and last real
            token; "tokens" makes a row of each; "flatten" makes one long row. A function gets the
            layer's whole output, and the mask if it has a parameter `mask`, and returns rows.
        mask: the batch's key for its padding mask, or a function of the batch. The mask is true at
            real tokens. The default is the key "attention_mask", if the batch has it.
        forward: a function of the model and a batch that runs the model. By default a dict's
            entries are passed by name, and of a tuple the first item.
        max_rows: measure a seeded sample of this many rows from each loader, rather than all.
        k: neighbours for the dimension.
        components: principal directions for the volume and for `projected_probability`. By default
            each layer keeps min(rank, 16) from its first measurement.
        std_error: of the log volume.
        seed: for the sample, for the loaders' random transforms and for the volume.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.

    Attributes:
        history: a dict for each layer and epoch.
    """

    def __init__(
        self,
        model: nn.Module,
        layers: str | Sequence[str],
        *,
        reduce: Reduce | Mapping[str, Reduce] = None,
        mask: str | Callable[[Any], Tensor] | None = None,
        forward: Callable[[nn.Module, Any], object] | None = None,
        max_rows: int | None = None,
        k: int = 20,
        components: int | None = None,
        std_error: float = 0.05,
        seed: int = 0,
        **run: Unpack[RunOptions],
    ) -> None:
        names = [layers] if isinstance(layers, str) else list(dict.fromkeys(layers))
        if not names:
            raise ValueError("layers is empty")
        reductions = reduce if isinstance(reduce, Mapping) else dict.fromkeys(names, reduce)
        if strangers := [name for name in reductions if name not in names]:
            raise ValueError(f"reduce names {strangers}, which are not among the layers {names}")
        _check_options(k, max_rows, components, std_error, seed, run)

        model, device = unwrapped(model), str(run.get("device", "auto"))
        self._collector = Collector(
            model,
            [Layer.find(model, name, reductions.get(name)) for name in names],
            forward or call_model,
            mask,
            max_rows,
            int(seed),
            storage=None if device in ("auto", "cuda") else device,
        )
        self._k, self._std_error, self._run = int(k), std_error, run
        self._components = dict.fromkeys(names, None if components is None else int(components))
        self._loaders: dict[str, tuple[object, Iterable[Any]]] = {}
        self.history: list[dict[str, Any]] = []

    def measure(
        self,
        train_loader: Iterable[Any],
        test_loader: Iterable[Any] | None = None,
        epoch: int | None = None,
    ) -> dict[str, float]:
        """Adds an entry for each layer to `history`, and returns them as {"layer/measure": value}.

        A loader is a `DataLoader`, shuffled or not, or any other iterable that gives the same
        batches each time. `epoch` is by default 0, and then one more than the last.
        """
        if epoch is None:
            epoch = self.history[-1]["epoch"] + 1 if self.history else 0
        train = self._collect("train", train_loader)
        test = {} if test_loader is None else self._collect("test", test_loader)
        entries = [self._entry(int(epoch), name, train[name], test.get(name)) for name in train]
        added = [asdict(entry) for entry in entries]
        self.history += added
        return _history.scalars(added)

    def collect(self, loader: Iterable[Any]) -> dict[str, Tensor]:
        """Each layer's rows, as `measure` sees them."""
        return dict(self._collect("other", loader))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole history as JSON Lines (.jsonl) or CSV (.csv)."""
        _history.save(self.history, Path(path))

    def plot(self) -> Figure:
        """Each measure against the epoch, with a line for each layer."""
        return _history.plot(self.history)

    def state_dict(self) -> dict[str, Any]:
        """The history and each layer's components, for a checkpoint."""
        return deepcopy({"history": self.history, "components": self._components})

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues from `state_dict`."""
        self.history = deepcopy(state["history"])
        self._components |= state["components"]

    def _collect(self, role: str, loader: Iterable[Any]) -> Mapping[str, Tensor]:
        collector = self._collector
        # The choice is kept, for a sampler of the caller's own may draw otherwise at a later epoch.
        if role not in self._loaders or self._loaders[role][0] is not loader:
            with seeded(collector.seed):
                self._loaders[role] = loader, repeatable(loader, collector.max_rows, collector.seed)
        with seeded(collector.seed):
            return collector.collect(self._loaders[role][1])

    def _entry(self, epoch: int, layer: str, train: Tensor, test: Tensor | None) -> Entry:
        start = time.perf_counter()
        test_rows = 0 if test is None else len(test)
        entry = Entry(
            epoch, layer, len(train), test_rows, train.shape[1], self._k, self._components[layer]
        )
        if all(rows is None or rows.isfinite().all() for rows in (train, test)):
            self._fill(entry, train, test)
        else:
            entry.status, entry.note = "diverged", "the outputs hold NaN or infinity"
        entry.seconds = time.perf_counter() - start
        return entry

    def _fill(self, entry: Entry, train: Tensor, test: Tensor | None) -> None:
        reference = None
        with _attempt(entry, "preparation"):
            reference = Reference(train, **self._run)
        if reference is None:
            return
        with _attempt(entry, "dimension"):
            dimension = reference.intrinsic_dimension(self._k)
            entry.dimension, entry.dimension_std_error = dimension.value, dimension.std_error
        components = entry.components or _MOST_DEFAULT_COMPONENTS
        with _attempt(entry, "volume"):
            seed = self._collector.seed
            volume = reference.hull_volume(components, std_error=self._std_error, seed=seed)
            if entry.components is None and volume.rank > 0:
                components = entry.components = self._components[entry.layer] = volume.rank
            entry.log_volume, entry.log_volume_std_error = volume.log_volume, volume.std_error
            entry.log_volume_normalized, entry.scale = volume.log_volume_normalized, volume.scale
            entry.rank, entry.explained_variance = volume.rank, volume.explained_variance
            entry.device = volume.device
            if not volume.converged:
                _mark_partial(entry, "the volume did not converge")
        if test is None:
            return
        with _attempt(entry, "membership"):
            full = projected = reference.hull_membership(test)
            if components < entry.width:
                projected = reference.hull_membership(test, components)
            entry.probability, entry.projected_probability = full.probability, projected.probability
            entry.undecided = max(full.undecided, projected.undecided)
            if entry.undecided:
                _mark_partial(entry, f"{entry.undecided} test rows are undecided")


def _check_options(
    k: int,
    max_rows: int | None,
    components: int | None,
    std_error: float,
    seed: int,
    run: RunOptions,
) -> None:
    """Has the library judge the options now, so that its later refusals are about the rows."""
    rows = torch.arange(max(k, 2) + 1.0 if isinstance(k, numbers.Integral) else 3.0) ** 2
    probe: RunOptions = {**run, "max_seconds": None, "progress": False}
    analyze(rows, k=k, components=components, std_error=std_error, seed=seed, **probe)
    Reference(rows, **run)
    if isinstance(components, str):
        raise ValueError("the monitor's components must be an integer, such as the layer's width")
    if max_rows is not None and not (isinstance(max_rows, numbers.Integral) and max_rows > k):
        raise ValueError(f"max_rows must be an integer above k = {k}, not {max_rows!r}")


@contextmanager
def _attempt(entry: Entry, step: str) -> Iterator[None]:
    """A step that fails on these rows, as on a layer that has collapsed, does not end the run."""
    try:
        yield
    except (ValueError, TimeLimitExceeded, OutOfMemory) as error:
        _mark_partial(entry, f"{step} failed: {error}")


def _mark_partial(entry: Entry, reason: str) -> None:
    entry.status = "partial"
    entry.note = f"{entry.note}; {reason}" if entry.note else reason
    warnings.warn(f"layer {entry.layer!r}, epoch {entry.epoch}: {reason}", stacklevel=2)
