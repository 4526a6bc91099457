"""Whether answers agree, and whether targets hold."""

import math
from dataclasses import dataclass

import numpy as np

from .records import OURS, Kind, Measurement, Outcome, Results, Target

HOLDS = "holds"


def agree(kind: Kind, standard: Measurement, other: Measurement, precise: bool) -> bool | None:
    """Compares the rows that both have, or else the values. None if they share neither."""
    count = min(len(standard.rows), len(other.rows))
    if count == 0:
        if standard.value is None or other.value is None:
            return None
        allowed = 4 * math.hypot(standard.std_error, other.std_error) + 1e-6
        return abs(standard.value - other.value) <= allowed
    right, found = np.array(standard.rows[:count]), np.array(other.rows[:count])
    if kind == "membership":
        decided = np.isfinite(found)
        # One row in thousands lies so near the boundary that a tolerance decides it.
        return bool(decided.any() and (right != found)[decided].sum() <= count // 3000)
    if kind == "interpolation":
        return bool(np.allclose(right, found, rtol=0, atol=1e-9, equal_nan=True))
    if kind == "scales":
        # hullscope leaves out a row whose distances tie, which moves an estimate by 1 / rows.
        return bool(np.allclose(right, found, rtol=1e-3))
    scale = np.abs(right) if kind == "dimension" else np.abs(right).mean()
    if precise:
        # A row that has a twin, or twins among its neighbours, has no agreed estimate.
        return bool(np.mean(np.abs(right - found) <= 1e-5 * scale) >= 0.99)
    # In float32, |x|^2 + |y|^2 - 2 x.y loses most of the digits of a short distance.
    return bool(np.mean(np.abs(right - found) <= 1e-2 * scale) >= 0.75)


def memory_limit(outcome: Outcome) -> int:
    """Twice the input, plus the output, plus 256 MB, plus four covariances where one is needed."""
    output = {
        "dimension": 8 * outcome.rows,
        "neighbours": 16 * outcome.job.k * outcome.queries,
        "membership": outcome.queries,
        "distance": 9 * outcome.queries,
        "interpolation": 9 * outcome.queries,
        "analyze": 8 * outcome.rows + outcome.queries,
    }
    searches = outcome.job.kind in ("dimension", "neighbours")
    matrices = 0 if searches or outcome.rows < outcome.columns else 4 * 8 * outcome.columns**2
    return 2 * outcome.input_bytes + output.get(outcome.job.kind, 0) + matrices + 256_000_000


def over_memory(outcome: Outcome) -> bool:
    ours = outcome.timed(OURS)
    return ours is not None and ours.peak_bytes > memory_limit(outcome)


def is_wrong(outcome: Outcome) -> bool:
    """Whether a contender failed, or an answer differs."""
    return any(m.agrees is False or m.problem.startswith("failed") for m in outcome.measurements)


@dataclass
class Judgement:
    outcome: Outcome
    target: Target
    # HOLDS, "MISSED", "DIFFERS", or "not judged: " and the reason.
    verdict: str
    # The fastest of the target's contenders, and the time that it stands for.
    baseline: Measurement | None = None
    seconds: float | None = None
    ratio: float | None = None


def judge(results: Results, outcome: Outcome, target: Target) -> Judgement:
    """A target holds only if every contender that it names was timed, and no answer differs."""
    ours = outcome.timed(OURS)
    if ours is None:
        problems = [m.problem for m in outcome.measurements if m.contender == OURS]
        reason = outcome.problem or f"{OURS} {next(iter(problems), 'did not run')}"
        return Judgement(outcome, target, f"not judged: {reason}")
    name = target.job or outcome.job.name
    source = next((other for other in results.outcomes if other.job.name == name), None)
    found = {peer: source.timed(peer) if source else None for peer in target.against}
    missing = ", ".join(peer for peer, measurement in found.items() if measurement is None)
    unjudged = f"not judged: no time for {missing}"
    baseline = min(filter(None, found.values()), key=lambda m: m.seconds, default=None)
    if baseline is None:
        return Judgement(outcome, target, unjudged)
    seconds = target.factor * baseline.seconds
    ratio = seconds / ours.seconds
    if any(measurement.agrees is False for measurement in outcome.measurements):
        verdict = "DIFFERS"
    elif ratio < target.ratio:
        verdict = "MISSED"
    else:
        verdict = unjudged if missing else HOLDS
    return Judgement(outcome, target, verdict, baseline, seconds, ratio)


def judge_all(results: Results) -> list[Judgement]:
    """The targets are for the CPU, so a run without it has none."""
    if "cpu" not in results.devices:
        return []
    return [
        judge(results, each, target) for each in results.outcomes for target in each.job.targets
    ]


def exit_status(results: Results) -> int:
    if any(map(is_wrong, results.outcomes)):
        return 1
    complete = all(not each.problem and not over_memory(each) for each in results.outcomes)
    return 0 if complete and all(each.verdict == HOLDS for each in judge_all(results)) else 3


def share_of_peak(results: Results, outcome: Outcome, device: str) -> float | None:
    """One product of every pair, once, over the whole call's time. Skipping pairs can pass 1."""
    ours = outcome.timed(OURS, device)
    if ours is None or outcome.job.batch or outcome.job.repeats:
        return None
    if outcome.job.kind not in ("dimension", "membership"):
        return None
    operations = outcome.rows * outcome.queries * outcome.columns
    if outcome.job.kind == "membership":
        operations *= 2
    return operations / ours.seconds / results.peaks[device]
