"""The keywords that several calls share."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias, TypedDict

from ._progress import Progress

Array: TypeAlias = Any
"""Rows: anything that NumPy can read or that has `__dlpack__`, a table or a column of vectors, an
array that can be sliced by rows, a path as the command line takes it, or `Shards`."""
Components: TypeAlias = int | Literal["all"] | None
DimensionMethod: TypeAlias = Literal[
    "mle",
    "twonn",
    "gride",
    "mom",
    "mada",
    "tle",
    "ess",
    "mind_ml",
    "corr_int",
    "danco",
    "fisher_s",
    "lpca",
    "ph",
]
Labels: TypeAlias = Any
"""A class for each row: whole numbers or strings, in a list, an array, a series or a file."""
Metric: TypeAlias = Literal["euclidean", "cosine"]
Outside: TypeAlias = Literal["nan", "project"]
PcaRule: TypeAlias = Literal[
    "fo",
    "fan",
    "maxgap",
    "ratio",
    "participation_ratio",
    "kaiser",
    "broken_stick",
    "mp",
    "gd",
    "kn",
    "minka",
    "parallel",
    "denoised",
    "scrmt",
]
"""The rules of scikit-dimension's `lPCA`, in lower case. See docs/reference/estimators.md."""
Pooling: TypeAlias = Literal["mean", "harmonic", "median"]
Repeats: TypeAlias = Literal["error", "mean"]
VolumeMethod: TypeAlias = Literal["auto", "exact", "monte_carlo"]


class CallOptions(TypedDict, total=False):
    """What may change from one call to the next on a `Reference`.

    Args:
        max_seconds: a time limit. When it passes, membership leaves rows undecided, volume is not
            converged, and neighbours and dimension raise `TimeLimitExceeded`.
        progress: None shows a bar on a terminal or in a notebook after two seconds, True at once
            and anywhere, False never. A function gets a `Progress` about twenty times a second, and
            may return False to raise `Cancelled`.
    """

    max_seconds: float | None
    progress: bool | Callable[[Progress], object] | None


class RunOptions(CallOptions, total=False):
    """What every computing call takes: `CallOptions`, and these.

    Args:
        device: "auto" (the default), "cpu", "cuda" or "cuda:N". "auto" follows an array that is on
            a GPU, or else takes the current GPU. When it takes the CPU, as it does if that GPU is
            full, it says why in `fallback_reason`.
        threads: CPU threads; None takes every core that the process may use.
        memory_limit: a cap in bytes on the device's working memory; None takes what is free.
    """

    device: str
    threads: int | None
    memory_limit: int | None


class AnalysisOptions(CallOptions, total=False):
    """The options of `intrinsic_dimension`, `hull_membership` and `hull_volume`, and these.

    Args:
        method: the volume's; `dimension_method` is the dimension's.
        metric: the dimension's alone.
        labels, test_labels: a class for each training and test row, for `by_class`.
        components: the volume's alone; the default is min(rank, 16).
        membership_components: `components` for membership; the default is the full space.
        profile_components: also give the probability at each of these that is below the rank; the
            default is 2, 4, 8, 16 and 32.
        distance_sample: up to this many random test rows have their distance to the hull measured;
            the default is 256.
        held_out: up to this many training rows are held out to compare with those; the default is
            512. The classes divide both numbers among them, down to 100 held-out and 64 test rows
            each.
        volume: False leaves the volume out.
    """

    k: int | None
    dimension_method: DimensionMethod
    pooling: Pooling | None
    metric: Metric
    anchors: int | None
    all_methods: bool
    unbiased: bool
    pca_rule: PcaRule
    pca_threshold: float | None
    max_dimension: int | None
    keep_neighbours: bool
    labels: Labels | None
    test_labels: Labels | None
    duplicate_tolerance: float | None
    membership_components: Components
    distances: bool
    certificates: bool
    tolerance: float | None
    components: Components
    method: VolumeMethod
    std_error: float
    seed: int
    rank_tolerance: float | None
    profile_components: Sequence[int]
    distance_sample: int
    held_out: int
    volume: bool


class AnalysisRunOptions(AnalysisOptions, RunOptions):
    """All the options of `AnalysisOptions` and `RunOptions`."""


def as_keywords(arguments: dict[str, Any]) -> dict[str, Any]:
    """A measure's arguments, as `locals()` gives them on entry, in one flat dict.

    Every parameter of a signature is passed on in this way, so none can be forgotten.
    """
    keywords = dict(arguments)
    keywords.pop("self", None)
    for rest in "run", "call", "options":
        if rest in arguments:
            keywords |= keywords.pop(rest)
    return keywords


def split_placement(options: dict[str, Any]) -> dict[str, Any]:
    """Removes and returns the options that choose a context."""
    given = {name: options.pop(name, None) for name in ("device", "threads", "memory_limit")}
    return {name: value for name, value in given.items() if value is not None}
