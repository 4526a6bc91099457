"""Times each measure on 1, 2 and 3 ranks of one thread, and counts their traffic and memory.

usage: python bench/ranks.py INPUTS [--ranks 1 2 3] [--repeats 2] [--jobs REGEX]

INPUTS holds mlp128_train.npy and its kin. The ranks talk over gloo on this machine's loopback.
"""

import argparse
import multiprocessing
import os
import re
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch.distributed as dist
from torch.multiprocessing.spawn import start_processes

from hullscope import distributed
from hullscope._transport import Transport


class Case(NamedTuple):
    title: str
    function: str
    rows: str | tuple[int, int]
    """The stem of a pair of files in INPUTS, or the shape of Gaussian rows."""
    queries: int = 0
    options: dict[str, int] | None = None


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    sent: int
    collectives: int
    memory: int


CASES = [
    Case("dimension, mlp128", "intrinsic_dimension", "mlp128"),
    Case("dimension, Gaussian 40,000 x 128", "intrinsic_dimension", (40_000, 128)),
    Case(
        "dimension, 4,000 anchors, Gaussian 400,000 x 128",
        "intrinsic_dimension",
        (400_000, 128),
        options={"anchors": 4000},
    ),
    Case("membership of 10,000, mlp128", "hull_membership", "mlp128", 10_000),
    Case("membership of 10,000, mlp16", "hull_membership", "mlp16", 10_000),
    Case("membership of 1,000, Gaussian 400,000 x 128", "hull_membership", (400_000, 128), 1000),
    Case("volume in 16 components, mlp32", "hull_volume", "mlp32", options={"components": 16}),
    Case("volume, Gaussian 60,000 x 12", "hull_volume", (60_000, 12)),
]


def arguments(case: Case, inputs: Path, rank: int, size: int) -> list[Any]:
    """This rank's shard and all the test rows."""
    if isinstance(case.rows, str):
        train, test = (np.load(inputs / f"{case.rows}_{role}.npy") for role in ("train", "test"))
    else:
        random = np.random.default_rng(0)
        train = random.standard_normal(case.rows, np.float32)
        test = random.standard_normal((case.queries, case.rows[1]), np.float32)
    shard = np.array_split(train, size)[rank].copy()
    return [shard, test[: case.queries]] if case.queries else [shard]


def resident(field: str) -> int:
    status = Path("/proc/self/status").read_text()
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", status)[0])


def measure(case: Case, rows: list[Any]) -> Cost:
    """The memory is the peak of the resident set, above what it was before the call."""
    sent: list[int] = []
    all_to_all = Transport.all_to_all

    def counted(transport: Transport, data: Any, giving: list[int], taking: list[int]) -> Any:
        sent.append(sum(giving))
        return all_to_all(transport, data, giving, taking)

    Transport.all_to_all = counted  # type: ignore[assignment]
    Path("/proc/self/clear_refs").write_text("5")
    before = resident("VmRSS")
    dist.barrier()
    start, cpu_start = time.perf_counter(), time.process_time()
    function = getattr(distributed, case.function)
    function(*rows, **case.options or {}, device="cpu", threads=1, progress=False)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    Transport.all_to_all = all_to_all  # type: ignore[method-assign]
    return Cost(seconds, cpu_seconds, sum(sent), len(sent), resident("VmHWM") - before)


def serve(rank: int, size: int, store: str, case: Case, options: Any, costs: Any) -> None:
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=size)
    rows = arguments(case, options.inputs, rank, size)
    runs = [measure(case, rows) for _ in range(options.repeats)]
    # Later runs reuse the memory of the first.
    costs.put(min(runs)._replace(memory=runs[0].memory))
    dist.destroy_process_group()


def run(case: Case, size: int, options: Any) -> Cost:
    """The most that any rank took of each, in processes that have done nothing else."""
    costs = multiprocessing.get_context("forkserver").SimpleQueue()
    with tempfile.TemporaryDirectory() as folder:
        given = size, f"{folder}/store", case, options, costs
        start_processes(serve, given, size, start_method="forkserver")
    return Cost(*map(max, zip(*(costs.get() for _ in range(size)), strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", type=Path)
    parser.add_argument("--ranks", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--jobs", default="", help="a regular expression for the jobs' titles")
    options = parser.parse_args()
    os.environ.update(GLOO_SOCKET_IFNAME="lo", OMP_NUM_THREADS="1")
    multiprocessing.set_forkserver_preload(["hullscope.distributed"])

    print("| job | ranks | seconds | speed-up | CPU seconds | MB sent | collectives | peak MB |")
    print("| --- " * 8 + "|")
    for case in (case for case in CASES if re.search(options.jobs, case.title)):
        costs = {size: run(case, size, options) for size in options.ranks}
        for size, cost in costs.items():
            title = case.title if size == options.ranks[0] else ""
            print(
                f"| {title} | {size} | {cost.seconds:.2f} "
                f"| {costs[options.ranks[0]].seconds / cost.seconds:.2f} | {cost.cpu_seconds:.2f} "
                f"| {cost.sent / 1e6:.1f} | {cost.collectives} | {cost.memory / 1e6:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
