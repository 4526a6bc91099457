"""Times the command line's reading of a 60,000 x 128 CSV beside pandas and NumPy, in CPU time.

usage: python bench/read_text.py build/bin/hullscope
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd


def cpu_seconds(work: Callable[[], object]) -> float:
    """The least of three runs, user and system, with child processes."""

    def used() -> float:
        whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, whose))

    times = []
    for _ in range(3):
        start = used()
        work()
        times.append(used() - start)
    return min(times)


def read(program: str, path: Path) -> None:
    """A whole process, which reads the file and then stops at a second one that is missing."""
    done = subprocess.run([program, "membership", path, ""], capture_output=True, text=True)
    if "No such file" not in done.stderr:
        raise RuntimeError(done.stderr)


def main() -> None:
    x = np.random.default_rng(0).normal(size=(60_000, 128)).astype(np.float32)
    writers: dict[str, tuple[Callable[[Path], object], int]] = {
        "DataFrame.to_csv, float32": (pd.DataFrame(x).to_csv, 1),
        "numpy.savetxt, 19 digits": (partial(np.savetxt, X=x, delimiter=","), 0),
        "numpy.savetxt, %.6f": (partial(np.savetxt, X=x, delimiter=",", fmt="%.6f"), 0),
    }
    print("| written by | size | hullscope | pandas.read_csv | numpy.loadtxt |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "x.csv")
        for name, (write, header_rows) in writers.items():
            write(path)
            readers: list[Callable[[], object]] = [
                partial(read, sys.argv[1], path),
                partial(pd.read_csv, path, header=0 if header_rows else None),
                partial(np.loadtxt, path, delimiter=",", skiprows=header_rows),
            ]
            times = " | ".join(f"{cpu_seconds(reader):.2f} s" for reader in readers)
            print(f"| {name} | {path.stat().st_size / 1e6:.0f} MB | {times} |", flush=True)


if __name__ == "__main__":
    main()
