"""The warning that a result has NaN where rows were left undecided."""

from typing import Any

from ._errors import warn
from ._results import AnalysisResult, MembershipResult, NoveltyResult, RunInfo
from ._shape_results import ScalingResult


def warn_of_undecided(result: RunInfo) -> None:
    if count := _most_undecided(result):
        warn(
            f"{count:,} rows are undecided, so what depends on them is NaN, such as a probability; "
            "its interval still bounds it",
            RuntimeWarning,
        )


def _most_undecided(result: Any) -> int:
    """The count in the part of the result that has the most."""
    if isinstance(result, MembershipResult | NoveltyResult | ScalingResult):
        return result.undecided
    if not isinstance(result, AnalysisResult):
        return 0
    parts = [result.membership, *(result.by_class or {}).values()]
    profile = [part.undecided for part in result.probability_by_components]
    return max([*map(_most_undecided, parts), *profile])
