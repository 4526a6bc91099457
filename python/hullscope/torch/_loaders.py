"""The same batches at every epoch, without advancing the caller's loader."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from torch.utils.data import (
    BatchSampler,
    DataLoader,
    DistributedSampler,
    IterableDataset,
    RandomSampler,
    WeightedRandomSampler,
)


class Peers:
    """The processes that divide one dataset among them. This base class is a process on its own."""

    def pool(self, drawn: list[Any]) -> list[list[Any]]:
        """The distinct lists that the processes' samplers have drawn."""
        return [drawn]

    def own(self, items: Sequence[Any], batch: int = 1) -> Sequence[Any]:
        """This process's share of the items: consecutive ones, in whole batches."""
        return items


def repeatable(
    loader: Iterable[Any], max_rows: int | None, seed: int, peers: Peers | None = None
) -> Iterable[Any]:
    """Batches of the items of `loader`, in an order that `seed` fixes for every pass.

    Call it, and iterate, with the global generators seeded: a sampler or a transform may use them.
    """
    if isinstance(loader, Iterator):
        raise ValueError("an iterator can be read only once: pass the loader, or a list of batches")
    if isinstance(loader, torch.Tensor) or not hasattr(loader, "__iter__"):
        raise ValueError(f"expected a DataLoader or a list of batches, not {type(loader).__name__}")
    if not isinstance(loader, DataLoader):
        return loader

    peers = peers or Peers()
    order: dict[str, Any]
    if isinstance(loader.dataset, IterableDataset):
        order = {"batch_size": loader.batch_size}
    elif loader.batch_sampler is None:  # Each item is a batch.
        indices = _distinct(peers.pool(_indices(loader.sampler, loader, seed)))
        order = {"batch_size": None, "sampler": peers.own(indices)}
    elif type(loader.batch_sampler) is BatchSampler:
        batches = loader.batch_sampler
        indices = _distinct(peers.pool(_indices(batches.sampler, loader, seed)))
        own = peers.own(_sample(indices, max_rows, seed), batches.batch_size)
        order = {"batch_size": batches.batch_size, "sampler": own}
    else:
        # A custom batch sampler may size its batches to fit in memory, so items are dropped from
        # them but never moved between them.
        groups = _unpadded(peers.pool(_one_pass(loader.batch_sampler, loader, seed)))
        chosen = set(_sample([index for group in groups for index in group], max_rows, seed))
        thinned = ([index for index in group if index in chosen] for group in groups)
        order = {"batch_sampler": peers.own([group for group in thinned if group])}
    # The new loader has no generator, so it seeds its workers from the global one, which is seeded.
    return DataLoader(
        loader.dataset,
        collate_fn=loader.collate_fn,
        num_workers=loader.num_workers,
        worker_init_fn=loader.worker_init_fn,
        multiprocessing_context=loader.multiprocessing_context,
        pin_memory=loader.pin_memory,
        timeout=loader.timeout,
        **order,
    )


def _indices(sampler: Any, loader: DataLoader[Any], seed: int) -> list[Any]:
    """What the sampler draws from, if that is known, or else what it draws in one pass."""
    if isinstance(sampler, RandomSampler):
        return list(range(len(sampler.data_source)))
    if type(sampler) is DistributedSampler:
        return list(range(len(loader.dataset)))  # type: ignore[arg-type]
    if isinstance(sampler, WeightedRandomSampler):
        return sampler.weights.nonzero().flatten().tolist()
    drawn = _one_pass(sampler, loader, seed)
    if all(np.ndim(index) == 0 for index in drawn):
        return sorted({_plain(index) for index in drawn})
    return drawn


def _plain(index: Any) -> Any:
    return index.item() if hasattr(index, "item") else index


def _distinct(draws: list[list[Any]]) -> list[Any]:
    """Merges the ranks' indices, without the repeats that samplers add to even out the ranks."""
    if len(draws) == 1:
        return draws[0]
    drawn = [index for draw in draws for index in draw]
    return sorted(set(drawn)) if all(np.ndim(index) == 0 for index in drawn) else drawn


def _unpadded(draws: list[list[Any]]) -> list[Any]:
    """Merges the ranks' lists of batches, and keeps each index only in its first batch."""
    if len(draws) == 1:
        return draws[0]
    groups = [group for draw in draws for group in draw]
    first_batch: dict[Any, int] = {}
    return [
        [
            index
            for index in dict.fromkeys(map(_plain, group))
            if first_batch.setdefault(index, at) == at
        ]
        for at, group in enumerate(groups)
    ]


def _one_pass(sampler: Any, loader: DataLoader[Any], seed: int) -> list[Any]:
    """What a copy of the sampler draws. Iterating the sampler itself could advance its state."""
    substitutes: dict[int, Any] = {id(loader.dataset): loader.dataset}
    for part in (sampler, getattr(sampler, "sampler", None)):
        if isinstance(generator := getattr(part, "generator", None), torch.Generator):
            substitutes[id(generator)] = torch.Generator().manual_seed(seed)
    return list(copy.deepcopy(sampler, substitutes))


def _sample(indices: list[Any], count: int | None, seed: int) -> list[Any]:
    if count is None or count >= len(indices):
        return indices
    places = np.random.default_rng(seed).choice(len(indices), count, replace=False)
    return [indices[place] for place in np.sort(places)]


class RowSample:
    """Keeps all rows, or a uniform sample that depends only on the seed and their positions.

    Each position has a random key, and the sample is the rows with the smallest keys, so samples
    from several ranks can be merged. The first row that is added has the position `start`.
    """

    def __init__(self, max_rows: int | None, seed: int, start: int = 0) -> None:
        self._max_rows = max_rows
        self._random = np.random.Generator(np.random.PCG64(seed).advance(start))
        self._parts: list[torch.Tensor] = []
        self._keys: list[Any] = []
        self._count = 0
        self.seen = 0

    def add(self, rows: torch.Tensor) -> None:
        if self._parts and rows.shape[1] != self._parts[0].shape[1]:
            raise ValueError(
                f"its rows have {self._parts[0].shape[1]} columns in one batch and "
                f"{rows.shape[1]} in another; choose a `reduce` that does not depend on the length"
            )
        self._parts.append(rows)
        self._keys.append(self._random.random(len(rows)))
        self._count += len(rows)
        self.seen += len(rows)
        if self._max_rows is not None and self._count > 2 * self._max_rows:
            self._thin()

    def keys(self) -> Any:
        """The key of each row that is kept, a number in [0, 1)."""
        return self._thin()[1]

    def rows(self, below: float = 1) -> torch.Tensor:
        """The rows that are kept and have keys under `below`, in the order in which they came."""
        rows, keys = self._thin()
        return rows if below == 1 else rows[torch.from_numpy(keys < below).to(rows.device)]

    def _thin(self) -> tuple[torch.Tensor, Any]:
        if not self._parts:
            return torch.empty(0, 0), np.empty(0)
        rows = self._parts[0] if len(self._parts) == 1 else torch.cat(self._parts)
        keys = np.concatenate(self._keys)
        if self._max_rows is not None and len(keys) > self._max_rows:
            kept = np.sort(np.argpartition(keys, self._max_rows)[: self._max_rows])
            rows, keys = rows[torch.from_numpy(kept).to(rows.device)], keys[kept]
        self._parts, self._keys, self._count = [rows], [keys], len(keys)
        return rows, keys
