#!/usr/bin/env python3
"""Print what exporting an interpolator costs, and how well onnxruntime agrees with `predict`."""

import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

import hullscope

QUERIES = 500


def measure(rows: int, dimension: int, path: Path) -> str:
    rng = np.random.default_rng(0)
    x = rng.random((rows, dimension))
    model = hullscope.SimplexInterpolator(x, rng.normal(size=rows), device="cpu", threads=1)
    simplices = model.to_torch().simplices.numpy()
    start = time.process_time()
    model.to_onnx(path)
    export_seconds = time.process_time() - start

    # Half are inside a simplex, and half on a facet.
    weights = rng.dirichlet(np.ones(dimension + 1), QUERIES)
    weights[np.arange(0, QUERIES, 2), rng.integers(dimension + 1, size=QUERIES // 2)] = 0
    weights /= weights.sum(axis=1, keepdims=True)
    queries = np.einsum("qj,qjc->qc", weights, x[rng.choice(simplices, QUERIES)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    start = time.process_time()
    (values,) = session.run(["y"], {"x": queries})
    query_seconds = (time.process_time() - start) / QUERIES
    difference = np.abs(values - np.asarray(model.predict(queries))).max()
    return (
        f"| {rows:,} x {dimension} | {len(simplices):,} | {export_seconds:.2f} s "
        f"| {path.stat().st_size / 1e6:.1f} MB | {query_seconds * 1e3:.1f} ms | {difference:.0e} |"
    )


if __name__ == "__main__":
    print("| rows | simplices | `to_onnx` | file | onnxruntime, each query | largest difference |")
    print("| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for shape in [(2000, 2), (20000, 2), (2000, 3), (200, 4), (60, 6)]:
            print(measure(*shape, Path(folder) / "network.onnx"), flush=True)
