"""Collectives on Python objects, for the ranks that take one measurement together."""

from __future__ import annotations

import hashlib
import io
import pickle
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from .. import _core
from .._transport import Transport
from ._memory import is_out_of_memory

Value = TypeVar("Value")

_HEARTBEAT_SECONDS = 0.5
# A rank receives at most this much in one collective, which with NCCL passes through its GPU.
_PIECE_BYTES = 8 << 20


class _ValuePickler(pickle.Pickler):
    """Pickles a tensor as its values, without its device, address or neighbours in memory."""

    def reducer_override(self, x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return NotImplemented
        values = x.detach().cpu().flatten().contiguous().view(torch.uint8).numpy().tobytes()
        return _tensor, (values, x.dtype, tuple(x.shape))


def _tensor(values: bytes, dtype: torch.dtype, shape: tuple[int, ...]) -> torch.Tensor:
    if not values:
        return torch.empty(shape, dtype=dtype)
    return torch.frombuffer(bytearray(values), dtype=dtype).reshape(shape)


def _pickled(value: object) -> bytes:
    stream = io.BytesIO()
    pickler = _ValuePickler(stream)
    # The bytes then depend on the values alone, and not on which of them are the same object.
    pickler.fast = True
    pickler.dump(value)
    return stream.getvalue()


def digest(value: object) -> str:
    """A hash that is equal on ranks that hold the same value.

    A value that cannot be pickled gets a random one, and so counts as different on every rank.
    """
    try:
        return hashlib.sha256(_pickled(value)).hexdigest()
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError, ValueError):
        return uuid.uuid4().hex


class RankGroup:
    """The ranks of a process group. Its methods are collectives: every rank must call them."""

    def __init__(self, group: dist.ProcessGroup | None) -> None:
        self._transport = Transport(group)
        self.rank, self.size = self._transport.rank, self._transport.size
        # Whether `failing_together` must not report the next exception to the other ranks.
        self._failure_is_shared = False

    def all_gather(self, value: Value) -> list[Value]:
        """Every rank's value. It raises if another rank has failed within `failing_together`."""
        reports = self._exchange(None, value)
        for rank, (failure, _) in enumerate(reports):
            if failure is not None:
                self._failure_is_shared = True
                kind, message = failure
                raise kind(f"rank {rank}: {message}")
        return [value for _, value in reports]

    def broadcast(self, value: Value) -> Value:
        """Gives every rank the value of rank 0."""
        return self.all_gather(value if self.rank == 0 else None)[0]  # type: ignore[return-value]

    def send_rows(self, rows: Tensor, counts: list[int], target: int, out: Tensor) -> None:
        """Fills `out` on rank `target` with the `counts[r]` rows of each rank r, in their order.

        Both tensors are on the host and contiguous, and `out` has the rows' width and type on all.
        """
        row_bytes = out.shape[1] * out.element_size()
        sent = rows.reshape(-1).view(torch.uint8).numpy()
        filled = out.reshape(-1).view(torch.uint8).numpy()
        start = 0
        for source, count in enumerate(counts):
            for first in range(0, count * row_bytes, _PIECE_BYTES):
                length = min(_PIECE_BYTES, count * row_bytes - first)
                giving, taking = [0] * self.size, [0] * self.size
                giving[target] = length if self.rank == source else 0
                taking[source] = length if self.rank == target else 0
                piece = sent[first : first + giving[target]]
                taken = self._transport.all_to_all(piece, giving, taking)
                filled[start : start + len(taken)] = taken
                start += len(taken)

    @contextmanager
    def keeping_alive(self) -> Iterator[None]:
        """For work without collectives, which takes longer on some ranks than on others.

        A thread exchanges signs of life until every rank has finished, so that none of them waits
        in one collective for as long as the group's timeout.
        """
        finished = threading.Event()

        def beat() -> None:
            while not all(self.all_gather(finished.wait(_HEARTBEAT_SECONDS))):
                pass

        with ThreadPoolExecutor(1) as thread:
            beating = thread.submit(beat)
            try:
                yield
            finally:
                finished.set()
        beating.result()

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """Makes an exception on one rank an error on all, so that none waits for it for ever.

        The others raise it at their next collective, or else when they leave the block.
        """
        try:
            yield
        except BaseException as error:
            if not self._failure_is_shared:
                kind = MemoryError if is_out_of_memory(error) else ValueError
                self._exchange((kind, f"{type(error).__name__}: {error}"), None)
            raise
        self.all_gather(None)

    def _exchange(self, failure: tuple[type[Exception], str] | None, value: object) -> list[Any]:
        message = _pickled((failure, value))
        # If this exchange itself fails, a second one to report that would fail or hang too.
        self._failure_is_shared = True
        reports = _core.all_gather(self._transport, message)
        self._failure_is_shared = False
        return [pickle.loads(report) for report in reports]
