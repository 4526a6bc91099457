"""A sample of a layer's rows that does not depend on which rank has them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ._rank_group import RankGroup


class RowSample:
    """Keeps all rows, or a uniform sample that depends only on the seed and their positions.

    Each position has a random key, and the sample is the rows with the smallest keys, so samples
    from several ranks can be merged.
    """

    def __init__(self, layer: str, max_rows: int | None, seed: int) -> None:
        self._layer, self._max_rows = layer, max_rows
        self._bits = np.random.PCG64(seed)
        self._parts: list[Tensor] = []
        self._keys: list[Any] = [np.empty(0)]
        self._positions: list[Any] = [np.empty(0, np.int64)]
        self._kept = self._seen = 0

    def add(self, rows: Tensor) -> None:
        if self._parts:
            self._require_one_width(self._parts[0].shape[1], rows.shape[1])
        self._parts.append(rows)
        self._keys.append(np.random.Generator(self._bits).random(len(rows)))
        self._positions.append(np.arange(self._seen, self._seen + len(rows)))
        self._kept += len(rows)
        self._seen += len(rows)
        if self._max_rows is not None and self._kept > 2 * self._max_rows:
            self.rows()

    def skip(self, count: int) -> None:
        """Passes over the positions of rows that another rank has."""
        self._bits.advance(count)
        self._seen += count

    def rows(self) -> Tensor:
        """The rows that are kept, in the order in which they came."""
        if not self._parts:
            return torch.empty(0, 0)
        rows = self._parts[0] if len(self._parts) == 1 else torch.cat(self._parts)
        keys, positions = np.concatenate(self._keys), np.concatenate(self._positions)
        if not (kept := self._is_kept(keys)).all():
            rows = rows[torch.from_numpy(kept).to(rows.device)]
            keys, positions = keys[kept], positions[kept]
        self._parts, self._keys, self._positions = [rows], [keys], [positions]
        self._kept = len(keys)
        return rows

    def gather(self, ranks: RankGroup, target: int) -> Tensor:
        """The sample of all the ranks' rows, on the host of rank `target`. It is a collective."""
        own = self.rows().cpu()
        form = (own.shape[1], own.dtype) if self._parts else None
        reports = ranks.all_gather((self._keys[0], self._positions[0], form))
        keys, positions, forms = zip(*reports, strict=True)
        (width, dtype), *others = filter(None, forms)
        for other, _ in others:
            self._require_one_width(width, other)
        kept = self._is_kept(np.concatenate(keys))
        each = np.split(kept, np.cumsum([len(part) for part in keys])[:-1])
        own = own[torch.from_numpy(each[ranks.rank])].to(dtype)
        whole = torch.empty(int(kept.sum()) if ranks.rank == target else 0, width, dtype=dtype)
        # A rank that could not allocate its rows says so here, before any are sent.
        counts = ranks.all_gather(len(own))
        ranks.send_rows(own, counts, target, whole)
        if ranks.rank != target:
            return whole
        return whole[torch.from_numpy(np.concatenate(positions)[kept].argsort())]

    def _is_kept(self, keys: Any) -> Any:
        kept = np.ones(len(keys), bool)
        if self._max_rows is not None and len(keys) > self._max_rows:
            kept[np.argpartition(keys, self._max_rows)[self._max_rows :]] = False
        return kept

    def _require_one_width(self, width: int, other: int) -> None:
        if other != width:
            raise ValueError(
                f"layer {self._layer!r}: its rows have {width} columns in one batch and {other} in "
                "another; choose a `reduce` that does not depend on the length"
            )
