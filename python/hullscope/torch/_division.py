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
from ._team import Team, digest

_COMPARED_ITEMS = 64


class _SameData(Peers):
    """The ranks whose loaders read the same data as this rank's."""

    def __init__(self, team: Team, identity: object) -> None:
        identities = team.gather(digest(identity))
        self._team = team
        self._ranks = [r for r, other in enumerate(identities) if other == identities[team.rank]]

    def pool(self, drawn: list[Any]) -> list[list[Any]]:
        digests = self._team.gather(digest(drawn))
        # A long list travels only if a peer lacks it.
        distinct = list({digests[rank]: rank for rank in self._ranks}.values())
        needed = len(distinct) > 1 and self._team.rank in distinct
        lists = self._team.gather(drawn if needed else [])
        return [lists[rank] for rank in distinct] if len(distinct) > 1 else [drawn]

    def own(self, items: Sequence[Any], batch: int = 1) -> Sequence[Any]:
        place, batches = self._ranks.index(self._team.rank), -(-len(items) // batch)
        first, end = (batches * at // len(self._ranks) * batch for at in (place, place + 1))
        return items[first:end]


def _sample_of(dataset: Any) -> object:
    """The length, the first and last items, and a seeded sample of the others."""
    length = len(dataset)
    places = np.random.default_rng(0).choice(length, min(length, _COMPARED_ITEMS), replace=False)
    return length, [digest(dataset[at]) for at in [0, length - 1, *places.tolist()] if length]


def _is_indexed(loader: Iterable[Any]) -> bool:
    return isinstance(loader, DataLoader) and not isinstance(loader.dataset, IterableDataset)


def _identity(loader: Any, team: Team) -> object:
    """What tells whether two ranks' loaders read the same data, whichever items they draw."""
    if isinstance(loader, list | tuple):
        return [digest(batch) for batch in loader]
    if not _is_indexed(loader):
        return list(itertools.islice(repeatable(loader, None, 0), 1))
    sampler = getattr(loader.batch_sampler, "sampler", loader.sampler)
    if isinstance(sampler, DistributedSampler) and sampler.num_replicas == team.size:
        return len(loader.dataset)
    try:
        return _sample_of(loader.dataset)
    except (KeyError, TypeError):  # Its items are not numbered.
        return list(itertools.islice(repeatable(loader, None, 0), 1))


class Division:
    """This rank's share of one loader. Every rank of the team makes and uses its own at once."""

    def __init__(self, loader: Iterable[Any], collector: Collector, team: Team) -> None:
        self._collector = collector
        with seeded(collector.seed):
            peers = _SameData(team, _identity(loader, team))
        with seeded(collector.seed):
            batches = repeatable(loader, collector.max_rows, collector.seed, peers)
        if isinstance(batches, list | tuple):
            batches = peers.own(batches)
        elif not _is_indexed(loader):
            # A stream has no middle to start from, so one of its readers takes it all.
            batches = batches if peers.own([batches]) else []
        self._batches = batches
        self._rows_before: dict[str, int] = {}

    def collect(self, team: Team) -> dict[str, torch.Tensor]:
        """Each layer's rows on this rank."""
        limit = self._collector.max_rows
        buffers = _buffers_of_first(self._collector.model, team)
        samples = self._sample(team, buffers)
        counts = team.gather({name: sample.seen for name, sample in samples.items()})
        totals = {name: sum(count[name] for count in counts) for name in samples}
        if not any(totals.values()):
            raise ValueError("the loader gave no batches")
        if limit is None or max(totals.values()) <= limit:
            return {name: sample.rows() for name, sample in samples.items()}

        # A row's key depends on its position among all the ranks' rows, which is known only now.
        before = {name: sum(count[name] for count in counts[: team.rank]) for name in samples}
        if any(before[name] != self._rows_before.get(name, 0) for name in before):
            self._rows_before = before
            samples = self._sample(team, buffers)
        rows = {}
        for name, sample in samples.items():
            keys = np.sort(np.concatenate(team.gather(sample.keys())))
            rows[name] = sample.rows(keys[limit] if len(keys) > limit else 1)
        return rows

    def _sample(self, team: Team, buffers: Mapping[str, torch.Tensor]) -> Mapping[str, RowSample]:
        # With one seed, every rank's random transforms would be the same.
        with seeded((self._collector.seed + team.rank) % 2**64):
            return self._collector.sample(self._batches, self._rows_before, buffers)


def _buffers_of_first(model: torch.nn.Module, team: Team) -> dict[str, torch.Tensor]:
    """Rank 0's buffers where another rank's differ, as BatchNorm's do after a training step."""
    buffers = dict(model.named_buffers(remove_duplicate=False))
    digests = team.gather({name: digest(buffer) for name, buffer in buffers.items()})
    differing = [name for name in buffers if len({own.get(name) for own in digests}) > 1]
    return team.of_first({name: buffers[name] for name in differing})
