"""Draws result files of hullscope-bench side by side. See docs/guides/gpus.md.

It needs matplotlib, and writes benchmarks.png.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from matplotlib import pyplot, ticker

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("files", type=Path, nargs="+", help="from --benchmark_out")

# The median milliseconds of each case, for each file, device and kernel path.
series: dict[str, dict[str, float]] = defaultdict(dict)
for file in parser.parse_args().files:
    for run in json.loads(file.read_text())["benchmarks"]:
        if run.get("aggregate_name") == "median":
            job, workload, device, path, _ = run["run_name"].split("/")
            series[f"{file.stem}: {device}, {path}"][f"{job}/{workload}"] = run["real_time"]

figure, axes = pyplot.subplots(figsize=(8, 2.8), layout="constrained")
for name, times in series.items():
    axes.plot(list(times.values()), list(times), "o", alpha=0.8, label=name)
axes.set(xscale="log", xlabel="median time, ms")
axes.xaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
axes.xaxis.set_major_formatter("{x:g}")
axes.minorticks_off()
axes.margins(y=0.15)
axes.invert_yaxis()
axes.grid(axis="y", color="0.9")
figure.legend(loc="outside upper center", ncols=2, frameon=False)
figure.savefig("benchmarks.png")
