"""Finding out whether every rank of a job calls the monitor, or only some do.

Many training scripts measure on rank 0 alone. A collective would hang there, so the ranks first
look for each other in the process group's key-value store, where a rank can give up waiting.
"""

import os
import time
import uuid
import warnings

import torch.distributed as dist

from ._rank_group import digest

# How long a rank waits for the others at its first call, and at later calls once every rank is
# known to measure. A rank that has never seen all the others does not wait again.
_FIRST_TIMEOUT_SECONDS = 10.0
_TIMEOUT_SECONDS = 60.0


class Rendezvous:
    """A barrier with a timeout, which either all the ranks pass together or none does.

    One key in the store holds the number of the current round and how many ranks are waiting in it.
    The last rank to arrive starts the next round, and a rank that times out takes itself off the
    count. Each does so with one compare-and-set, so no rank can leave a round that has completed.

    Only monitors with equal `settings` wait for each other.
    """

    def __init__(self, group: dist.ProcessGroup, settings: object) -> None:
        self._store = dist.distributed_c10d._get_process_group_store(group)
        self._size = dist.get_world_size(group)
        # The store outlives workers that torchrun restarts, so each restart has keys of its own.
        self._key = f"hullscope/{os.environ.get('TORCHELASTIC_RESTART_COUNT')}/{digest(settings)}"
        self._first_call = True
        self._warned = False

    def all_arrive(self) -> bool:
        """Waits for the other ranks, and returns whether all of them arrived in time."""
        ranks_ever_seen = self._store.add(f"{self._key}/ever", int(self._first_call))
        timeout = _FIRST_TIMEOUT_SECONDS if self._first_call else 0
        if not self._first_call and ranks_ever_seen >= self._size:
            timeout = _TIMEOUT_SECONDS
        self._first_call = False
        complete = self._wait(timeout)
        if not (complete or self._warned):
            self._warned = True
            warnings.warn(
                "not every rank called measure() in time, so this one measures alone; pass "
                "distributed=False if that is meant, or distributed=True to wait for the others",
                stacklevel=4,
            )
        return complete

    def _wait(self, timeout: float) -> bool:
        while True:
            own_round, waiting = self._read()
            joined = (own_round, waiting + 1) if waiting + 1 < self._size else (own_round + 1, 0)
            if self._compare_and_set(joined):
                break
        start = time.monotonic()
        while (state := self._read())[0] == own_round:
            waited = time.monotonic() - start
            if waited >= timeout and self._compare_and_set((own_round, state[1] - 1)):
                return False
            time.sleep(min(waited / 8, 0.1))
        return True

    def _read(self) -> tuple[int, int]:
        """The current round, and how many ranks wait in it. The first reader creates the key."""
        self._seen = self._store.compare_set(self._key, "", "0 0 start").decode()
        current_round, waiting, _ = self._seen.split()
        return int(current_round), int(waiting)

    def _compare_and_set(self, state: tuple[int, int]) -> bool:
        """Replaces the state that was last read, unless another rank has done so since."""
        # Two ranks may try to write the same numbers. The random token shows which one succeeded.
        wanted = f"{state[0]} {state[1]} {uuid.uuid4().hex}"
        return self._store.compare_set(self._key, self._seen, wanted).decode() == wanted
