"""The ranks that take one measurement together."""

from __future__ import annotations

import hashlib
import io
import os
import pickle
import time
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from .. import _core
from .._transport import Transport

Value = TypeVar("Value")

# How long a rank waits for the others: the first time, and once all are known to measure.
_FIRST_PATIENCE_SECONDS = 10.0
_PATIENCE_SECONDS = 60.0


class _Contents(pickle.Pickler):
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
    _Contents(stream).dump(value)
    return stream.getvalue()


def digest(value: object) -> str:
    """Equal on ranks that hold the same value. What cannot be pickled is equal nowhere."""
    try:
        return hashlib.sha256(_pickled(value)).hexdigest()
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError):
        return uuid.uuid4().hex


class Team:
    """The ranks of a process group, each of which takes the same steps."""

    def __init__(self, group: dist.ProcessGroup | None) -> None:
        self._transport = Transport(group)
        self.group, self.rank, self.size = group, self._transport.rank, self._transport.size
        self._all_know = False

    def gather(self, value: Value) -> list[Value]:
        """Each rank's value. It raises if one has failed within `failing_together`."""
        reports = self._exchange(None, value)
        for rank, (failure, _) in enumerate(reports):
            if failure is not None:
                self._all_know = True
                raise ValueError(f"rank {rank}: {failure}")
        return [value for _, value in reports]

    def of_first(self, value: Value) -> Value:
        """Rank 0's value."""
        return self.gather(value if self.rank == 0 else None)[0]  # type: ignore[return-value]

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """What one rank raises within, the others raise at their next `gather` or at the end."""
        try:
            yield
        except BaseException as error:
            if not self._all_know:
                self._exchange(f"{type(error).__name__}: {error}", None)
            raise
        self.gather(None)

    def _exchange(self, failure: str | None, value: object) -> list[Any]:
        message = _pickled((failure, value))
        # If the exchange itself fails, there is no way left to tell anyone.
        self._all_know = True
        reports = _core.all_gather(self._transport, message)
        self._all_know = False
        return [pickle.loads(report) for report in reports]


class Meeting:
    """Finds out whether every rank is about to measure, without a collective that would hang.

    A key in the group's store holds the number of meetings so far, and of ranks that are waiting.
    The last to come starts the next meeting, and one that tires of waiting leaves, each in one
    atomic step. So either all the ranks meet, or none does.
    """

    def __init__(self, group: dist.ProcessGroup, purpose: object) -> None:
        self._store = dist.distributed_c10d._get_process_group_store(group)
        self._size = dist.get_world_size(group)
        # The store outlives workers that torchrun restarts.
        self._key = f"hullscope/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{digest(purpose)}"
        self._new = True
        self._warned = False

    def attend(self) -> bool:
        """Whether all the ranks came."""
        ever_came = self._store.add(f"{self._key}/ever", int(self._new))
        patience = _FIRST_PATIENCE_SECONDS if self._new else 0
        if not self._new and ever_came >= self._size:
            patience = _PATIENCE_SECONDS
        self._new = False
        met = self._wait(patience)
        if not (met or self._warned):
            self._warned = True
            warnings.warn(
                "not every rank called measure() in time, so this one measures alone; pass "
                "distributed=False if that is meant, or distributed=True to wait for the others",
                stacklevel=4,
            )
        return met

    def _wait(self, patience: float) -> bool:
        while True:
            meeting, waiting = self._state()
            joined = (meeting, waiting + 1) if waiting + 1 < self._size else (meeting + 1, 0)
            if self._change(joined):
                break
        start = time.monotonic()
        while (state := self._state())[0] == meeting:
            waited = time.monotonic() - start
            if waited >= patience and self._change((meeting, state[1] - 1)):
                return False
            time.sleep(min(waited / 8, 0.1))
        return True

    def _state(self) -> tuple[int, int]:
        self._seen = self._store.compare_set(self._key, "", "0 0 start").decode()
        meeting, waiting, _ = self._seen.split()
        return int(meeting), int(waiting)

    def _change(self, state: tuple[int, int]) -> bool:
        """Replaces the state that was last read, unless another rank has done so since."""
        # The token tells this change from another rank's, to the same numbers.
        wanted = f"{state[0]} {state[1]} {uuid.uuid4().hex}"
        return self._store.compare_set(self._key, self._seen, wanted).decode() == wanted
