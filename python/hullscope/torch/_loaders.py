"""The same batches at every epoch, without advancing the caller's loader."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator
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

from .._opening import is_from


def shared_length(loader: Iterable[Any]) -> int | None:
    """The length of the loader's dataset, if its sampler says that the ranks divide it."""
    if not isinstance(loader, DataLoader) or isinstance(loader.dataset, IterableDataset):
        return None
    samplers = loader.sampler, loader.batch_sampler, getattr(loader.batch_sampler, "sampler", None)
    # These are `DistributedSampler`'s and Accelerate's names for the number of ranks.
    says = any(hasattr(s, name) for s in samplers for name in ("num_replicas", "num_processes"))
    return len(loader.dataset) if says and hasattr(loader.dataset, "__len__") else None


def reading(batches: Iterable[Any], max_batches: int | None) -> Iterator[Any]:
    """One pass over the batches. It stops after `max_batches` if they may have no end."""
    source = batches.dataset if isinstance(batches, DataLoader) else batches
    is_indexed = isinstance(batches, DataLoader) and not isinstance(source, IterableDataset)
    has_end = is_indexed or hasattr(source, "__len__")
    return itertools.islice(batches, None if has_end else max_batches)


def repeatable(
    loader: Iterable[Any],
    max_rows: int | None,
    seed: int,
    pool: Callable[[list[Any]], list[list[Any]]] = lambda drawn: [drawn],
    turns: slice = slice(None),
) -> Iterable[Any]:
    """Batches of the items of `loader`, in an order that `seed` fixes for every pass.

    Call it, and iterate, with the global generators seeded: a sampler or a transform may use them.
    Where ranks divide a dataset, `pool` gives the distinct lists that their samplers draw, and
    `turns` picks this rank's batches from those of the whole.
    """
    if isinstance(loader, Iterator):
        raise ValueError("an iterator can be read only once: pass the loader, or a list of batches")
    if isinstance(loader, torch.Tensor) or not hasattr(loader, "__iter__"):
        raise ValueError(f"expected a DataLoader or a list of batches, not {type(loader).__name__}")
    if not isinstance(loader, DataLoader):
        return loader

    # Accelerate wraps a stream or a batch sampler in one that gives only this rank's part of it.
    dataset: Any = loader.dataset
    batches: Any = loader.batch_sampler
    if is_from("accelerate.data_loader", "IterableDatasetShard", dataset):
        dataset = dataset.dataset
    if is_from("accelerate.data_loader", "BatchSamplerShard", batches):
        batches = batches.batch_sampler

    order: dict[str, Any]
    if isinstance(dataset, IterableDataset):
        order = {"batch_size": loader.batch_size}
    elif batches is None:  # Each item is a batch.
        indices = _distinct(pool(_indices(loader.sampler, loader, seed)))
        order = {"batch_size": None, "sampler": indices[turns]}
    elif type(batches) is BatchSampler:
        indices = _sample(_distinct(pool(_indices(batches.sampler, loader, seed))), max_rows, seed)
        order = {"batch_sampler": list(BatchSampler(indices, batches.batch_size, False))[turns]}
    else:
        # A custom batch sampler may size its batches to fit in memory, so items are dropped from
        # them but never moved between them.
        groups = _unpadded(pool(_one_pass(batches, loader, seed)))
        chosen = set(_sample([index for group in groups for index in group], max_rows, seed))
        thinned = ([index for index in group if index in chosen] for group in groups)
        order = {"batch_sampler": [group for group in thinned if group][turns]}
    # The new loader has no generator, so it seeds its workers from the global one, which is seeded.
    return DataLoader(
        dataset,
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
