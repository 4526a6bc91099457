"""The monitor's entries, as files, scalars and pictures."""

from __future__ import annotations

import csv
import io
import json
import math
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from .._options import Pooling

History = list[dict[str, Any]]


@dataclass
class Entry:
    """One layer at one epoch. What was not measured is NaN or None."""

    epoch: int
    layer: str
    rows: int
    test_rows: int
    width: int
    k: int
    components: int | None
    status: Literal["ok", "partial", "diverged"] = "ok"
    dimension: float = math.nan
    dimension_std_error: float = math.nan
    probability: float = math.nan
    projected_probability: float = math.nan
    undecided: int | None = None
    log_volume: float = math.nan
    log_volume_normalized: float = math.nan
    log_volume_std_error: float = math.nan
    scale: float = math.nan
    rank: int | None = None
    explained_variance: float = math.nan
    device: str | None = None
    seconds: float = 0.0
    note: str | None = None
    pooling: Pooling = "harmonic"
    dimension_mean: float = math.nan
    dimension_harmonic: float = math.nan


def pooling_of(entry: dict[str, Any]) -> Pooling:
    """The pooling of an entry's `dimension`. Version 0.3 wrote none, and always took the mean."""
    pooling: Pooling = entry.get("pooling") or "mean"
    return pooling


_TITLES = {
    "dimension": "Intrinsic dimension",
    "probability": "Interpolation probability, full space",
    "projected_probability": "Interpolation probability, in components",
    "log_volume": "Log volume",
    "log_volume_normalized": "Log volume at unit scale",
    "scale": "Scale",
}


def scalars(entries: History) -> dict[str, float]:
    flat: dict[str, float] = {}
    for entry in entries:
        names = [name for name in _TITLES if entry["test_rows"] or "probability" not in name]
        names += ["dimension_mean", "dimension_harmonic"]
        flat |= {f"{entry['layer']}/{name}": entry[name] for name in names}
        flat[f"{entry['layer']}/diverged"] = float(entry["status"] == "diverged")
    return flat


def save(history: History, path: Path) -> None:
    text = io.StringIO()
    if path.suffix == ".csv":
        writer = csv.DictWriter(text, list(Entry.__annotations__), lineterminator="\n")
        writer.writeheader()
        writer.writerows(entry | {"pooling": pooling_of(entry)} for entry in history)
    elif path.suffix == ".jsonl":
        for entry in history:
            print(json.dumps({name: _finite(value) for name, value in entry.items()}), file=text)
    else:
        raise ValueError(f"the file's name must end in .jsonl or .csv, unlike {str(path)!r}")
    # Writing and then renaming keeps the previous epoch's file whole if the run is killed here.
    temporary = path.with_name(f"{path.name}.{os.getpid()}.partial")
    temporary.write_text(text.getvalue(), encoding="utf-8")
    temporary.replace(path)


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def plot(history: History) -> Figure:
    from .._plots import draw

    names = [name for name in _TITLES if any(math.isfinite(entry[name]) for entry in history)]
    if not names:
        raise ValueError("nothing has been measured yet")
    figure = draw([partial(_curves, history, name) for name in names])
    figure.axes[0].legend()
    return figure


def _curves(history: History, name: str, axes: Axes) -> None:
    for layer in dict.fromkeys(entry["layer"] for entry in history):
        own = [entry for entry in history if entry["layer"] == layer]
        epochs, values = ([entry[key] for entry in own] for key in ("epoch", name))
        label = f"layer {layer}, {own[-1]['components']} components"
        axes.plot(epochs, values, "o-", markersize=3, label=label)
    diverged = {entry["epoch"] for entry in history if entry["status"] == "diverged"}
    for count, epoch in enumerate(sorted(diverged)):
        axes.axvline(epoch, color="r", linestyle=":", label=None if count else "diverged")
    if "probability" in name:
        axes.set_ylim(-0.04, 1.04)
    axes.locator_params("x", integer=True)
    axes.set(title=_TITLES[name], xlabel="epoch")
    if name == "dimension":
        axes.set_ylabel(f"{pooling_of(history[-1])} pooling")
