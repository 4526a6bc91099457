"""Runs a function on each rank of a job on this machine."""

import multiprocessing
import os
import signal
import tempfile
import traceback
from datetime import timedelta

import torch
import torch.distributed as dist

# A fork saves importing PyTorch again, which is slow, but cannot follow any use of a GPU.
START_METHOD = "spawn" if torch.cuda.is_available() else "fork"
PROCESSES = multiprocessing.get_context(START_METHOD)
_PATIENCE_SECONDS = 60


def _serve(rank, size, backend, folder, pipe, parents_end):
    parents_end.close()
    os.chdir(folder)
    # A shell's background jobs ignore it.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo", MASTER_ADDR="127.0.0.1")
    os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank))
    os.environ.update(WORLD_SIZE=str(size), LOCAL_WORLD_SIZE=str(size))
    torch.set_num_threads(1)
    # Longer than the test waits, so that a hang does not pass as an error.
    timeout = timedelta(seconds=3 * _PATIENCE_SECONDS)
    dist.init_process_group(backend, f"file://{folder}/store", timeout, size, rank)
    while True:
        function, arguments = pipe.recv()
        try:
            pipe.send((None, function(rank, size, *arguments)))
        except BaseException:
            pipe.send((traceback.format_exc(), None))


class Job:
    """Ranks that stay for one function after another, and start afresh after a failure."""

    def __init__(self, size, backend="gloo"):
        self.size, self._backend, self._ranks = size, backend, []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def run(self, function, *arguments):
        """Gives `function(rank, size, *arguments)` of each rank, or "died"."""
        if not self._ranks:
            self._start()
        for _, pipe in self._ranks:
            pipe.send((function, arguments))
        try:
            return [self._answer(pipe) for _, pipe in self._ranks]
        except BaseException:
            self._stop()
            raise

    def _answer(self, pipe):
        if not pipe.poll(_PATIENCE_SECONDS):
            others = [other.recv()[0] for _, other in self._ranks if other.poll()]
            raise AssertionError("a rank hangs\n" + "\n".join(filter(None, others)))
        try:
            failure, value = pipe.recv()
        except EOFError:
            return "died"
        assert failure is None, failure
        return value

    def _start(self):
        self._folder = tempfile.TemporaryDirectory()
        for rank in range(self.size):
            ours, theirs = PROCESSES.Pipe()
            arguments = rank, self.size, self._backend, self._folder.name, theirs, ours
            self._ranks.append((PROCESSES.Process(target=_serve, args=arguments), ours))
            self._ranks[-1][0].start()
            theirs.close()

    def _stop(self):
        for process, _ in self._ranks:
            process.kill()
            process.join()
        if self._ranks:
            self._folder.cleanup()
        self._ranks = []
