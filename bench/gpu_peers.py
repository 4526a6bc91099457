"""Times the Python package on a GPU beside PyTorch and, if it is installed, FlashLib.

Input is float32 and already on the card. Recall is against float64, on a sample of rows.
"""

import argparse
import importlib.util
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch

import hullscope

K = 20
SAMPLE = 500
FRANK_WOLFE_STEPS = 200

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The result, and the fastest of four runs, or of two if they are slow."""
    times: list[float] = []
    while True:
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
        if len(times) == 4 or (len(times) > 1 and times[-1] > 1):
            return result, min(times)


def by_cdist(rows: torch.Tensor, queries: torch.Tensor) -> torch.Tensor:
    parts = queries.split(2**31 // len(rows) // 2)
    return torch.cat([torch.cdist(part, rows).topk(K + 1, largest=False).indices for part in parts])


def by_flashlib(rows: torch.Tensor) -> torch.Tensor:
    indices: torch.Tensor = importlib.import_module("flashlib").flash_knn(rows, rows, K + 1)[1]
    return indices


def compare_neighbours(name: str, rows: torch.Tensor) -> None:
    truth = by_cdist(rows.double(), rows[:SAMPLE].double())[:, 1:]

    def recall(indices: torch.Tensor) -> float:
        return float((truth[:, :, None] == indices[:SAMPLE, None, :]).any(dim=2).double().mean())

    _, ours = timed(partial(hullscope.intrinsic_dimension, rows, K))
    found = torch.as_tensor(hullscope.knn(rows, K).indices, device=rows.device)
    print(f"dimension {name}: {1e3 * ours:.1f} ms, recall {recall(found):.4f}")
    some = rows[:60_000]
    indices, seconds = timed(partial(by_cdist, rows, some))
    seconds *= len(rows) / len(some)
    label = f"cdist and topk, from {len(some)} queries"
    print(f"  {label}: {1e3 * seconds:.1f} ms, recall {recall(indices):.4f}")
    if importlib.util.find_spec("flashlib"):
        indices, seconds = timed(partial(by_flashlib, rows))
        print(f"  FlashLib: {1e3 * seconds:.1f} ms, recall {recall(indices):.4f}", flush=True)


def frank_wolfe(train: torch.Tensor, test: torch.Tensor) -> torch.Tensor:
    """Which queries a hyperplane separates, in whitened coordinates. It cannot prove one inside."""
    mean = train.mean(dim=0)
    factor = torch.linalg.cholesky(torch.cov(train.double().T))
    whitening = torch.linalg.inv(factor).T.float()
    rows, queries = (train - mean) @ whitening, (test - mean) @ whitening
    points = torch.zeros_like(queries)
    outside = torch.zeros(len(test), dtype=torch.bool, device=test.device)
    for _ in range(FRANK_WOLFE_STEPS):
        live = (~outside).nonzero()[:, 0]
        if len(live) == 0:
            break
        direction = queries[live] - points[live]
        scores, best = (direction @ rows.T).max(dim=1)
        outside[live] = scores < (direction * queries[live]).sum(dim=1)
        edge = rows[best] - points[live]
        step = (direction * edge).sum(dim=1) / edge.square().sum(dim=1).clamp(min=1e-30)
        points[live] += step.clamp(0, 1)[:, None] * edge
    return outside


def compare_membership(name: str, train: torch.Tensor, test: torch.Tensor) -> None:
    result, ours = timed(partial(hullscope.hull_membership, train, test))
    outside, theirs = timed(partial(frank_wolfe, train, test))
    print(f"membership {name}: {1e3 * ours:.1f} ms, {result.undecided} undecided")
    label = f"Frank-Wolfe, at most {FRANK_WOLFE_STEPS} steps"
    print(f"  {label}: {1e3 * theirs:.1f} ms, {int((~outside).sum())} undecided")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, help="the folder of reference inputs")
    inputs = parser.parse_args().inputs

    def load(name: str) -> torch.Tensor:
        return torch.from_numpy(np.load(inputs / f"{name}.npy")).cuda()

    print(torch.cuda.get_device_name(), "PyTorch", torch.__version__)
    for name in ("mlp16", "mlp128"):
        compare_membership(name, load(f"{name}_train"), load(f"{name}_test"))
    compare_neighbours("mlp128", load("mlp128_train"))
    torch.manual_seed(0)
    for count, width in ((20_000, 768), (1_000_000, 128)):
        compare_neighbours(f"{count} x {width}", torch.randn(count, width, device="cuda"))


if __name__ == "__main__":
    main()
