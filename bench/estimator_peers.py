"""Compares each estimator of dimension with its peer's value and time.

docs/reference/estimators.md has the results.

It needs `pip install . scikit-dimension dadapy`. It fails if a value differs by more than 1e-5 of
itself, or for a random method by more than three times the spread over the seeds.
"""

import argparse
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from skdim import id as skdim
from threadpoolctl import threadpool_limits

import hullscope

# These methods differ from their peers in their default k, so both are given one. DADApy takes
# powers of two.
K = 16
WITH_K = "twonn", "gride", "mom", "mada"
RANDOM = "danco", "ph"
SCIKIT_DIMENSION = {
    "twonn": "TwoNN",
    "mom": "MOM",
    "mada": "MADA",
    "tle": "TLE",
    "ess": "ESS",
    "mind_ml": "MiND_ML",
    "corr_int": "CorrInt",
    "danco": "DANCo",
    "fisher_s": "FisherS",
    "lpca": "lPCA",
    "ph": "PH",
}


def peer(method: str, threads: int, rows: Any, seed: int) -> float:
    if method == "gride":
        from dadapy import IdEstimation

        search = IdEstimation(rows, maxk=K, n_jobs=threads)
        return float(search.return_id_scaling_gride(range_max=K)[0][-1])
    seeded = {"random_state": seed} if method in RANDOM else {}
    options = {"n_neighbors": K} if method in ("mom", "mada") else {}
    estimator = getattr(skdim, SCIKIT_DIMENSION[method])(**seeded)
    return float(estimator.fit(rows, **options).dimension_)


def ours(method: Any, threads: int, rows: Any, seed: int) -> float:
    options: dict[str, Any] = {"k": K, "pooling": "mean"} if method in WITH_K else {}
    return hullscope.intrinsic_dimension(
        rows, method=method, seed=seed, device="cpu", threads=threads, **options
    ).value


def timed(estimate: Callable[[Any, int], float], rows: Any, seeds: int) -> tuple[Any, float]:
    """The value for each seed, and the least time, after a small call that warms the code up."""
    estimate(np.random.default_rng(0).normal(size=(30, 4)), 0)
    values: list[float] = []
    times: list[float] = []
    while len(values) < seeds or (sum(times) < 0.5 and len(values) < 5):
        start = time.perf_counter()
        values.append(estimate(rows, len(values)))
        times.append(time.perf_counter() - start)
    return np.array(values), min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="a .npy matrix without repeated rows")
    parser.add_argument("--rows", type=int, default=1000, help="ESS and PH take the peer minutes")
    parser.add_argument("--methods", nargs="+", default=["gride", *SCIKIT_DIMENSION])
    parser.add_argument("--seeds", type=int, default=5, help="for each random method")
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    rows = np.load(options.file)[: options.rows].astype(np.float64)
    threadpool_limits(options.threads)
    agreed = True
    for method in options.methods:
        seeds = options.seeds if method in RANDOM else 1
        values, seconds = timed(partial(ours, method, options.threads), rows, seeds)
        expected, peer_seconds = timed(partial(peer, method, options.threads), rows, seeds)
        difference = abs(values.mean() - expected.mean())
        spread = np.hypot(values.std(), expected.std())
        agreed &= difference <= max(1e-5 * expected.mean(), 3 * spread)
        print(
            f"{method:<9}{values.mean():10.6f} in {seconds:.4f} s; the peer differs by "
            f"{difference:.0e}, with a spread of {spread:.0e}, in {peer_seconds:.3f} s "
            f"({peer_seconds / seconds:.1f} times)",
            flush=True,
        )
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
