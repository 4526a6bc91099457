"""Collectives on Python objects, for the ranks that take one measurement together."""

from __future__ import annotations

import hashlib
import io
import pickle
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from .. import _core
from .._transport import Transport

Value = TypeVar("Value")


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
    _ValuePickler(stream).dump(value)
    return stream.getvalue()


def digest(value: object) -> str:
    """A hash that is equal on ranks that hold the same value.

    A value that cannot be pickled gets a random one, and so counts as different on every rank.
    """
    try:
        return hashlib.sha256(_pickled(value)).hexdigest()
    except (pickle.PicklingError, TypeError, AttributeError, RuntimeError):
        return uuid.uuid4().hex


class RankGroup:
    """The ranks of a process group. Its methods are collectives: every rank must call them."""

    def __init__(self, group: dist.ProcessGroup | None) -> None:
        self._transport = Transport(group)
        self.process_group = group
        self.rank, self.size = self._transport.rank, self._transport.size
        # Whether `failing_together` must not report the next exception to the other ranks.
        self._failure_is_shared = False

    def all_gather(self, value: Value) -> list[Value]:
        """Every rank's value. It raises if another rank has failed within `failing_together`."""
        reports = self._exchange(None, value)
        for rank, (failure, _) in enumerate(reports):
            if failure is not None:
                self._failure_is_shared = True
                raise ValueError(f"rank {rank}: {failure}")
        return [value for _, value in reports]

    def broadcast(self, value: Value) -> Value:
        """Gives every rank the value of rank 0."""
        return self.all_gather(value if self.rank == 0 else None)[0]  # type: ignore[return-value]

    @contextmanager
    def failing_together(self) -> Iterator[None]:
        """Makes an exception on one rank an error on all, so that none waits for it for ever.

        The others raise it at their next collective, or else when they leave the block.
        """
        try:
            yield
        except BaseException as error:
            if not self._failure_is_shared:
                self._exchange(f"{type(error).__name__}: {error}", None)
            raise
        self.all_gather(None)

    def _exchange(self, failure: str | None, value: object) -> list[Any]:
        message = _pickled((failure, value))
        # If this exchange itself fails, a second one to report that would fail or hang too.
        self._failure_is_shared = True
        reports = _core.all_gather(self._transport, message)
        self._failure_is_shared = False
        return [pickle.loads(report) for report in reports]
