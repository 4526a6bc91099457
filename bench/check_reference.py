"""Checks the command line against known answers on the reference inputs.

docs/reference/performance.md describes them.
"""

import argparse
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

# By float64 brute force: the mean and harmonic estimates at k = 20, the mean at k = 10, and TwoNN.
DIMENSIONS = {
    "mlp16": (7.545362, 7.027468, 8.275290, 7.790800),
    "mlp32": (7.696441, 7.161532, 8.497682, 8.044856),
    "mlp128": (8.081306, 7.485476, 8.931685, 8.512013),
    "mnist": (15.086379, 13.367633, 16.440090, 14.902422),
}
# By two independent solvers. A few rows are within 1e-5 of the boundary.
INSIDE = [
    ("mlp16", "all", 334),
    ("mlp32", "all", 0),
    ("mlp128", "all", 0),
    ("mlp128", "4", 9976),
    ("mlp128", "8", 9682),
    ("mlp128", "16", 342),
    ("mnist", "16", 56),
    ("mnist", "32", 0),
]
# Of mlp128's first test rows; SciPy's nnls agrees.
DISTANCES = (0.80780547, 2.16706354, 0.15655827)
# Input, rows, components, log volume, and its standard error (0 for a closed form or Qhull).
VOLUMES = [
    ("cube10", None, "all", 6.931472, 0),
    ("cross60", None, "all", -147.039343, 0),
    ("simplex30", None, "all", -74.658236, 0),
    ("mlp128_train", None, "3", 13.964357, 0),
    ("mlp128_train", None, "6", 24.508384, 0),
    ("mlp128_train", None, "7", 27.317149, 0),
    ("sphere20", None, "all", -15.121, 0.004),
    ("mlp16_train", 2000, "all", 27.394, 0.007),
    ("mlp16_train", None, "all", 31.93, 0.01),
    ("mlp32_train", 10000, "all", 20.12, 0.02),
]

# What was measured, its value, the right value, and how far apart they may be.
Check = tuple[str, float, float, float]


@dataclass
class Program:
    path: Path
    device: str
    inputs: Path

    def run(self, command: str, *arguments: object) -> Any:
        options = [*map(str, arguments), "--device", self.device, "--json"]
        return json.loads(subprocess.check_output([self.path, command, *options]))

    def file(self, name: str) -> Path:
        return self.inputs / f"{name}.npy"


def first_rows(program: Program, name: str, rows: int | None, scratch: Path) -> Path:
    if rows is None:
        return program.file(name)
    np.save(scratch / "rows.npy", np.load(program.file(name))[:rows])
    return scratch / "rows.npy"


def checks(program: Program, scratch: Path) -> Iterator[Check]:
    for name, (mean, harmonic, mean_at_10, twonn) in DIMENSIONS.items():
        file = program.file(f"{name}_train")
        result = program.run("dimension", file, "--pooling=mean", "--all-methods")
        yield f"dimension {name}", result["value"], mean, 1e-6
        yield f"dimension {name}, harmonic", result["harmonic"], harmonic, 1e-6
        yield f"dimension {name}, k = 10", result["by_k"][10 - 2], mean_at_10, 1e-6
        by_method = {each["method"]: each["value"] for each in result["by_method"]}
        yield f"dimension {name}, TwoNN", by_method["twonn"], twonn, 1e-6

    for name, components, inside in INSIDE:
        files = program.file(f"{name}_train"), program.file(f"{name}_test")
        result = program.run("membership", *files, "--components", components)
        found = math.nan if result["undecided"] else result["inside_count"]
        yield f"inside {name}, {components} components", found, inside, 2

    queries = first_rows(program, "mlp128_test", len(DISTANCES), scratch)
    output = scratch / "distances.npy"
    program.run("membership", program.file("mlp128_train"), queries, "--distances", output)
    for row, (found, distance) in enumerate(zip(np.load(output), DISTANCES, strict=True)):
        yield f"distance mlp128, row {row}", found, distance, 1e-8

    for name, rows, components, log_volume, error in VOLUMES:
        file = first_rows(program, name, rows, scratch)
        result = program.run("volume", file, "--components", components, "--method=monte_carlo")
        label = f"volume {name}, {rows or 'all'} rows, {components} components"
        yield label, result["log_volume"], log_volume, 3 * math.hypot(error, result["std_error"])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, help="the folder of reference inputs")
    parser.add_argument("--program", type=Path, default=Path("build/bin/hullscope"))
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    program = Program(options.program, options.device, options.inputs)
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        for label, found, right, allowed in checks(program, Path(scratch)):
            passed = abs(found - right) <= allowed
            failures += not passed
            verdict = "ok" if passed else "WRONG"
            print(
                f"{label:<52}{found:>15.9g}{right:>15.9g} +- {allowed:<8.2g}{verdict}", flush=True
            )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
