"""What is asked of the contenders, and what comes back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal[
    "dimension",
    "neighbours",
    "membership",
    "distance",
    "volume",
    "analyze",
    # `analyze`, with the rows in ten classes.
    "classes",
    "novelty",
    "spectrum",
    "interpolation",
    "scales",
    "clouds",
    "precision",
    "overlap",
    "imbalance",
    "product",
]

OURS = "hullscope"

# A NumPy array, or on a GPU a PyTorch tensor.
Array = Any


@dataclass(frozen=True)
class Target:
    """The baseline's time over ours on the CPU must be at least `ratio`.

    The baseline is `factor` times the time of the fastest of `against`, on `job` or else on the
    same job. `label` names it, where the contender's name would not do.
    """

    ratio: float
    against: tuple[str, ...]
    job: str = ""
    factor: float = 1
    label: str = ""


@dataclass(frozen=True)
class Job:
    group: str
    kind: Kind
    input: str
    peers: tuple[str, ...] = ()
    targets: tuple[Target, ...] = ()
    k: int = 20
    # If set, the training rows are prepared untimed, and the time is that of this many queries.
    batch: int = 0
    # The input has repeated rows, which a peer must drop before it can estimate a dimension.
    repeats: bool = False
    # The right log volume and its standard error.
    known: tuple[float, float] | None = None
    # A peer that would take longer gets a sample of queries that takes about this long.
    peer_seconds: float = 0.6
    # The same for the first peer, if it differs.
    first_peer_seconds: float | None = None
    # How many times the run's time limit a contender may take.
    patience: int = 1
    # "named" runs only when the pattern names the group.
    when: Literal["always", "gpu", "named"] = "always"

    @property
    def name(self) -> str:
        k = f"/k{self.k}" if self.k != 20 else ""
        batch = f"/batch{self.batch}" if self.batch else ""
        return f"{self.group}/{self.kind}/{self.input}{k}{batch}"


@dataclass(frozen=True)
class Task:
    """One job for one contender."""

    contender: str
    kind: Kind
    device: str
    threads: int
    train: str = ""
    # Empty where the rows are their own queries, or there are none.
    test: str = ""
    k: int = 20
    batch: int = 0
    repeats: bool = False
    sample_seconds: float = 0
    # Seconds; 0 for none.
    time_limit: int = 0
    program: str = ""


@dataclass
class Answer:
    # One figure for each query, worked out after the clock has stopped: its local dimension, its
    # squared k-th distance, 1 for inside, its distance to the hull, or its value. NaN is no answer.
    rows: Callable[[], Array] | None = None
    value: float | None = None
    std_error: float = 0
    # If set, it replaces the time that the call took.
    seconds: float | None = None
    kernel_path: str = ""


Solver = Callable[[Array], Answer]


@dataclass(frozen=True)
class Contender:
    # Does the work that does not depend on the queries.
    prepare: Callable[[Task, Array], Solver]
    # The name on PyPI, and the modules to import before any clock starts. A module that must
    # have some attribute is written "module:attribute".
    package: str
    modules: tuple[str, ...]
    # The fewest queries at which it runs at full speed; None if it cannot be given a sample.
    smallest_sample: int | None = None
    # Whether it computes in float64.
    precise: bool = True
    devices: tuple[str, ...] = ("cpu",)
    # Whether it is a program that reads the files itself.
    external: bool = False


@dataclass
class Measurement:
    contender: str
    device: str
    # "absent: ..." or "failed: ..."; the other fields are then unset.
    problem: str = ""
    version: str = ""
    kernel_path: str = ""
    # The median of `runs`, which leave out the warm-up and are scaled up from any sample.
    seconds: float = 0
    runs: list[float] = field(default_factory=list)
    # The number of queries that were timed, if not all.
    sample: int | None = None
    # The growth of the process's resident memory, the input included.
    peak_bytes: int = 0
    value: float | None = None
    std_error: float = 0
    rows: list[float] = field(default_factory=list)
    # With hullscope on the same device; for hullscope, with the known answer or with its own on
    # the CPU. None if there was nothing to compare.
    agrees: bool | None = None


@dataclass
class Outcome:
    job: Job
    # Why the job did not run.
    problem: str = ""
    rows: int = 0
    columns: int = 0
    queries: int = 0
    input_bytes: int = 0
    measurements: list[Measurement] = field(default_factory=list)

    def timed(self, contender: str, device: str = "cpu") -> Measurement | None:
        for found in self.measurements:
            if (found.contender, found.device) == (contender, device) and not found.problem:
                return found
        return None

    def peers(self, device: str = "cpu") -> list[Measurement]:
        """Those that were timed, fastest first."""
        found = [m for m in self.measurements if m.device == device and m.contender != OURS]
        return sorted((m for m in found if not m.problem), key=lambda m: m.seconds)


@dataclass
class Results:
    command: str
    version: str
    threads: int
    # Each device's description, and its measured matrix-product peak in FLOP/s.
    devices: dict[str, str]
    peaks: dict[str, float] = field(default_factory=dict)
    seconds: float = 0
    outcomes: list[Outcome] = field(default_factory=list)
