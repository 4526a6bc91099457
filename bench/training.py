"""Times the training monitor, and `differentiable_dimension` beside plain PyTorch, on the CPU.

usage: python bench/training.py [ROWS.npy]

The rows are a language model's states, 768 wide, or by default a curved manifold of that width.
Each time is the least of several runs.
"""

import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from hullscope.torch import GeometryMonitor, differentiable_dimension
from hullscope.torch._measures import ALL_MEASURES


def least_seconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def plain_dimension(x: Tensor, k: int = 20) -> Tensor:
    """The same estimate as it is usually written. It keeps a rows x rows matrix."""
    nearest = torch.cdist(x, x).topk(k + 1, largest=False).values[:, 1:]
    return (k - 1) / (nearest[:, -1:] / nearest).log().sum(1).mean()


def forward_and_backward(function: Callable[[Tensor], Tensor], x: Tensor) -> None:
    function(x.detach().requires_grad_()).backward()


def time_monitor(rows: Tensor) -> None:
    """The model does nothing, so the time is what the monitor adds to the forward passes."""
    train, test = rows[:10_000].split(256), rows[10_000:].split(256)
    print("| the monitor, 10,000 rows | seconds |\n| --- | --- |")
    choices = [ALL_MEASURES[:2], *((name,) for name in ALL_MEASURES)]
    for measures in choices:
        monitor = GeometryMonitor(nn.Identity(), "", measures=measures, device="cpu")
        seconds = least_seconds(partial(monitor.measure, train, test), 3)
        print(f"| {', '.join(measures)} | {seconds:.2f} |", flush=True)


def time_loss(rows: Tensor) -> None:
    print(
        "\n| rows x columns | ours, ms | `cdist` and `topk`, ms | speed-up |\n" + "| --- " * 4 + "|"
    )
    ours = partial(differentiable_dimension, device="cpu")
    for count, runs in (512, 50), (8192, 2):
        for width in 32, 128, rows.shape[1]:
            x = rows[:count, :width].contiguous()
            own, plain = (
                1e3 * least_seconds(partial(forward_and_backward, function, x), runs)
                for function in (ours, plain_dimension)
            )
            print(
                f"| {count:,} x {width} | {own:.1f} | {plain:.1f} | {plain / own:.1f} |", flush=True
            )


def main() -> None:
    torch.manual_seed(0)
    if len(sys.argv) > 1:
        rows = torch.from_numpy(np.load(sys.argv[1])).float().flatten(0, -2)
    else:
        rows = (torch.randn(12_000, 24) @ torch.randn(24, 768) / 5).tanh()
    time_monitor(rows)
    time_loss(rows[torch.randperm(len(rows))])


if __name__ == "__main__":
    main()
