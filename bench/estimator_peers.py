"""Compares each estimator of dimension with its peer's value and CPU time, on one thread.

It needs `pip install . scikit-dimension dadapy` (docs/estimators.md).
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from dadapy import IdEstimation
from skdim import id as skdim
from threadpoolctl import threadpool_limits

import hullscope

# DADApy's Gride takes powers of two.
K = 16


def scikit_dimension(name: str, rows: Any, **options: int) -> float:
    return float(getattr(skdim, name)().fit(rows, **options).dimension_)


def dadapy_gride(rows: Any) -> float:
    estimates = IdEstimation(rows, maxk=K, n_jobs=1).return_id_scaling_gride(range_max=K)[0]
    return float(estimates[-1])


PEERS: dict[Any, tuple[str, Callable[[Any], float]]] = {
    "twonn": ("scikit-dimension", partial(scikit_dimension, "TwoNN")),
    "gride": ("DADApy", dadapy_gride),
    "mom": ("scikit-dimension", partial(scikit_dimension, "MOM", n_neighbors=K)),
    "mada": ("scikit-dimension", partial(scikit_dimension, "MADA", n_neighbors=K)),
}


def ours(method: Any, rows: Any) -> float:
    return hullscope.intrinsic_dimension(rows, K, method, "mean", device="cpu", threads=1).value


def timed(estimate: Callable[[Any], float], rows: Any) -> tuple[float, float]:
    estimate(rows[:200])
    start = time.process_time()
    return estimate(rows), time.process_time() - start


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a .npy matrix without repeated rows")
    parser.add_argument("--rows", type=int, default=10_000, help="MADA's peer stores all pairs")
    options = parser.parse_args()
    rows = np.load(options.file)[: options.rows].astype(np.float64)
    threadpool_limits(1)
    worst = 0.0
    for method, (package, peer) in PEERS.items():
        value, seconds = timed(partial(ours, method), rows)
        expected, peer_seconds = timed(peer, rows)
        worst = max(worst, abs(value - expected))
        print(
            f"{method:<6}{value:10.6f} in {seconds:.3f} s; "
            f"{package} differs by {abs(value - expected):.0e}, in {peer_seconds:.2f} s",
            flush=True,
        )
    return 0 if worst < 1e-6 else 1


if __name__ == "__main__":
    sys.exit(main())
