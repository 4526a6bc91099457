"""The monitor's entries, as files, scalars and pictures."""

from __future__ import annotations

import csv
import io
import json
import math
import os
from collections.abc import Iterable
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
    k: int | None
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
    step: int | None = None
    method: str = "mle"
    metric: str = "euclidean"
    rankme: float = math.nan
    alpha: float = math.nan
    participation_ratio: float = math.nan
    distance: float = math.nan
    held_out_distance: float = math.nan
    novel_share: float = math.nan


def pooling_of(entry: dict[str, Any]) -> Pooling:
    """The pooling of an entry's `dimension`. Version 0.3 wrote none, and always took the mean."""
    pooling: Pooling = entry.get("pooling") or "mean"
    return pooling


# What is logged and plotted for each measure.
_TITLES = {
    "dimension": {"dimension": "Intrinsic dimension"},
    "spectrum": {
        "rankme": "RankMe",
        "alpha": "Decay of the variances (alpha)",
        "participation_ratio": "Participation ratio",
    },
    "membership": {
        "probability": "Interpolation probability, full space",
        "projected_probability": "Interpolation probability, in components",
    },
    "distance": {
        "distance": "Test rows' distance to the hull",
        "held_out_distance": "Held-out rows' distance to the hull",
        "novel_share": "Share of novel test rows",
    },
    "volume": {
        "log_volume": "Log volume",
        "log_volume_normalized": "Log volume at unit scale",
        "scale": "Scale",
    },
}


def scalars(entries: History, measures: Iterable[str]) -> dict[str, float]:
    names = [name for measure in measures for name in _TITLES[measure]]
    if "dimension" in names:
        names += ["dimension_mean", "dimension_harmonic"]
    flat: dict[str, float] = {}
    for entry in entries:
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

    titles = {name: title for own in _TITLES.values() for name, title in own.items()}
    names = [name for name in titles if any(math.isfinite(_number(e, name)) for e in history)]
    if not names:
        raise ValueError("nothing has been measured yet")
    figure = draw([partial(_curves, history, name, titles[name]) for name in names])
    figure.axes[0].legend()
    return figure


def _number(entry: dict[str, Any], name: str) -> float:
    """An older entry lacks the newer fields, and one that was read from JSON has None for NaN."""
    return math.nan if entry.get(name) is None else float(entry[name])


def _curves(history: History, name: str, title: str, axes: Axes) -> None:
    clock = "step" if all(entry.get("step") is not None for entry in history) else "epoch"
    for layer in dict.fromkeys(entry["layer"] for entry in history):
        own = [entry for entry in history if entry["layer"] == layer]
        times, values = ([_number(entry, key) for entry in own] for key in (clock, name))
        components = own[-1]["components"]
        label = f"layer {layer}, {components} components" if components else f"layer {layer}"
        axes.plot(times, values, "o-", markersize=3, label=label)
    diverged = {entry[clock] for entry in history if entry["status"] == "diverged"}
    for count, time in enumerate(sorted(diverged)):
        axes.axvline(time, color="r", linestyle=":", label=None if count else "diverged")
    if "probability" in name or "share" in name:
        axes.set_ylim(-0.04, 1.04)
    axes.locator_params("x", integer=True)
    axes.set(title=title, xlabel=clock)
    if name == "dimension":
        axes.set_ylabel(f"{pooling_of(history[-1])} pooling")
