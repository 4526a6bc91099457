"""A network's accuracy and geometry, epoch by epoch: what Figures 2 and 6 share."""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch
from matplotlib.figure import Figure
from torch import Tensor, nn

from hullscope.torch import GeometryMonitor

from .datasets import Split
from .settings import Numbers, Settings

Batches = list[tuple[Tensor, Tensor]]

_BATCH = 500
_KEPT = (
    *("seed", "epoch", "status", "rows", "width", "k", "components", "accuracy", "test_accuracy"),
    *("dimension", "log_volume", "log_volume_std_error", "log_volume_normalized", "scale"),
    *("probability", "projected_probability", "distance", "held_out_distance", "novel_share"),
)


def follow(
    model: nn.Module,
    layer: str,
    training: Iterable[int],
    data: tuple[Split, Split],
    settings: Settings,
) -> Iterator[Numbers]:
    """Measures `layer` before training, and whenever `training` yields the epochs it has done."""
    device = next(model.parameters()).device
    train, test = (_batches(split, device) for split in data)
    monitor = GeometryMonitor(
        model,
        layer,
        measures=["dimension", "membership", "distance", "volume"],
        pooling="mean",  # The paper's Eq. 7.
        components=3 if settings.size == "tiny" else 16,
        std_error=0.1,
        seed=settings.seed,
        **settings.placement,
    )

    def measured(epoch: int) -> Numbers:
        monitor.measure(train, test, epoch)
        accuracy = {"accuracy": _accuracy(model, train), "test_accuracy": _accuracy(model, test)}
        return {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in (monitor.history[-1] | accuracy | {"seed": settings.seed}).items()
            if name in _KEPT
        }

    yield measured(0)
    yield from map(measured, training)


def _batches(split: Split, device: torch.device) -> Batches:
    images, labels = (torch.tensor(part, device=device).split(_BATCH) for part in split)
    return list(zip(images, labels, strict=True))


@torch.no_grad()
def _accuracy(model: nn.Module, batches: Batches) -> float:
    model.eval()
    right = torch.cat([model(images).argmax(dim=1) == labels for images, labels in batches])
    return float(right.double().mean())


def draw(numbers: Numbers) -> Figure:
    """A row for each network, with the paper's four panels and the distance to the hull.

    A line is the mean over the seeds, and its band is their range.
    """
    runs = numbers["runs"]
    figure = Figure(figsize=(15, 0.4 + 3 * len(runs)), layout="constrained")
    figure.suptitle(numbers["title"], fontweight="bold")
    rows = figure.subfigures(len(runs), squeeze=False)[:, 0]
    for row, (name, history) in zip(rows, runs.items(), strict=True):
        projected = f"{history[0]['components']} components"
        panels = {
            "Accuracy": {"accuracy": "training", "test_accuracy": "test"},
            "Intrinsic dimension": {"dimension": f"k = {history[0]['k']}"},
            f"Log volume, {projected}": {
                "log_volume": "raw",
                "log_volume_normalized": "at unit scale",
            },
            "Interpolation probability": {"probability": "full space"},
            "Distance to the hull, in radii": {"distance": "test", "held_out_distance": "held out"},
        }
        if history[0]["components"] < history[0]["width"]:
            panels["Interpolation probability"]["projected_probability"] = projected
        row.suptitle(name)
        epochs = sorted({entry["epoch"] for entry in history})
        for axes, (title, curves) in zip(row.subplots(1, len(panels)), panels.items(), strict=True):
            for field, label in curves.items():
                values = [
                    np.array([entry[field] for entry in history if entry["epoch"] == epoch], float)
                    for epoch in epochs
                ]
                low, mean, high = ([*map(of, values)] for of in (np.min, np.mean, np.max))
                axes.plot(epochs, mean, "o-", markersize=3, label=label)
                axes.fill_between(epochs, low, high, alpha=0.25)
            axes.set(title=title, xlabel="epoch")
            axes.locator_params("x", integer=True)
            axes.legend()
        for axes in row.axes[-2:]:
            axes.set_ylim(bottom=-0.01 * axes.get_ylim()[1])
    return figure
