"""Dividing a loader's batches among ranks, so that together they have one process's rows.

The ranks work in rounds. In each they read their next batches, agree on who runs which, run them,
and tell each other how many rows came of it. Every rank then knows each row's position in the
whole, and none goes for longer than a forward pass without hearing from the others.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from torch import Tensor, nn

from .._opening import is_from
from ._collector import Collector, RunBatch
from ._isolation import seeded
from ._loaders import reading, repeatable, shared_length
from ._rank_group import RankGroup, digest
from ._sample import RowSample
from ._sharding import in_step, meet, units_of


class Division:
    """This rank's share of one loader."""

    def __init__(self, batches: Iterable[Any], is_own_share: bool) -> None:
        self._batches, self._is_own_share = batches, is_own_share

    @staticmethod
    def agree_on(loader: Iterable[Any], collector: Collector, ranks: RankGroup) -> "Division":
        """Divides the dataset if the samplers say that the ranks share it. It is a collective."""

        def pool(drawn: list[Any]) -> list[list[Any]]:
            # The lists can be long, so they are sent only if they differ.
            return (
                ranks.all_gather(drawn)
                if len(set(ranks.all_gather(digest(drawn)))) > 1
                else [drawn]
            )

        lengths = set(ranks.all_gather(shared_length(loader)))
        is_shared = len(lengths) == 1 and None not in lengths
        dividing = (pool, slice(ranks.rank, None, ranks.size)) if is_shared else ()
        with seeded(collector.seed):
            batches = repeatable(loader, collector.max_rows, collector.seed, *dividing)
        return Division(batches, is_shared)

    def collect(
        self, collector: Collector, ranks: RankGroup, rounds: int | None = None
    ) -> dict[str, RowSample]:
        """This rank's part of each layer's sample, from all or some rounds. It is a collective."""
        samples, any_batch = collector.new_samples(), False
        buffers = _buffers_of_rank_0(collector.model, ranks)
        is_sharded = bool(units_of(collector.model))
        spare: list[Any] = []
        # Shares of one dataset get different random transforms. Other loaders must not, since
        # they may all have the same batches.
        seed = (collector.seed + ranks.rank * self._is_own_share) % 2**64
        with seeded(seed), collector.running(buffers) as run, in_step(collector.model, ranks):
            for turns, batches in itertools.islice(self._rounds(collector, ranks), rounds):
                if is_sharded and not any_batch:
                    spare = _spare_batch(batches, turns, ranks)
                any_batch = True
                _run_round(run, batches, turns, spare, samples, ranks)
        if not any_batch:
            raise ValueError("the loader gave no batches")
        return samples

    def _rounds(
        self, collector: Collector, ranks: RankGroup
    ) -> Iterator[tuple[list[int], list[Any]]]:
        """The rank that runs each of a round's batches, and those that this rank runs."""
        batches = reading(self._batches, collector.max_batches)
        while True:
            with ranks.keeping_alive():
                # If all ranks have the same batches, they must read this many for each to run one.
                read = list(itertools.islice(batches, 1 if self._is_own_share else ranks.size))
                tags = [str(ranks.rank) if self._is_own_share else digest(batch) for batch in read]
            if not (plan := _assign(ranks.all_gather(tags))):
                return
            yield [rank for rank, _ in plan], [read[at] for rank, at in plan if rank == ranks.rank]


def _assign(tags: Sequence[Sequence[str]]) -> list[tuple[int, int]]:
    """For each distinct batch, the rank that runs it and its place among those that were read.

    A batch that several ranks have read in the same place goes to the least busy of them.
    """
    plan, loads = [], [0] * len(tags)
    for place, column in enumerate(itertools.zip_longest(*tags)):
        for tag in filter(None, dict.fromkeys(column)):
            rank = min((r for r, own in enumerate(column) if own == tag), key=loads.__getitem__)
            loads[rank] += 1
            plan.append((rank, place))
    return plan


def _spare_batch(batches: list[Any], turns: list[int], ranks: RankGroup) -> list[Any]:
    """One batch for each rank to run when it has none left. A rank that has none borrows it."""
    must_lend = ranks.rank == turns[0] and len(set(turns)) < ranks.size
    borrowed = ranks.all_gather(batches[:1] if must_lend else [])[turns[0]]
    return batches[:1] or borrowed


def _run_round(
    run: RunBatch,
    batches: list[Any],
    turns: list[int],
    spare: list[Any],
    samples: dict[str, RowSample],
    ranks: RankGroup,
) -> None:
    """With a `spare` batch, every rank runs the same number of forward passes."""
    found: list[dict[str, Tensor]] = []
    counts = []
    for at in range(max(map(turns.count, turns))):
        if at < len(batches):
            found.append(run(batches[at]))
        elif spare:
            run(spare[0])
        own = tuple(map(len, found[at].values())) if at < len(found) else ()
        counts.append(meet(ranks, "the end", own))
    done = [0] * ranks.size
    for rank in turns:
        for (name, sample), count in zip(samples.items(), counts[done[rank]][rank], strict=True):
            if rank == ranks.rank:
                sample.add(found[done[rank]][name])
            else:
                sample.skip(count)
        done[rank] += 1


def _buffers_of_rank_0(model: nn.Module, ranks: RankGroup) -> dict[str, Tensor]:
    """Rank 0's buffers where another rank's differ, as BatchNorm's do after a training step."""
    buffers = {
        name: buffer
        for name, buffer in model.named_buffers(remove_duplicate=False)
        if not is_from("torch.distributed.tensor", "DTensor", buffer)
    }
    digests = ranks.all_gather({name: digest(buffer) for name, buffer in buffers.items()})
    differing = [name for name in buffers if len({own.get(name) for own in digests}) > 1]
    return ranks.broadcast({name: buffers[name] for name in differing})
