"""The same batches at every epoch, without advancing the caller's loader."""

import copy
from collections.abc import Iterable, Iterator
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


def repeatable(loader: Iterable[Any], max_rows: int | None, seed: int) -> Iterable[Any]:
    """Batches of the items of `loader`, in an order that `seed` fixes for every pass.

    Call it, and iterate, with the global generators seeded: a sampler or a transform may use them.
    """
    if isinstance(loader, Iterator):
        raise ValueError("an iterator can be read only once: pass the loader, or a list of batches")
    if isinstance(loader, torch.Tensor) or not hasattr(loader, "__iter__"):
        raise ValueError(f"expected a DataLoader or a list of batches, not {type(loader).__name__}")
    if not isinstance(loader, DataLoader):
        return loader

    order: dict[str, Any]
    if isinstance(loader.dataset, IterableDataset):
        order = {"batch_size": loader.batch_size}
    elif loader.batch_sampler is None:  # Each item is a batch.
        order = {"batch_size": None, "sampler": _indices(loader.sampler, loader, seed)}
    elif type(loader.batch_sampler) is BatchSampler:
        batches = loader.batch_sampler
        indices = _sample(_indices(batches.sampler, loader, seed), max_rows, seed)
        order = {"batch_size": batches.batch_size, "sampler": indices}
    else:  # Its batches may be sized to fit, so they are thinned but not regrouped.
        groups = _one_pass(loader.batch_sampler, loader, seed)
        chosen = set(_sample([index for group in groups for index in group], max_rows, seed))
        thinned = ([index for index in group if index in chosen] for group in groups)
        order = {"batch_sampler": [group for group in thinned if group]}
    # With no generator of its own, it seeds its workers from the global one.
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
        return sorted({index.item() if hasattr(index, "item") else index for index in drawn})
    return drawn


def _one_pass(sampler: Any, loader: DataLoader[Any], seed: int) -> list[Any]:
    """Iterates a copy, for a sampler may count its passes or hold a generator."""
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
    """Keeps all rows, or a uniform sample that depends only on the seed and their positions."""

    def __init__(self, max_rows: int | None, seed: int) -> None:
        self._max_rows = max_rows
        self._random = np.random.default_rng(seed)
        self._parts: list[torch.Tensor] = []
        self._keys: list[Any] = []
        self._count = 0

    def add(self, rows: torch.Tensor) -> None:
        if self._parts and rows.shape[1] != self._parts[0].shape[1]:
            raise ValueError(
                f"its rows have {self._parts[0].shape[1]} columns in one batch and "
                f"{rows.shape[1]} in another; choose a `reduce` that does not depend on the length"
            )
        self._parts.append(rows)
        self._keys.append(self._random.random(len(rows)))
        self._count += len(rows)
        if self._max_rows is not None and self._count > 2 * self._max_rows:
            self.rows()

    def rows(self) -> torch.Tensor:
        """The rows with the smallest keys, in the order in which they came."""
        if not self._parts:
            raise ValueError("the loader gave no batches")
        rows, keys = torch.cat(self._parts), np.concatenate(self._keys)
        if self._max_rows is not None and len(keys) > self._max_rows:
            kept = np.sort(np.argpartition(keys, self._max_rows)[: self._max_rows])
            rows, keys = rows[torch.from_numpy(kept).to(rows.device)], keys[kept]
        self._parts, self._keys, self._count = [rows], [keys], len(keys)
        return rows
