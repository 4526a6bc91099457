"""Dividing a monitor's rows among ranks, so that in the order of the ranks they are the rows that
one process would collect.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import DataLoader, DistributedSampler, IterableDataset

from ._collector import Collector
from ._isolation import seeded
from ._loaders import Peers, RowSample, repeatable
from ._rank_group import RankGroup, digest

_COMPARED_ITEMS = 64


class _SameData(Peers):
    """The ranks whose loaders read the same data as this rank's."""

    def __init__(self, ranks: RankGroup, identity: object) -> None:
        identities = ranks.all_gather(digest(identity))
        self._ranks = ranks
        self._peers = [r for r, other in enumerate(identities) if other == identities[ranks.rank]]

    def pool(self, drawn: list[Any]) -> list[list[Any]]:
        digests = self._ranks.all_gather(digest(drawn))
        # The lists can be long, so they are sent only if they differ, and each by one rank.
        distinct = list({digests[rank]: rank for rank in self._peers}.values())
        needed = len(distinct) > 1 and self._ranks.rank in distinct
        lists = self._ranks.all_gather(drawn if needed else [])
        return [lists[rank] for rank in distinct] if len(distinct) > 1 else [drawn]

    def own(self, items: Sequence[Any], batch: int = 1) -> Sequence[Any]:
        place, batches = self._peers.index(self._ranks.rank), -(-len(items) // batch)
        first, end = (batches * at // len(self._peers) * batch for at in (place, place + 1))
        return items[first:end]


def _sample_of(dataset: Any) -> object:
    """The length, the first and last items, and a seeded sample of the others."""
    length = len(dataset)
    places = np.random.default_rng(0).choice(length, min(length, _COMPARED_ITEMS), replace=False)
    return length, [digest(dataset[at]) for at in [0, length - 1, *places.tolist()] if length]


def _is_indexed(loader: Iterable[Any]) -> bool:
    return isinstance(loader, DataLoader) and not isinstance(loader.dataset, IterableDataset)


def _identity(loader: Any, ranks: RankGroup) -> object:
    """A value equal on ranks whose loaders read the same data, whichever items they draw."""
    if isinstance(loader, list | tuple):
        return [digest(batch) for batch in loader]
    if not _is_indexed(loader):
        return list(itertools.islice(repeatable(loader, None, 0), 1))
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    if isinstance(sampler, DistributedSampler) and sampler.num_replicas == ranks.size:
        return len(loader.dataset)
    try:
        return _sample_of(loader.dataset)
    except (KeyError, TypeError):  # The dataset is not indexed by integers.
        return list(itertools.islice(repeatable(loader, None, 0), 1))


class Division:
    """This rank's share of one loader. The constructor and `collect` are collectives."""

    def __init__(self, loader: Iterable[Any], collector: Collector, ranks: RankGroup) -> None:
        self._collector = collector
        with seeded(collector.seed):
            peers = _SameData(ranks, _identity(loader, ranks))
        with seeded(collector.seed):
            batches = repeatable(loader, collector.max_rows, collector.seed, peers)
        if isinstance(batches, list | tuple):
            batches = peers.own(batches)
        elif not _is_indexed(loader):
            # A stream cannot be entered in the middle, so one of the ranks that have it reads all.
            batches = batches if peers.own([batches]) else []
        self._batches = batches
        self._rows_before: dict[str, int] = {}

    def collect(self, ranks: RankGroup) -> dict[str, torch.Tensor]:
        """Each layer's rows on this rank."""
        limit = self._collector.max_rows
        buffers = _buffers_of_rank_0(self._collector.model, ranks)
        samples = self._sample(ranks, buffers)
        counts = ranks.all_gather({name: sample.seen for name, sample in samples.items()})
        totals = {name: sum(count[name] for count in counts) for name in samples}
        if not any(totals.values()):
            raise ValueError("the loader gave no batches")
        if limit is None or max(totals.values()) <= limit:
            return {name: sample.rows() for name, sample in samples.items()}

        # A row's sampling key depends on its position among all the ranks' rows. That is known only
        # now, so the rows are collected again if the positions differ from those that were assumed.
        before = {name: sum(count[name] for count in counts[: ranks.rank]) for name in samples}
        if any(before[name] != self._rows_before.get(name, 0) for name in before):
            self._rows_before = before
            samples = self._sample(ranks, buffers)
        rows = {}
        for name, sample in samples.items():
            keys = np.sort(np.concatenate(ranks.all_gather(sample.keys())))
            rows[name] = sample.rows(keys[limit] if len(keys) > limit else 1)
        return rows

    def _sample(
        self, ranks: RankGroup, buffers: Mapping[str, torch.Tensor]
    ) -> Mapping[str, RowSample]:
        # With one seed, every rank's random transforms would be the same.
        with seeded((self._collector.seed + ranks.rank) % 2**64):
            return self._collector.sample(self._batches, self._rows_before, buffers)


def _buffers_of_rank_0(model: torch.nn.Module, ranks: RankGroup) -> dict[str, torch.Tensor]:
    """Rank 0's buffers where another rank's differ, as BatchNorm's do after a training step."""
    buffers = dict(model.named_buffers(remove_duplicate=False))
    digests = ranks.all_gather({name: digest(buffer) for name, buffer in buffers.items()})
    differing = [name for name in buffers if len({own.get(name) for own in digests}) > 1]
    return ranks.broadcast({name: buffers[name] for name in differing})
