"""The results as plots. Each has one line for each job."""

from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from .records import OURS, Outcome, Results
from .report import figure, title
from .verdicts import judge_all, share_of_peak

# For each series, pairs of a job and its figure.
Series = dict[str, list[tuple[Outcome, float]]]

MARKERS = "os^vD<>pXP*h"
TARGET = "target"


def dots(file: Path, series: Series, label: str, line_at: float | None = None) -> None:
    jobs = {outcome.job.name: outcome for points in series.values() for outcome, _ in points}
    order = sorted(jobs.values(), key=lambda outcome: outcome.job.kind)
    height = {outcome.job.name: -i for i, outcome in enumerate(order)}
    canvas = Figure(figsize=(8, 1.5 + 0.16 * len(jobs)), layout="constrained")
    axes = canvas.subplots()
    for i, (name, points) in enumerate(series.items()):
        marker, colour = ("|", "black") if name == TARGET else (MARKERS[i % 12], f"C{i}")
        values, heights = zip(*((v, height[o.job.name]) for o, v in points), strict=True)
        axes.scatter(
            values, heights, 70 if name == TARGET else 22, colour, marker=marker, label=name
        )
    if line_at:
        axes.axvline(line_at, color="grey", linewidth=1)
    axes.set(xscale="log", xlabel=label, ylim=(-len(jobs), 1))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: figure(value)))
    axes.set_yticks(list(height.values()), map(title, order), fontsize=8)
    axes.grid(color="0.9")
    axes.set_axisbelow(True)
    canvas.legend(loc="outside upper center", ncols=4, fontsize=8, frameon=False)
    canvas.savefig(file, dpi=90)


def against_peers(results: Results, device: str, searches: bool) -> Series:
    series: Series = defaultdict(list)

    def wanted(outcome: Outcome) -> bool:
        searching = outcome.job.kind in ("dimension", "neighbours")
        return searching == searches and outcome.job.group != "interfaces"

    for outcome in filter(wanted, results.outcomes):
        if ours := outcome.timed(OURS, device):
            for peer in outcome.peers(device):
                series[peer.contender].append((outcome, peer.seconds / ours.seconds))
    for each in judge_all(results) if device == "cpu" else []:
        if each.ratio and wanted(each.outcome) and each.target.against != (OURS,):
            if each.target.label:
                name = "volesti, stated" if "volesti" in each.target.label else each.target.label
                series[name].append((each.outcome, each.ratio))
            series[TARGET].append((each.outcome, each.target.ratio))
    return series


def draw(results: Results, folder: Path) -> list[str]:
    """Returns the names of the files. A plot that would be empty is left out."""
    plots: list[tuple[str, Series, str, float | None]] = []
    times: Series = defaultdict(list)
    shares: Series = defaultdict(list)
    for device in results.devices:
        for name, searches in (("neighbours", True), ("hull", False)):
            series = against_peers(results, device, searches)
            label = f"the peer's time over hullscope's, on {device}"
            plots.append((f"{name}-{device.replace(':', '')}", series, label, 1))
        for outcome in results.outcomes:
            if ours := outcome.timed(OURS, device):
                times[device].append((outcome, ours.seconds))
            share = share_of_peak(results, outcome, device)
            if share and outcome.job.group in ("flat", "outside", "untuned", "large"):
                shares[device].append((outcome, 100 * share))
    if len(times) > 1:
        plots.append(("cpu-against-gpu", times, "hullscope's time in seconds", None))
    label = "all pairs' products over the call's time, in % of the measured peak"
    plots.append(("share-of-peak", shares, label, 100))
    for name, series, label, line_at in plots:
        if series:
            dots(folder / f"{name}.png", series, label, line_at)
    return [f"{name}.png" for name, series, *_ in plots if series]
