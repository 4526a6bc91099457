"""Rows that are divided among files or arrays."""

import copy
import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

from . import _core
from ._options import Array


class Shards:
    """The rows of several .npy files or arrays, one after another, without a copy.

        Shards("part-*.npy")
        Shards([first, second])

    A pattern's files come in natural order, so "part-10" follows "part-9". Files are found and
    memory-mapped by the call that reads them. Shards that have rows must agree in width, element
    type and device.
    """

    def __init__(self, shards: str | os.PathLike[str] | Iterable[Array]) -> None:
        if is_path(shards):
            shards = [shards]
        if hasattr(shards, "shape") or not isinstance(shards, Iterable):
            raise ValueError(
                "Shards takes a pattern, or a list of paths or arrays, not a single "
                + type(shards).__name__
            )
        self._shards = list(shards)
        self._index, self._count = 0, 1
        if any(isinstance(shard, Shards) for shard in self._shards):
            raise ValueError("Shards cannot hold other Shards: list their paths or arrays")

    def part(self, index: int, count: int) -> Self:
        """One of `count` consecutive runs of the rows, whose lengths differ by at most one.

        Where every rank of a job can read all the files, `part(rank, world_size)` is its own.
        """
        if not 0 <= index < count:
            raise ValueError(f"there is no part {index} of {count}; they are counted from 0")
        part = copy.copy(self)
        part._index, part._count = self._index * count + index, self._count * count
        return part

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of rows and columns."""
        from ._arrays import as_rows

        return as_rows(self, "Shards").shape

    def _expanded(self) -> Iterator[Any]:
        """Each array as it is, and each file's path as bytes."""
        for shard in self._shards:
            if not is_path(shard):
                yield shard
            elif paths := _core.matching_paths(os.fsencode(shard)):
                yield from paths
            else:
                raise ValueError(f"{os.fspath(shard)} matches no file")

    def _span(self, rows: int) -> tuple[int, int]:
        """This part's first row and the one after its last, out of `rows`."""
        return rows * self._index // self._count, rows * (self._index + 1) // self._count


def is_path(x: object) -> bool:
    return isinstance(x, str | os.PathLike)


def as_shards(x: Array) -> Shards | None:
    """`x` as shards, if it is that, a path, a pattern or a list that starts with one."""
    if isinstance(x, Shards):
        return x
    if is_path(x) or (isinstance(x, list | tuple) and x and is_path(x[0])):
        return Shards(x)
    return None


def refuse_list_of_shards(x: Array) -> None:
    """NumPy reads a list of matrices as one row for each, which some lists cannot mean."""
    import numpy as np

    if not (isinstance(x, list | tuple) and x):
        return
    # An empty shard may have any shape.
    if not any(getattr(item, "ndim", 0) >= 2 for item in x):
        return
    if len({tuple(getattr(item, "shape", ())) for item in x}) > 1:
        raise ValueError(
            "its arrays differ in shape; if they are shards, pass hullscope.Shards(it)"
        )
    # Items that were taken along the first axis of one map are its rows.
    if all(isinstance(m, np.memmap) and getattr(m.base, "ndim", 0) <= m.ndim for m in x):
        raise ValueError(
            "it is a list of memory-mapped arrays; pass hullscope.Shards(it) if they are shards, "
            "or numpy.stack(it) if each is one row"
        )
