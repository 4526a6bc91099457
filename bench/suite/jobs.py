"""The jobs, each with its peers and its targets."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import product

from .records import OURS, Job, Kind, Target

GROUPS = {
    "flat": "Dimension against flat search",
    "shapes": "Dimension at any shape",
    "packages": "Dimension against packages that estimate it",
    "outside": "Membership and distance, with most queries outside",
    "inside": "Membership, with half of the queries inside",
    "narrow": "Membership and volume in few dimensions",
    "volume": "Volume and `analyze`",
    "prepared": "A prepared `Reference`",
    "interpolation": "Building an interpolator and answering its queries",
    "scaling": "Ten times the rows",
    "untuned": "Other kinds of input",
    "spectrum": "The spectrum, and hulls of fewer rows than columns",
    "wide": "Wide rows from real models",
    "ties": "Neighbours that tie, and long lists",
    "measures": "Scales, many clouds, and comparisons of two sets",
    "interfaces": "Python, C++ and the command line",
    "large": "A million rows",
    "full-volume": "The volume in all 128 dimensions",
}

SEARCHES = ("FAISS", "scikit-learn brute", "torch.cdist", "SciPy cKDTree")
GPU_SEARCHES = ("FlashLib", "cuVS", "FAISS GPU")
TREES = ("scikit-learn k-d tree", "scikit-learn ball tree")
# The job whose time by FAISS is the yardstick for those that have no peer here.
YARDSTICK = "flat/dimension/mlp128"

# volesti (October 2024; cooling balls, billiard walk, error 0.1, one thread) is in no package
# index. Its times are stated ones, from a machine on which the yardstick took this long.
STATED_YARDSTICK_SECONDS = 6.9

WIDE_INPUTS = ("gpt2_states", "resnet50", "gpt2_mlp")

# Rows, columns and k.
SHAPES = [
    *((1_000, width, 20) for width in (2, 8, 32, 256, 4096)),
    *((1_000, width, 256) for width in (2, 32, 4096)),
    *((10_000, width, 20) for width in (2, 8, 32, 256)),
    *((10_000, width, 256) for width in (2, 8, 256)),
    (10_000, 32, 2),
    (4_000, 4096, 20),
    (4_000, 1024, 256),
    *((100_000, width, 20) for width in (2, 4, 8, 16)),
    (100_000, 3, 256),
    (50_000, 32, 256),
    (1_000_000, 3, 5),
]


def flat_jobs() -> Iterator[Job]:
    ratios = {"mlp32": 10, "mlp128": 10, "mnist": 8, "gaussian60000x128": 3, "gaussian20000x768": 3}
    for name, ratio in ratios.items():
        targets = Target(ratio, ("FAISS",)), Target(2, SEARCHES)
        peers = (*SEARCHES, "torchid CUDA", *GPU_SEARCHES)
        seconds = 20 if name == "mlp128" else 6
        yield Job("flat", "dimension", name, peers, targets, first_peer_seconds=seconds)


def shape_jobs() -> Iterator[Job]:
    for rows, width, k in SHAPES:
        # On isotropic rows, scikit-learn's trees are hopeless above a few columns.
        peers = SEARCHES + (TREES if width <= 8 and rows <= 100_000 else ())
        name = f"gaussian{rows}x{width}"
        yield Job("shapes", "dimension", name, peers, (Target(2, peers),), k, peer_seconds=0.4)
    packages = "scikit-dimension", "DADApy", "torchid", "torchid CUDA"
    for name in ("mlp128-first20000", "gaussian1000x32"):
        yield Job("packages", "dimension", name, packages)


def hull_jobs() -> Iterator[Job]:
    def against_nnls(group: str, kind: Kind, name: str, ratio: float, *others: str) -> Job:
        targets = (Target(ratio, ("SciPy nnls",)),)
        return Job(group, kind, name, ("SciPy nnls", *others), targets, first_peer_seconds=4)

    yield against_nnls("outside", "membership", "mlp16", 1000, "SciPy linprog", "Frank-Wolfe")
    yield against_nnls("outside", "membership", "mlp32", 1000, "SciPy linprog")
    yield against_nnls("outside", "membership", "mlp128", 1000, "Frank-Wolfe")
    yield against_nnls("outside", "distance", "mlp128", 300)
    for name in ("mlp32", "hidden64", "mlp128"):
        yield against_nnls("inside", "membership", f"{name}-inside", 100)
    for width in range(2, 7):
        peers = ("SciPy ConvexHull", *(("SciPy Delaunay",) if width <= 3 else ()))
        targets = (Target(2, peers[:1]),)
        yield Job("narrow", "membership", f"mlp128-pca{width}", peers, targets, peer_seconds=2)
    qhull = ("SciPy ConvexHull",)
    for name in ("mlp128-pca3", "gaussian1000000x3"):
        yield Job("narrow", "volume", name, qhull, (Target(2, qhull),))
    yield Job("narrow", "volume", "mlp128-pca6", qhull)


def volume_jobs() -> Iterator[Job]:
    for name, stated, ratio, known in (
        ("cube10", 63, 500, (10 * math.log(2), 0)),
        ("sphere20", 470, 500, (-15.121, 0.004)),
        ("mlp16-first2000", 452, 500, None),
        ("cross60", 24, 20, (60 * math.log(2) - math.lgamma(61), 0)),
    ):
        factor = stated / STATED_YARDSTICK_SECONDS
        target = Target(ratio, ("FAISS",), YARDSTICK, factor, f"volesti's {stated} s, scaled")
        yield Job("volume", "volume", name, targets=(target,), known=known)
    search = Target(1, ("FAISS",), YARDSTICK, label="FAISS's search of mlp128")
    yield Job("volume", "volume", "mlp32", targets=(replace(search, ratio=0.5),))
    yield Job("volume", "analyze", "mlp128", targets=(search,))


def prepared_jobs() -> Iterator[Job]:
    for batch, queries in ((1, 200), (100, 2000)):
        name = f"mlp128-queries{queries}"
        faiss, nnls = Target(2, ("FAISS",)), Target(100, ("SciPy nnls",))
        yield Job("prepared", "neighbours", name, ("FAISS",), (faiss,), batch=batch, peer_seconds=2)
        yield Job(
            "prepared", "membership", name, nnls.against, (nnls,), batch=batch, peer_seconds=2
        )


def interpolation_jobs() -> Iterator[Job]:
    job = partial(Job, "interpolation", "interpolation")
    scipy, highs = ("SciPy LinearNDInterpolator",), ("SciPy linprog, lifted",)
    # The last of an embedding's components serves as the value.
    for name in ("field10000x2", "field10000x3", "field300000x2", "mlp128-pca3", "mlp128-pca4"):
        yield job(name, scipy, (Target(2, scipy),))
    for name in ("field1000x2-grid1000", "field10000x2-grid500"):
        yield job(name, scipy, (Target(2, scipy),))
    # SciPy's triangulation takes minutes, and gigabytes.
    yield job("field10000x6", scipy, (Target(10, scipy),), patience=10)
    yield job("field8000x32-mixtures1000", highs, (Target(100, highs),), peer_seconds=6)
    yield Job("interfaces", "interpolation", "field10000x2", ("hullscope command",))


def scaling_jobs() -> Iterator[Job]:
    peers: dict[Kind, str] = {"dimension": "FAISS", "membership": "SciPy nnls"}
    for kind, peer in peers.items():
        tenth = Job("scaling", kind, "shifted-first60000", (peer,))
        target = Target(2, (OURS,), tenth.name, 100, "100 times ours on a tenth")
        yield tenth
        yield replace(tenth, input="shifted", targets=(target,))


def untuned_jobs() -> Iterator[Job]:
    targets = (Target(2, SEARCHES),)
    names = "logits10", "hidden64", "relu256", "untrained128", "text384", "clusters", "duplicates"
    for name in names:
        repeats = name in ("text384", "duplicates")
        yield Job("untuned", "dimension", name, SEARCHES, targets, repeats=repeats)
        # On the clusters, nnls needs tens of seconds for a single query.
        peers = () if name == "clusters" else ("SciPy nnls",)
        yield Job("untuned", "membership", name, peers, peer_seconds=1.5)
    yield Job("untuned", "neighbours", "duplicates", SEARCHES, targets)


def spectrum_jobs() -> Iterator[Job]:
    numpy = ("NumPy",)
    for shape in ("1000x32", "60000x128", "4000x1024", "8000x4096", "200x4096"):
        yield Job("spectrum", "spectrum", f"gaussian{shape}", numpy, (Target(2, numpy),))
    yield Job("spectrum", "membership", "gaussian200x4096", numpy, (Target(1, numpy),))
    yield Job("spectrum", "distance", "gaussian200x4096", numpy, (Target(1, numpy),))


def wide_jobs() -> Iterator[Job]:
    """Each input at 50,000 rows and at a tenth of that, in float32 and in bfloat16."""
    faiss, numpy = ("FAISS",), ("NumPy",)
    for source, size, precision in product(WIDE_INPUTS, ("-first5000", ""), ("", "-bfloat16")):
        job = partial(Job, "wide", input=source + size + precision)
        # Near-copies count once in our dimension, so the search is compared by itself.
        search = job("neighbours", peers=faiss, targets=(Target(2, faiss),))
        yardstick = Target(2, faiss, search.name, label="FAISS's search of the training rows")
        analyze = job("analyze", targets=(yardstick,))
        yield from (search, analyze)
        yield job("dimension", targets=(yardstick,))
        yield job("spectrum", peers=numpy, targets=(Target(2, numpy),))
        yield job("membership")
        yield job("distance", peers=faiss, targets=(Target(0.2 if size else 0.5, faiss),))
        yield job("novelty", peers=faiss, targets=(Target(0.2, faiss),))
        if source == "resnet50" and not precision:
            without = Target(0.5, (OURS,), analyze.name, label="ours without classes")
            yield job("classes", targets=(without,))
    for name in ("mlp128-pca96", "clusters", "mnist"):
        search = Job("wide", "neighbours", name, faiss)
        yardstick = Target(4, faiss, search.name, label="FAISS's search of the training rows")
        yield from (search, Job("wide", "analyze", name, targets=(yardstick,)))
        yield Job("wide", "distance", name, faiss, (Target(0.5, faiss),))
    for kind in ("distance", "novelty"):
        yield Job("wide", kind, "text384-first7000", faiss, (Target(0.2, faiss),))


def tie_jobs() -> Iterator[Job]:
    targets = (Target(2, SEARCHES[:3]),)
    for name in ("onehot10000x100", "onehot10000x1000", "categories10000x100"):
        yield Job("ties", "neighbours", name, SEARCHES[:3], targets)
    yield Job("ties", "neighbours", "gaussian1000x4096", SEARCHES[:3], targets, k=256)


def measure_jobs() -> Iterator[Job]:
    def job(kind: Kind, name: str, peer: str, ratio: float, k: int = 20) -> Job:
        return Job("measures", kind, name, (peer,), (Target(ratio, (peer,)),), k)

    dadapy = "DADApy's measure"
    for name in ("mlp128-pca96-first10000", "resnet50-first4000"):
        yield job("scales", name, dadapy, 10, k=64)
        yield job("overlap", name, dadapy, 10, k=30)
        yield job("imbalance", name, dadapy, 10)
    yield job("scales", "mlp128-pca96-first10000", dadapy, 10, k=2048)
    yield job("clouds", "mnist-first51200", "FAISS, in a loop", 2)
    yield job("precision", "mlp128-pca96-first10000", "prdc", 20, k=5)
    yield job("precision", "resnet50-first4000", "prdc", 2, k=5)


def all_jobs() -> Iterator[Job]:
    for jobs in (
        flat_jobs,
        shape_jobs,
        hull_jobs,
        volume_jobs,
        prepared_jobs,
        interpolation_jobs,
        scaling_jobs,
        untuned_jobs,
        spectrum_jobs,
        wide_jobs,
        tie_jobs,
        measure_jobs,
    ):
        yield from jobs()
    interfaces = "hullscope C++", "hullscope command"
    yield Job("interfaces", "dimension", "gaussian1000x32", interfaces)
    yield Job("interfaces", "dimension", "mlp128", interfaces)
    yield Job("interfaces", "dimension", "text384", interfaces)
    yield Job("interfaces", "membership", "mlp16", interfaces)
    yield Job("interfaces", "volume", "sphere20", interfaces)
    yield Job(
        "large", "dimension", "gaussian1000000x128", ("torch.cdist", *GPU_SEARCHES), when="gpu"
    )
    yield Job("full-volume", "volume", "mlp128", when="named")


def select(pattern: re.Pattern[str], with_targets: bool) -> list[Job]:
    """The jobs that match, and the least of any other job that their targets refer to."""
    jobs = list(all_jobs())
    chosen = {
        job.name: job
        for job in jobs
        if pattern.search(job.name) and (job.when != "named" or job.group in pattern.pattern)
    }
    needed = {t.job: t.against for job in chosen.values() for t in job.targets if with_targets}
    for job in jobs:
        if job.name in needed and job.name not in chosen:
            peers = tuple(peer for peer in needed[job.name] if peer != OURS)
            chosen[job.name] = replace(job, peers=peers, targets=())
    return [chosen[job.name] for job in jobs if job.name in chosen]
