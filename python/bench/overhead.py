"""What a call from Python costs beside the same call from C++, and beside FAISS on a small input.

usage: python python/bench/overhead.py TRAIN.npy TEST.npy     (needs faiss-cpu)

The contenders take turns, and each figure is the least of its runs.
"""

import json
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import faiss
import numpy as np

import hullscope


def timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def program_seconds(*arguments: str) -> float:
    """The call's own time inside the C++ program, without starting it or opening the files."""
    command = [sys.executable, "-m", "hullscope", *arguments, "--device", "cpu", "--json"]
    return float(json.loads(subprocess.check_output(command))["seconds"])


def least(rounds: int, *contenders: Callable[[], float]) -> list[float]:
    runs = [[contender() for contender in contenders] for _ in range(rounds)]
    return [min(times) for times in zip(*runs, strict=True)]


def main(train_path: str, test_path: str) -> None:
    train, test = np.load(train_path), np.load(test_path)
    calls: dict[tuple[str, ...], Callable[[], object]] = {
        ("dimension", train_path): lambda: hullscope.intrinsic_dimension(train, device="cpu"),
        ("membership", train_path, test_path): lambda: hullscope.hull_membership(
            train, test, device="cpu"
        ),
    }
    for arguments, call in calls.items():
        python, native = least(10, partial(timed, call), partial(program_seconds, *arguments))
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        print(
            f"{arguments[0]}: Python {python:.3f} s, C++ {native:.3f} s; Python and NumPy "
            f"allocated {peak / 1e6:.2f} MB for {train.nbytes / 1e6:.1f} MB of rows"
        )

    small = np.random.default_rng(0).standard_normal((1000, 32), dtype=np.float32)
    index = faiss.IndexFlatL2(32)
    index.add(small)

    def best_of_a_burst(call: Callable[[], object]) -> float:
        # The other's threads spin for a while after its last call.
        time.sleep(0.05)
        return min(timed(call) for _ in range(20))

    ours, theirs = least(
        20,
        partial(best_of_a_burst, lambda: hullscope.intrinsic_dimension(small, device="cpu")),
        partial(best_of_a_burst, lambda: index.search(small, 21)),
    )
    print(f"1,000 x 32: dimension {1e3 * ours:.2f} ms, FAISS's search {1e3 * theirs:.2f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
