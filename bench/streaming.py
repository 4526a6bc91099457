"""Times the command line on float16 files that it streams, and measures its own memory.

usage: python bench/streaming.py INPUTS FOLDER [--program build/bin/hullscope] [--jobs REGEX]

INPUTS holds mlp128_train.npy and mlp128_test.npy. FOLDER gets 5.5 GB of files, which are reused.
The exit status is 1 if a target is missed or streaming changes an answer.
"""

import argparse
import json
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

WIDTH = 128
FITS, LARGE = 600_000, 10_000_000
LIMIT = "128M"
MOST_RATIO = 1.5
MOST_BYTES = 1e9

Draw = Callable[[np.random.Generator, int], Any]


class Run(NamedTuple):
    seconds: float
    own_bytes: int
    answer: Any


def blends(rows: Any) -> Draw:
    """Rows like these: each lies near one of them, towards another, with a little noise."""

    def draw(random: np.random.Generator, count: int) -> Any:
        near, far = rows[random.integers(len(rows), size=(2, count))]
        share = random.uniform(0, 0.3, (count, 1)).astype(np.float32)
        return near + share * (far - near) + 0.01 * rows.std(0) * gaussian(random, count)

    return draw


def gaussian(random: np.random.Generator, count: int) -> Any:
    return random.standard_normal((count, WIDTH), np.float32)


def written(path: Path, count: int, draw: Draw) -> str:
    if not path.exists():
        partial = path.with_suffix(".partial")
        random = np.random.default_rng(count)
        rows = np.lib.format.open_memmap(partial, "w+", np.float16, (count, WIDTH))
        for first in range(0, count, 100_000):
            rows[first : first + 100_000] = draw(random, min(100_000, count - first))
        rows.flush()
        partial.rename(path)
    return str(path)


def measure(command: list[str]) -> Run:
    """Its own memory is what is resident and not a mapped file, sampled every 20 ms."""
    start = time.perf_counter()
    peak = 0
    with subprocess.Popen([*command, "--json"], stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            if found := re.search(r"RssAnon:\s*(\d+)", status):
                peak = max(peak, 1024 * int(found[1]))
            time.sleep(0.02)
        report = json.loads(process.communicate()[0])
    answer = [report.get(name) for name in ("value", "inside_count", "undecided")]
    return Run(time.perf_counter() - start, peak, answer)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("inputs", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--program", default="build/bin/hullscope")
    parser.add_argument("--jobs", default="")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    trained = [blends(np.load(given.inputs / f"mlp128_{role}.npy")) for role in ("train", "test")]

    print(f"| job | {FITS:,} rows in memory | under {LIMIT} | ratio | {LARGE:,} rows |")
    print("| --- | --- | --- | --- | --- |")
    met = True
    kinds: dict[str, list[Draw]] = {"trained": trained, "Gaussian": [gaussian] * 2}
    for kind, (train, test) in kinds.items():
        queries = written(given.folder / f"{kind}_queries.npy", 1000, test)
        for command, more in {"dimension": ["--anchors", "10000"], "membership": [queries]}.items():
            if not re.search(given.jobs, f"{command}, {kind}"):
                continue
            fits, large = (
                [given.program, command, written(given.folder / f"{kind}_{n}.npy", n, train), *more]
                for n in (FITS, LARGE)
            )
            whole = min(measure(fits) for _ in range(2))
            streamed = min(measure([*fits, "--memory-limit", LIMIT]) for _ in range(2))
            runs = whole, streamed, measure(large)
            cells = [f"{run.seconds:.1f} s, {run.own_bytes / 1e6:.0f} MB" for run in runs]
            ratio = streamed.seconds / whole.seconds
            cells.insert(2, f"{ratio:.2f}")
            print(f"| {command}, {kind} | {' | '.join(cells)} |", flush=True)
            met &= ratio <= MOST_RATIO and runs[2].own_bytes < MOST_BYTES
            met &= streamed.answer == whole.answer
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
