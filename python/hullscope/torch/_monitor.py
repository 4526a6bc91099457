"""`GeometryMonitor`: the three measures, per layer and epoch."""

from __future__ import annotations

import numbers
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from copy import deepcopy
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from .._functions import analyze, intrinsic_dimension
from .._options import Pooling, RunOptions
from .._reference import Reference
from .._transport import own_gpu
from . import _history
from ._batches import call_model
from ._collector import Collector, Layer, unwrapping
from ._division import Division
from ._generators import OwnGenerators
from ._isolation import seeded
from ._loaders import repeatable
from ._measures import Measures
from ._rank_group import RankGroup
from ._reduce import Reduce
from ._rendezvous import Rendezvous

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        pooling: the dimension's; by default "harmonic". A monitor that resumes goes on with the
            pooling of its history, so that its epochs can be compared.
        components: principal directions for the volume and for `projected_probability`. By default
            each layer keeps min(rank, 16) from its first measurement.
        std_error: of the log volume.
        seed: for the sample, for the loaders' random transforms and for the volume.
        distributed: whether the ranks of a job divide the work. By default they do if `model` is a
            `DistributedDataParallel` and all call `measure` within seconds of each other. True
            waits for them all, with any model; False measures on this rank alone.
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
        pooling: Pooling | None = None,
        components: int | None = None,
        std_error: float = 0.05,
        seed: int = 0,
        distributed: bool | None = None,
        **run: Unpack[RunOptions],
    ) -> None:
        names = [layers] if isinstance(layers, str) else list(dict.fromkeys(layers))
        if not names:
            raise ValueError("layers is empty")
        reductions = reduce if isinstance(reduce, Mapping) else dict.fromkeys(names, reduce)
        if unknown := [name for name in reductions if name not in names]:
            raise ValueError(f"reduce names {unknown}, which are not among the layers {names}")
        levels, device = unwrapping(model), str(run.get("device", "auto"))
        groups = [m.process_group for m in levels if isinstance(m, DistributedDataParallel)]
        self._group = groups[0] if groups else None
        if distributed is None and not (groups and groups[0].size() > 1):
            distributed = False
        if distributed:
            RankGroup(self._group)  # This raises now if there is no process group.
        if distributed is not False and device == "cuda":
            run["device"] = f"cuda:{own_gpu()}"
        _check_options(k, pooling, max_rows, components, std_error, seed, run)

        self._collector = Collector(
            levels[-1],
            [Layer.find(model, name, reductions.get(name)) for name in names],
            forward or call_model,
            mask,
            max_rows,
            int(seed),
            storage=None if device in ("auto", "cuda") else device,
        )
        self._measures = Measures(int(k), std_error, int(seed), run)
        self._pooling = pooling
        self._components: dict[str, int | None] = dict.fromkeys(
            names, None if components is None else int(components)
        )
        self._loaders: dict[str, tuple[object, Iterable[Any]]] = {}
        self._generators: dict[str, OwnGenerators] = {}
        self._divisions: dict[str, tuple[object, Division]] = {}
        self._distributed = distributed
        # Ranks may measure together only if their monitors agree in all of this.
        self._purpose = repr((names, max_rows, k, pooling, components, std_error, seed))
        self._rendezvous = Rendezvous(groups[0], self._purpose) if distributed is None else None
        self._writes = True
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
        pooling = self._next_pooling()
        loaders = {"train": train_loader} | ({} if test_loader is None else {"test": test_loader})
        together = self._rendezvous.all_arrive() if self._rendezvous else self._distributed
        ranks = RankGroup(self._group) if together else None
        self._writes = ranks is None or ranks.rank == 0
        if ranks:
            with ranks.failing_together():
                # A checkpoint is often loaded on rank 0 alone, so its state is the one that counts.
                epoch, pooling, self._components = ranks.broadcast(
                    (epoch, pooling, self._components)
                )
                rows = self._collect_shares(loaders, ranks)
        else:
            rows = {role: self._collect(role, loader) for role, loader in loaders.items()}
        added = []
        for name, train in rows["train"].items():
            test = rows.get("test", {}).get(name)
            entry = self._measures.entry(
                int(epoch), name, self._components[name], pooling, train, test, ranks
            )
            self._components[name] = entry.components
            added.append(asdict(entry))
        self.history += added
        return _history.scalars(added)

    def collect(self, loader: Iterable[Any]) -> dict[str, Tensor]:
        """Each layer's rows, as `measure` sees them in one process."""
        return dict(self._collect("other", loader))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole history as JSON Lines (.jsonl) or CSV (.csv).

        After the ranks of a job have measured together, only rank 0 writes.
        """
        if self._writes:
            _history.save(self.history, Path(path))

    def plot(self) -> Figure:
        """Each measure against the epoch, with a line for each layer."""
        return _history.plot(self.history)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A checkpoint may hold the whole monitor, and one of version 0.3 lacks these attributes.
        vars(self).update({"_pooling": None, "_generators": {}, "_rendezvous": None} | state)

    def state_dict(self) -> dict[str, Any]:
        """The history and each layer's components, for a checkpoint."""
        return deepcopy({"history": self.history, "components": self._components})

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues from `state_dict`."""
        self.history = deepcopy(state["history"])
        self._components |= state["components"]

    def _next_pooling(self) -> Pooling:
        """The history's pooling if there is one, because a change would put a step in the curve."""
        if not self.history:
            return self._pooling or "harmonic"
        pooling = _history.pooling_of(self.history[-1])
        if self._pooling not in (None, pooling):
            warnings.warn(
                f"the history has {pooling} pooling, so the monitor goes on with that rather than "
                f"{self._pooling}",
                stacklevel=3,
            )
        return pooling

    def _collector_for(self, role: str, loader: Iterable[Any]) -> Collector:
        """A training framework overrides this, to run batches as its own loop does."""
        return self._collector

    def _replaying(self, role: str, loader: Iterable[Any]) -> AbstractContextManager[None]:
        """A context in which the loader's own random generators repeat their first draws."""
        if role not in self._generators or self._generators[role].loader is not loader:
            self._generators[role] = OwnGenerators(loader)
        return self._generators[role].replaying()

    def _collect(self, role: str, loader: Iterable[Any]) -> Mapping[str, Tensor]:
        collector = self._collector_for(role, loader)
        # The chosen items are cached, because a custom sampler may draw others at a later epoch.
        if role not in self._loaders or self._loaders[role][0] is not loader:
            with seeded(collector.seed), self._replaying(role, loader):
                self._loaders[role] = loader, repeatable(loader, collector.max_rows, collector.seed)
        with seeded(collector.seed), self._replaying(role, loader):
            return collector.collect(self._loaders[role][1])

    def _collect_shares(
        self, loaders: Mapping[str, Iterable[Any]], ranks: RankGroup
    ) -> dict[str, Mapping[str, Tensor]]:
        """This rank's rows, by the loader's role and then by layer. It is a collective."""
        if len(set(ranks.all_gather((self._purpose, *loaders)))) > 1:
            raise ValueError("the ranks differ in layers or options, or in having a test loader")
        rows: dict[str, Mapping[str, Tensor]] = {}
        for role, loader in loaders.items():
            if any(ranks.all_gather(self._divisions.get(role, [None])[0] is not loader)):
                with self._replaying(role, loader):
                    collector = self._collector_for(role, loader)
                    self._divisions[role] = loader, Division(loader, collector, ranks)
            with self._replaying(role, loader):
                rows[role] = self._divisions[role][1].collect(ranks)
        return rows


def _check_options(
    k: int,
    pooling: Pooling | None,
    max_rows: int | None,
    components: int | None,
    std_error: float,
    seed: int,
    run: RunOptions,
) -> None:
    """Raises on a bad option before training starts, by running the measures on a few rows.

    A later `ValueError` can then only be about a layer's rows, and is recorded rather than raised.
    """
    rows = torch.arange(max(k, 2) + 1.0 if isinstance(k, numbers.Integral) else 3.0) ** 2
    probe: RunOptions = {**run, "max_seconds": None, "progress": False}
    analyze(rows, k=k, components=components, std_error=std_error, seed=seed, **probe)
    if pooling is not None:
        intrinsic_dimension(rows, k, pooling=pooling, **probe)
    Reference(rows, **run)
    if isinstance(components, str):
        raise ValueError("the monitor's components must be an integer, such as the layer's width")
    if max_rows is not None and not (isinstance(max_rows, numbers.Integral) and max_rows > k):
        raise ValueError(f"max_rows must be an integer above k = {k}, not {max_rows!r}")
