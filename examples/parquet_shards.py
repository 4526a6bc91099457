"""A set that is larger than the memory it may use. See docs/guides/large-set.md.

`write` makes Parquet shards of simulated embeddings in a folder, and `measure` reads them under a
memory limit and writes large-set.png. It needs hullscope[arrow,plot].
"""

import argparse
import re
import threading
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from matplotlib import pyplot

import hullscope

SHARDS, WIDTH, DIMENSION = 10, 256, 10
MIB = 2**20


def write(folder: Path, rows: int) -> None:
    """The rows lie on a curved surface: a cube of DIMENSION sides, bent by a random layer."""
    rng = np.random.default_rng(0)
    weights = rng.normal(0, 0.5, (DIMENSION, WIDTH)).astype(np.float32)
    folder.mkdir(parents=True, exist_ok=True)
    sizes = {f"train-{i}": rows // SHARDS for i in range(SHARDS)} | {"test": 1000}
    for name, count in sizes.items():
        values = np.tanh(rng.uniform(-1, 1, (count, DIMENSION)).astype(np.float32) @ weights)
        vectors = pa.FixedSizeListArray.from_arrays(values.ravel(), WIDTH)
        table = pa.table({"id": np.arange(count), "emb": vectors})
        options = {"row_group_size": 10_000, "use_dictionary": False}
        pq.write_table(table, folder / f"{name}.parquet", **options)


def own_memory() -> float:
    """The process's memory in MiB, without mapped files, which the system can drop at any time."""
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def watch_memory(samples: list[float], done: threading.Event) -> None:
    while not done.wait(0.02):
        samples.append(own_memory())


def measure(folder: Path, limit: int) -> None:
    memory, done, start = [own_memory()], threading.Event(), time.process_time()
    threading.Thread(target=watch_memory, args=(memory, done), daemon=True).start()
    run: hullscope.RunOptions = {"memory_limit": limit * MIB}

    train = hullscope.read(folder / "train-*.parquet:emb", memory_limit=limit * MIB)
    count, width = train.shape
    print(f"{count:,} x {width} values, {4 * count * width / MIB:,.0f} MiB")
    print(hullscope.intrinsic_dimension(train, anchors=2000, **run), end="\n\n")
    print(hullscope.hull_membership(train, folder / "test.parquet:emb", components=8, **run))
    done.set()
    seconds, gained = time.process_time() - start, max(memory) - memory[0]
    print(f"\nIn all: {seconds:.0f} s of processor time, and {gained:.0f} MiB of memory")

    # The estimate depends on how many rows are searched, so a sample cannot stand for the set.
    sizes = [count // 4**i for i in range(4, -1, -1)]
    rows = np.asarray(train)
    results = [hullscope.intrinsic_dimension(rows[:n], anchors=2000, **run) for n in sizes]
    values, errors = np.array([(result.value, result.std_error) for result in results]).T
    figure, axes = pyplot.subplots(figsize=(6, 3), layout="constrained")
    axes.errorbar(sizes, values, 1.96 * errors, marker="o", label="estimate, with its 95% interval")
    axes.axhline(DIMENSION, color="k", linestyle="--", label="true dimension")
    axes.set(xscale="log", xlabel="rows that are searched", ylabel="intrinsic dimension")
    axes.legend(fontsize="small")
    figure.savefig("large-set.png")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("step", choices=["write", "measure"])
parser.add_argument("folder", type=Path)
parser.add_argument("--rows", type=int, default=1_000_000, help="to write")
parser.add_argument("--limit", type=int, default=128, help="on memory, in MiB")
arguments = parser.parse_args()
if arguments.step == "write":
    write(arguments.folder, arguments.rows)
else:
    measure(arguments.folder, arguments.limit)
