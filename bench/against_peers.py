"""Times the command line beside FAISS and SciPy on the reference inputs, on all cores.

Our times are of the whole process, with reading and preparation; the peers' are of their calls.
"""

import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import faiss
import numpy as np
from check_reference import first_rows
from command_line import Program, parse_program
from scipy.optimize import nnls
from threadpoolctl import threadpool_limits

K = 20
REPEATS = 3
NNLS_QUERIES_PER_CORE = 8
# volesti (October 2024; cooling balls, billiard walk, error 0.1, one thread) is in no package
# index, so its times are stated ones, from a machine on which FAISS took this long on mlp128.
STATED_FAISS_SECONDS = 6.9
VOLESTI_SECONDS = [
    ("cube10", None, 63),
    ("sphere20", None, 470),
    ("mlp16_train", 2000, 452),
    ("cross60", None, 24),
]


def report(job: str, ours: float, peer: str, theirs: float) -> None:
    print(f"{job:<30}{ours:>9.3f} s   {peer:<28}{theirs:>9.1f} s{theirs / ours:>9.1f}x", flush=True)


def time_dimension(program: Program, name: str) -> float:
    """Returns FAISS's time."""
    file = program.file(f"{name}_train")
    rows = np.load(file)
    start = time.perf_counter()
    squares, _ = faiss.knn(rows, rows, K + 1)
    theirs = time.perf_counter() - start
    runs = [program.run("dimension", file, "--k", K) for _ in range(REPEATS)]
    ratios = np.log(squares[:, -1:] / squares[:, 1:-1]) / 2
    if not np.isclose(np.mean(1 / ratios.mean(axis=1)), runs[0][0]["value"], rtol=1e-3):
        raise SystemExit(f"FAISS's neighbours give another dimension of {name}")
    report(f"dimension {name}", min(run[1] for run in runs), "FAISS flat search", theirs)
    return theirs


def solve_by_nnls(train: Path, queries: np.ndarray) -> tuple[list[bool], float]:
    """Whether each query is inside, and the seconds that one core took."""
    rows = np.load(train).astype(np.float64)
    system = np.vstack([rows.T, np.ones(len(rows))])
    with threadpool_limits(1):
        start = time.perf_counter()
        inside = [nnls(system, np.append(query, 1.0))[1] < 1e-6 for query in queries]
        return inside, time.perf_counter() - start


def time_membership(program: Program, name: str, scratch: Path) -> None:
    train, test = program.file(f"{name}_train"), program.file(f"{name}_test")
    queries = np.load(test)
    cores = len(os.sched_getaffinity(0))
    sample = queries[: cores * NNLS_QUERIES_PER_CORE]
    with ProcessPoolExecutor(cores, get_context("spawn")) as pool:
        parts = list(pool.map(partial(solve_by_nnls, train), np.split(sample, cores)))
    theirs = sum(part[1] for part in parts) / cores * len(queries) / len(sample)
    verdicts = scratch / "inside.npy"
    ours = min(
        program.run("membership", train, test, "--inside", verdicts)[1] for _ in range(REPEATS)
    )
    if list(np.load(verdicts)[: len(sample)]) != [inside for part in parts for inside in part[0]]:
        raise SystemExit(f"nnls gives other verdicts on {name}")
    report(f"membership {name}", ours, f"nnls, from {len(sample)} queries", theirs)


def main() -> None:
    program = parse_program(__doc__)
    print(f"FAISS {faiss.__version__}, {len(os.sched_getaffinity(0))} cores")
    faiss_seconds = {name: time_dimension(program, name) for name in ("mlp32", "mlp128", "mnist")}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("mlp16", "mlp32", "mlp128"):
            time_membership(program, name, Path(folder))
        for name, rows, stated in VOLESTI_SECONDS:
            file = first_rows(program, name, rows, Path(folder))
            runs = [
                program.run("volume", file, "--method=monte_carlo", f"--seed={s}") for s in range(5)
            ]
            ours = sum(run[1] for run in runs) / len(runs)
            scaled = stated * faiss_seconds["mlp128"] / STATED_FAISS_SECONDS
            report(f"volume {name}, {rows or 'all'}", ours, f"volesti's {stated} s, scaled", scaled)
    for arguments in (("volume", "mlp32_train"), ("analyze", "mlp128_train", "mlp128_test")):
        ours = program.run(arguments[0], *map(program.file, arguments[1:]))[1]
        report(" ".join(arguments[:2]), ours, "FAISS's search of mlp128", faiss_seconds["mlp128"])


if __name__ == "__main__":
    main()
