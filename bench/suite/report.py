"""The results as JSON and as a Markdown page."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

from .jobs import GROUPS
from .records import OURS, Measurement, Outcome, Results
from .timing import CONTENDERS
from .verdicts import HOLDS, Judgement, judge_all, memory_limit, over_memory, share_of_peak

FORMAT_VERSION = 1


def figure(value: float) -> str:
    """Three significant digits, without an exponent."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


def duration(seconds: float) -> str:
    return f"{figure(1000 * seconds)} ms" if seconds < 0.9995 else f"{figure(seconds)} s"


def time_of(measurement: Measurement, seconds: float | None = None) -> str:
    sample = f" (from {measurement.sample:,} queries)" if measurement.sample else ""
    return duration(seconds or measurement.seconds) + sample


def title(outcome: Outcome) -> str:
    return outcome.job.name.partition("/")[2].replace("/", " ")


def table(header: list[str], rows: Iterable[list[str]]) -> list[str]:
    return [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)] + [""]


def agreement(outcome: Outcome, device: str) -> str:
    checks = [m for m in outcome.measurements if m.device == device and m.agrees is not None]
    differing = [m.contender for m in checks if not m.agrees]
    if differing:
        return f"**differ: {', '.join(differing)}**"
    return "agree" if checks else "unchecked"


def verdict_of(judgement: Judgement) -> str:
    shown = judgement.verdict if judgement.verdict == HOLDS else f"**{judgement.verdict}**"
    return f"{judgement.target.ratio:,g}: {shown}"


def comparisons(outcome: Outcome, judged: list[Judgement], device: str) -> Iterator[list[str]]:
    """The peer, its time, the ratio and the target, for each line that the job takes."""
    for each in judged:
        if each.baseline and each.seconds and each.ratio:
            name = each.target.label or each.baseline.contender
            fastest = f", fastest of {n}" if (n := len(each.target.against)) > 1 else ""
            time = time_of(each.baseline, each.seconds)
            yield [name + fastest, time, figure(each.ratio), verdict_of(each)]
        else:
            yield ["", "", "", verdict_of(each)]
    if judged:
        return
    ours, peers = outcome.timed(OURS, device), outcome.peers(device)
    for peer in peers if ours else []:
        assert ours
        yield [peer.contender, time_of(peer), figure(peer.seconds / ours.seconds), ""]
    if not (ours and peers):
        yield [""] * 4


def job_rows(outcome: Outcome, judged: list[Judgement], device: str) -> Iterator[list[str]]:
    ours = outcome.timed(OURS, device)
    memory = f"{ours.peak_bytes / 1e6:,.0f} of {memory_limit(outcome) / 1e6:,.0f}" if ours else ""
    if over_memory(outcome):
        memory = f"**{memory}**"
    before = [title(outcome), time_of(ours) if ours else "not run"]
    after = [agreement(outcome, device), *([memory] if device == "cpu" else [])]
    for cells in comparisons(outcome, judged, device):
        yield [*before, *(cells if device == "cpu" else cells[:-1]), *after]
        before, after = [""] * len(before), [""] * len(after)


def summary(results: Results, judgements: list[Judgement]) -> list[str]:
    rows = []
    for group, heading in GROUPS.items():
        judged = [each for each in judgements if each.outcome.job.group == group]
        if timed := [each for each in judged if each.ratio]:
            worst = min(timed, key=lambda each: (each.ratio or 0) / each.target.ratio)
            ratio = f"{figure(worst.ratio or 0)} for a target of {worst.target.ratio:,g}"
            least = f"{title(worst.outcome)}: {ratio}"
        if judged:
            held = sum(each.verdict == HOLDS for each in judged)
            rows.append([heading, f"{held} of {len(judged)}", least if timed else ""])
    peaks = {
        ours.peak_bytes / memory_limit(outcome): outcome
        for outcome in results.outcomes
        if (ours := outcome.timed(OURS))
    }
    if peaks:
        measured = [outcome for outcome in results.outcomes if outcome.timed(OURS)]
        held = sum(not over_memory(outcome) for outcome in measured)
        least = f"{title(peaks[max(peaks)])}: {max(peaks):.0%} of the limit"
        rows.append(["Peak memory", f"{held} of {len(measured)}", least])
    return table(["targets", "held", "least margin"], rows) if rows else []


def problems(results: Results) -> list[str]:
    found: dict[str, None] = {}
    for outcome in results.outcomes:
        if outcome.problem:
            found[f"- {outcome.job.name} did not run: {outcome.problem}."] = None
        for each in outcome.measurements:
            where = f" in {outcome.job.name}" if each.problem.startswith("failed") else " is"
            if each.problem:
                found[f"- {each.contender}{where} {each.problem}."] = None
    return ["## Not measured", "", *found, ""] if found else []


def setting(results: Results) -> list[str]:
    measured = [m for outcome in results.outcomes for m in outcome.measurements if m.version]
    versions = {f"{CONTENDERS[m.contender].package} {m.version}" for m in measured}
    lines = [f"    {results.command}", ""]
    for device, description in results.devices.items():
        paths = sorted({m.kernel_path for m in measured if m.device == device} - {""})
        peak = f"{figure(results.peaks[device] / 1e9)} GFLOP/s"
        precision = "float32" if device == "cpu" else "float16"
        lines.append(
            f"- {device}: {description}; kernel path {', '.join(paths) or 'unknown'}; "
            f"{peak} in a {precision} matrix product."
        )
    return [
        *lines,
        f"- {results.threads} threads for every contender; {results.seconds / 60:.1f} minutes.",
        f"- {', '.join(sorted(versions, key=str.lower))}.",
        "",
        "A ratio is the other's time over hullscope's. A time that is *from N queries* is scaled "
        "up from that sample.",
        "",
    ]


def markdown(results: Results, plots: list[str]) -> str:
    judgements = judge_all(results)
    lines = ["# Benchmark results", "", *setting(results), *summary(results, judgements)]
    lines += problems(results)
    lines += [line for plot in plots for line in (f"![{Path(plot).stem}]({plot})", "")]
    for device in results.devices:
        on_cpu = device == "cpu"
        header = ["job", OURS, "against", "its time", "ratio"]
        header += ["target", "answers", "peak MB"] if on_cpu else ["answers"]
        for group, heading in GROUPS.items():
            rows = [
                row
                for outcome in results.outcomes
                if outcome.job.group == group and not (on_cpu and outcome.job.when == "gpu")
                for row in job_rows(
                    outcome, [j for j in judgements if on_cpu and j.outcome is outcome], device
                )
            ]
            if rows:
                lines += [f"## {heading}{'' if on_cpu else f', on {device}'}", ""]
                lines += table(header, rows)
    return "\n".join(lines)


def as_json(results: Results) -> str:
    """One line for each job, after one for the run."""
    judgements = judge_all(results)
    jobs = []
    for outcome in results.outcomes:
        record = asdict(outcome)
        del record["job"]
        for measurement in record["measurements"]:
            del measurement["rows"]
            measurement["runs"] = [float(f"{run:.4g}") for run in measurement["runs"]]
        record["memory_limit"] = memory_limit(outcome)
        record["share_of_peak"] = {d: share_of_peak(results, outcome, d) for d in results.devices}
        record["targets"] = [
            {**asdict(each.target), "measured": each.ratio, "verdict": each.verdict}
            for each in judgements
            if each.outcome is outcome
        ]
        jobs.append(json.dumps({"name": outcome.job.name, **record}))
    run = {"format_version": FORMAT_VERSION, **vars(results)}
    del run["outcomes"]
    return json.dumps(run)[:-1] + ', "jobs": [\n' + ",\n".join(jobs) + "\n]}\n"


def progress(outcome: Outcome) -> str:
    """One line on a job that has just ended."""
    parts = [
        f"{m.contender}{'' if m.device == 'cpu' else f' ({m.device})'} "
        + (m.problem or duration(m.seconds) + (" DIFFERS" if m.agrees is False else ""))
        for m in outcome.measurements
    ]
    return f"{outcome.job.name}: {outcome.problem or '; '.join(parts)}"
