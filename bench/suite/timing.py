"""How one task is timed. Every contender goes through the same steps."""

import importlib
import resource
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np

from . import hull_peers, interpolation_peers, measure_peers, neighbour_peers, ours
from .records import OURS, Answer, Array, Contender, Measurement, Solver, Task

# A whole job is repeated for this long. Its first run is a warm-up, unless it took longer than
# LONG_SECONDS and so is the only one.
REPEAT_SECONDS = 0.7
LONG_SECONDS = 1.5
MOST_RUNS = 25
COMPARED_ROWS = 10_000

T = TypeVar("T")


def matrix_product(task: Task, _: Array) -> Solver:
    """The answer is the number of operations: in float32 on a CPU, and in float16 on a GPU."""
    square: Array = np.random.default_rng(0).standard_normal((2048, 2048), np.float32)
    if task.device != "cpu":
        square = on_device(task, np.tile(square, (4, 4))).half()
    # A matrix times itself would be recognised as symmetric work.
    other = -square

    def solve(_: Array) -> Answer:
        def product() -> Array:
            return square @ other

        best = min(timed(task, product)[1] for _ in range(5))
        return Answer(value=2 * len(square) ** 3, seconds=best)

    return solve


CONTENDERS = {
    **ours.CONTENDERS,
    **neighbour_peers.CONTENDERS,
    **hull_peers.CONTENDERS,
    **interpolation_peers.CONTENDERS,
    **measure_peers.CONTENDERS,
    "product": Contender(matrix_product, "numpy", (), devices=("cpu", "cuda")),
}


def on_device(task: Task, rows: Array) -> Array:
    if task.device == "cpu":
        return rows
    import torch

    return torch.from_numpy(rows).to(task.device)


def timed(task: Task, work: Callable[[], T]) -> tuple[T, float]:
    def now() -> float:
        if task.device != "cpu":
            import torch

            torch.cuda.synchronize(task.device)
        return time.perf_counter()

    start = now()
    result = work()
    return result, now() - start


def peak_bytes(who: int = resource.RUSAGE_SELF) -> int:
    return 1024 * resource.getrusage(who).ru_maxrss


class Trial:
    """One contender with its input, and its latest answer."""

    def __init__(self, task: Task) -> None:
        self.task, self.contender = task, CONTENDERS[task.contender]
        self.answer = Answer()
        self.given = self.load(task.train)
        self.test = self.load(task.test) if task.test else None

    def load(self, file: str) -> Array:
        if not file or self.contender.external:
            return np.zeros(1)
        rows = np.load(file)
        return self.from_bits(rows) if rows.dtype == np.uint16 else on_device(self.task, rows)

    def from_bits(self, bits: Array) -> Array:
        """hullscope gets bfloat16 rows as they are, and a peer gets them widened to float32."""
        if self.task.contender != OURS:
            return on_device(self.task, (bits.astype(np.uint32) << 16).view(np.float32))
        if self.task.device == "cpu":
            return bits.view(importlib.import_module("ml_dtypes").bfloat16)
        import torch

        return on_device(self.task, bits.view(np.int16)).view(torch.bfloat16)

    def prepare(self) -> float:
        """Returns the seconds that count towards the job."""
        task = self.task

        def work() -> Solver:
            train = self.given
            if task.repeats and task.contender != OURS:
                host = train if task.device == "cpu" else train.cpu().numpy()
                train = train[neighbour_peers.distinct(host)]
            self.queries = train if self.test is None else self.test
            return self.contender.prepare(task, train)

        self.solver, seconds = timed(task, work)
        return 0 if task.batch or self.contender.external or task.kind == "product" else seconds

    def solve(self, count: int) -> float:
        # The last answer must not add to this one's peak of memory.
        self.answer = Answer()
        self.answer, seconds = timed(self.task, partial(self.solver, self.queries[:count]))
        return seconds if self.answer.seconds is None else self.answer.seconds


def measure(task: Task) -> Measurement:
    """It needs a process of its own, whose peak of memory is the task's."""
    before = peak_bytes()
    trial = Trial(task)
    start = time.perf_counter()
    setup = trial.prepare()
    total = count = len(trial.queries)
    if trial.contender.smallest_sample and task.kind != "volume":
        count = min(total, max(trial.contender.smallest_sample, task.threads))
    if task.batch or task.device != "cpu":
        # This loads kernels, and finishes a preparation that is lazy.
        trial.solve(count)
    seconds = trial.solve(count)
    while count < total and seconds < task.sample_seconds / 2:
        wanted = count * task.sample_seconds / seconds
        count = total if 1.5 * wanted > total else 2 * int(wanted / 2)
        start = time.perf_counter() - setup
        seconds = trial.solve(count)

    runs = [setup + seconds * total / count]
    while count == total and len(runs) < MOST_RUNS:
        if time.perf_counter() - start > (LONG_SECONDS if len(runs) == 1 else REPEAT_SECONDS):
            break
        runs.append((0 if task.batch else trial.prepare()) + trial.solve(count))
    runs = [run * (task.batch or total) / total for run in runs[1:] or runs]

    answer = trial.answer
    peak = max(peak_bytes() - before, peak_bytes(resource.RUSAGE_CHILDREN))
    rows = np.asarray(answer.rows(), np.float64)[:COMPARED_ROWS].tolist() if answer.rows else []
    return Measurement(
        task.contender,
        task.device,
        kernel_path=answer.kernel_path,
        seconds=statistics.median(runs),
        runs=runs,
        sample=count if count < total else None,
        peak_bytes=peak,
        value=answer.value,
        std_error=answer.std_error,
        rows=rows,
    )
