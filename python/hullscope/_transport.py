"""Moves bytes between the ranks of a torch.distributed group, and picks their GPU and threads."""

from __future__ import annotations

import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from . import _core
from ._errors import Error

try:
    import torch
    import torch.distributed as dist
except ImportError as error:
    raise ImportError(
        "hullscope.distributed needs PyTorch: pip install 'hullscope[torch]'"
    ) from error

# How long after Ctrl-C a rank still waits for the others, to stop them too.
_GRACE_SECONDS = 3.0
_WAKE_EVERY = timedelta(seconds=0.1)


def own_gpu() -> int:
    """The GPU that this process has chosen, or else the one that its local rank numbers."""
    bound = getattr(dist.group.WORLD, "bound_device_id", None)
    if bound is not None and bound.type == "cuda":
        return int(bound.index)
    # Device 0 is also the default, so only another number shows that the process has chosen.
    if torch.cuda.is_initialized() and (current := torch.cuda.current_device()):
        return current
    local_rank = int(os.environ.get("LOCAL_RANK") or dist.get_rank())
    return local_rank % (torch.cuda.device_count() or local_rank + 1)


def own_threads(busy_ranks: int | None = None) -> int:
    """An equal share of the cores, among this machine's ranks or at most `busy_ranks` of them.

    OMP_NUM_THREADS is ignored, because torchrun sets it to 1.
    """
    local_ranks = int(os.environ.get("LOCAL_WORLD_SIZE", busy_ranks or 1))
    return max(1, _core.default_threads() // min(local_ranks, busy_ranks or local_ranks))


class Transport:
    """Carries the messages of one distributed call over a process group."""

    def __init__(self, group: dist.ProcessGroup | None) -> None:
        if not (dist.is_available() and dist.is_initialized()):
            raise Error(
                "there is no process group: start the program with torchrun, and call "
                "torch.distributed.init_process_group() first"
            )
        self.group, self.rank = group, dist.get_rank(group)
        if self.rank < 0:
            raise ValueError("this process is not a member of the group")
        self.size = dist.get_world_size(group)
        # Messages start and end in host memory, so they stay there if the group has a CPU back end.
        kinds = [pair.partition(":")[0] for pair in dist.get_backend_config(group).split(",")]
        if "cpu" in kinds:
            self._device = torch.device("cpu")
        elif "cuda" in kinds:
            self._device = torch.device("cuda", own_gpu())
        else:
            self._device = torch.device(kinds[0], torch.accelerator.current_device_index())
        self.used = False
        self.compared_inputs = False
        self.interrupted_at: float | None = None

    def all_to_all(self, sent: Any, giving: list[int], taking: list[int]) -> Any:
        """Gives rank r the next `giving[r]` bytes of `sent`, and returns `taking[r]` from each."""
        self.used = True
        try:
            given = torch.from_numpy(sent).to(self._device)
            taken = torch.empty(sum(taking), dtype=torch.uint8, device=self._device)
            work = dist.all_to_all_single(taken, given, taking, giving, self.group, async_op=True)
            self._wait(work)
            return taken.cpu().numpy()
        except RuntimeError as error:
            raise Error(f"rank {self.rank} lost contact with another rank: {error}") from error

    def _wait(self, work: Any) -> None:
        """Waits for a collective in short steps, so that Python can handle signals between them."""
        start = time.monotonic()
        while not work.is_completed():
            now = time.monotonic()
            if self.interrupted_at is not None and now > self.interrupted_at + _GRACE_SECONDS:
                raise KeyboardInterrupt
            if self._device.type == "cpu":
                with suppress(RuntimeError):
                    work.wait(_WAKE_EVERY)
            elif now > start + 1e-3:  # For NCCL, a wait that times out is fatal.
                time.sleep(min((now - start) / 16, _WAKE_EVERY.total_seconds()))
        work.wait()

    @contextmanager
    def deferring_ctrl_c(self) -> Iterator[None]:
        """Notes the first Ctrl-C, and raises `KeyboardInterrupt` only when the block ends.

        Raising it in the middle of an exchange would leave the other ranks waiting for this one.
        """
        if (
            threading.current_thread() is not threading.main_thread()
            or signal.getsignal(signal.SIGINT) is not signal.default_int_handler
        ):
            yield
            return

        def note(*_: object) -> None:
            self.interrupted_at = time.monotonic()
            signal.signal(signal.SIGINT, signal.default_int_handler)

        signal.signal(signal.SIGINT, note)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if self.interrupted_at is not None:
                raise KeyboardInterrupt from None
