"""`GeometryMonitor`: the measures of a model's layers, as it trains."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from .._errors import warn
from .._options import DimensionMethod, Metric, Pooling, RunOptions
from .._transport import own_gpu, own_threads
from . import _history
from ._batches import call_model
from ._checks import check_limits, check_measures
from ._collector import Collector, is_nvidia
from ._history import Entry
from ._layers import find_layers, unwrapping
from ._measures import ALL_MEASURES, Measure, Measures, choose_measures, mark_partial
from ._memory import is_out_of_memory
from ._rank_group import RankGroup
from ._reduce import Reduce
from ._rows import LoaderRows
from ._sample import RowSample
from ._sharding import check_sharding, units_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class GeometryMonitor:
    """Measures the outputs of a model's layers, epoch by epoch, and leaves training as it was.

        monitor = GeometryMonitor(model, ["encoder", "blocks.*"])
        for epoch in range(epochs):
            ...
            monitor.measure(train_loader, test_loader)
        monitor.save("geometry.csv")

    Args:
        layers: names from `model.named_modules()`. One with wildcards stands for the outermost
            modules that match it. For a module that a forward pass calls more than once, "name#0"
            is its first call, "name#1" its second, and so on.
        measures: any of "dimension", "spectrum", "membership", "distance" and "volume"; by default
            all. Membership and the distance need a test loader, and are left out without one.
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
        max_batches: read only this many batches of a stream that has no length.
        k, method, pooling, metric: the dimension's, as in `intrinsic_dimension`. A monitor that
            resumes goes on with the pooling of its history, so that its epochs can be compared.
        components: principal directions for the volume and for `projected_probability`. By default
            each layer keeps min(rank, 16) from its first measurement.
        std_error: of the log volume.
        seed: for the samples, for the loaders' random transforms and for the volume.
        distributed: True divides the work among the ranks of a job, which must all call `measure`.
            A sharded model needs it. Otherwise a rank measures alone. Only rank 0 saves, unless
            this is False, which gives each rank a history of its own.
        run: any of `device`, `threads`, `memory_limit`, `max_seconds` and `progress`.

    Attributes:
        history: a dict for each layer and measurement.
    """

    def __init__(
        self,
        model: nn.Module,
        layers: str | Sequence[str],
        *,
        measures: Measure | Iterable[Measure] = ALL_MEASURES,
        reduce: Reduce | Mapping[str, Reduce] = None,
        mask: str | Callable[[Any], Tensor] | None = None,
        forward: Callable[[nn.Module, Any], object] | None = None,
        max_rows: int | None = None,
        max_batches: int | None = None,
        k: int | None = None,
        method: DimensionMethod = "mle",
        pooling: Pooling | None = None,
        metric: Metric = "euclidean",
        components: int | None = None,
        std_error: float = 0.05,
        seed: int = 0,
        distributed: bool | None = None,
        **run: Unpack[RunOptions],
    ) -> None:
        found = find_layers(model, layers, reduce)
        levels, device = unwrapping(model), str(run.get("device", "auto"))
        groups = [m.process_group for m in levels if isinstance(m, DistributedDataParallel)]
        self._group, self._distributed = groups[0] if groups else None, distributed
        self._writes = True
        self._note_rank()
        check_sharding(model, bool(distributed))
        if (self._ranks() or groups) and device == "cuda":
            run["device"] = f"cuda:{own_gpu()}"

        chosen = choose_measures(measures)
        self._measures = Measures(k, std_error, seed, run, chosen, method, metric)
        self._k, self._default_pooling = check_measures(self._measures, pooling, components)
        check_limits(max_rows, max_batches, self._k if "dimension" in chosen else None)

        storage = None if device in ("auto", "cuda") else device
        self._collector = Collector(
            levels[-1],
            found,
            forward or call_model,
            mask,
            max_rows,
            int(seed),
            storage,
            max_batches=max_batches,
        )
        self._pooling = pooling
        self._components: dict[str, int | None] = dict.fromkeys(
            [layer.name for layer in found], None if components is None else int(components)
        )
        self._rows: dict[str, LoaderRows] = {}
        # Ranks may measure together only if their monitors agree in all of this.
        options = chosen, max_rows, max_batches, k, method, pooling, metric, std_error, seed
        self._purpose = repr((self._components, options))
        self.history: list[dict[str, Any]] = []

    def measure(
        self,
        train_loader: Iterable[Any],
        test_loader: Iterable[Any] | None = None,
        epoch: int | None = None,
        *,
        step: int | None = None,
    ) -> dict[str, float]:
        """Adds an entry for each layer to `history`, and returns them as {"layer/measure": value}.

        A loader is a `DataLoader`, shuffled or not, or any other iterable that gives the same
        batches each time. `epoch` is by default 0, and then one more than the last. `step` is only
        recorded.
        """
        if epoch is None:
            epoch = self.history[-1]["epoch"] + 1 if self.history else 0
        pooling, ranks = self._next_pooling(), self._ranks()
        self._note_rank()
        if ranks:
            # A checkpoint is often loaded on rank 0 alone, so its state is the one that counts.
            epoch, pooling, self._components = ranks.broadcast((epoch, pooling, self._components))
        shared: dict[str, Any] = {
            "pooling": pooling,
            "step": None if step is None else int(step),
            "method": self._measures.method,
            "metric": self._measures.metric,
        }
        entries = [
            Entry(int(epoch), part.name, 0, 0, 0, self._k, self._components[part.name], **shared)
            for part in self._collector.layers
        ]
        try:
            with _failing_together(ranks):
                samples = self._samples(train_loader, test_loader, ranks)
                entries = self._measured(entries, samples, ranks)
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            for entry in entries:
                mark_partial(entry, f"collecting the rows failed: {str(error) or 'out of memory'}")
            # Each rank saw the failure in its own words.
            entries = ranks.broadcast(entries) if ranks else entries

        added = [asdict(entry) for entry in entries]
        self.history += added
        self._components |= {entry.layer: entry.components for entry in entries}
        for entry in entries:
            if entry.status == "partial":
                warn(f"layer {entry.layer!r}, epoch {entry.epoch}: {entry.note}")
        return _history.scalars(added, self._measures.possible(test_loader is not None))

    def check(self, train_loader: Iterable[Any], test_loader: Iterable[Any] | None = None) -> None:
        """Runs the first batches, and raises now what `measure` would raise after an epoch."""
        ranks = self._ranks()
        try:
            with _failing_together(ranks):
                self._samples(train_loader, test_loader, ranks, batches=2)
        except Exception as error:
            if not is_out_of_memory(error):
                raise

    def collect(self, loader: Iterable[Any]) -> dict[str, Tensor]:
        """Each layer's rows, as `measure` sees them. For a sharded model every rank calls it."""
        ranks = self._ranks() if units_of(self._collector.model) else None
        with _failing_together(ranks):
            samples = self._collect("other", loader, ranks)
            if not ranks:
                return {name: sample.rows() for name, sample in samples.items()}
            return {
                name: [sample.gather(ranks, target) for target in range(ranks.size)][ranks.rank]
                for name, sample in samples.items()
            }

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole history as JSON Lines (.jsonl) or CSV (.csv). In a job, rank 0 does."""
        self._note_rank()
        if self._writes:
            _history.save(self.history, Path(path))

    def plot(self) -> Figure:
        """Each measure against the step or the epoch, with a line for each layer."""
        return _history.plot(self.history)

    def __setstate__(self, state: dict[str, Any]) -> None:
        # A checkpoint may hold the whole monitor, and one of version 0.3 lacks these attributes.
        missing = {"_pooling": None, "_default_pooling": "harmonic", "_k": state["_measures"].k}
        vars(self).update(missing | {"_rows": {}} | state)

    def state_dict(self) -> dict[str, Any]:
        """The history and each layer's components, for a checkpoint."""
        return deepcopy({"history": self.history, "components": self._components})

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Continues from `state_dict`."""
        self.history = deepcopy(state["history"])
        self._components |= state["components"]

    def _ranks(self) -> RankGroup | None:
        """The ranks that divide the work. It raises if they should, but there is no job."""
        return RankGroup(self._group) if self._distributed else None

    def _note_rank(self) -> None:
        """The rank is remembered, because `save` may come after the job's group has been closed."""
        if self._distributed is not False and dist.is_available() and dist.is_initialized():
            self._writes = dist.get_rank(self._group) == 0

    def _next_pooling(self) -> Pooling:
        """The history's pooling if there is one, because a change would put a step in the curve."""
        if not self.history or self.history[-1].get("method", "mle") != self._measures.method:
            return self._default_pooling
        pooling = _history.pooling_of(self.history[-1])
        if self._pooling not in (None, pooling):
            warn(
                f"the history has {pooling} pooling, so the monitor goes on with that rather than "
                f"{self._pooling}"
            )
        return pooling

    def _collector_for(self, role: str, loader: Iterable[Any]) -> Collector:
        """A training framework overrides this, to run batches as its own loop does."""
        return self._collector

    def _collect(
        self, role: str, loader: Iterable[Any], ranks: RankGroup | None, batches: int | None = None
    ) -> dict[str, RowSample]:
        # The model may have been sharded since the monitor was made.
        check_sharding(self._collector.model, ranks is not None)
        if role not in self._rows or self._rows[role].loader is not loader:
            self._rows[role] = LoaderRows(loader)
        return self._rows[role].collect(self._collector_for(role, loader), ranks, batches)

    def _samples(
        self,
        train: Iterable[Any],
        test: Iterable[Any] | None,
        ranks: RankGroup | None,
        batches: int | None = None,
    ) -> list[dict[str, RowSample]]:
        """The layers' samples of the training rows, and of any test rows that a measure needs."""
        if ranks and len(set(ranks.all_gather((self._purpose, test is None)))) > 1:
            raise ValueError("the ranks differ in layers or options, or in having a test loader")
        possible = self._measures.possible(test is not None)
        if not possible:
            raise ValueError(f"the measures {self._measures.chosen} need a test loader")
        samples = [self._collect("train", train, ranks, batches)]
        if test is not None and possible != self._measures.possible(False):
            samples.append(self._collect("test", test, ranks, batches))
        return samples

    def _measured(
        self, blanks: list[Entry], samples: list[dict[str, RowSample]], ranks: RankGroup | None
    ) -> list[Entry]:
        """Ranks take a layer each and measure it whole, so that the entry is one process's."""
        if not ranks:
            return [
                self._entry(self._measures, blank, [own.pop(blank.layer).rows() for own in samples])
                for blank in blanks
            ]
        measures = self._measures
        if measures.run.get("threads") is None:
            measures = replace(
                measures, run={**measures.run, "threads": own_threads(min(len(blanks), ranks.size))}
            )
        entries: list[Entry] = []
        for first in range(0, len(blanks), ranks.size):
            turn = blanks[first : first + ranks.size]
            rows = [
                [own.pop(blank.layer).gather(ranks, target) for own in samples]
                for target, blank in enumerate(turn)
            ]
            # A rank that failed to gather says so here, before the others start to measure.
            ranks.all_gather(None)
            entry = None
            with ranks.keeping_alive():
                if ranks.rank < len(turn):
                    entry = self._entry(measures, turn[ranks.rank], rows[ranks.rank])
            entries += filter(None, ranks.all_gather(entry))
        return entries

    def _entry(self, measures: Measures, blank: Entry, rows: list[Tensor]) -> Entry:
        # For rows on the host the library takes the current GPU, which should be the model's.
        device = self._collector.device()
        with torch.cuda.device(device) if is_nvidia(device) else nullcontext():
            return measures.entry(blank, rows[0], rows[1] if len(rows) > 1 else None)


def _failing_together(ranks: RankGroup | None) -> AbstractContextManager[None]:
    return ranks.failing_together() if ranks else nullcontext()
