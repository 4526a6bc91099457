"""The same numbers from hullscope and from scikit-dimension, DADApy and SciPy.

See docs/guides/other-libraries.md. It leaves out a library that is not installed, needs
hullscope[plot], and writes other-libraries.png.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from typing import Any

import numpy as np
from matplotlib import pyplot

import hullscope

# A job's name, the other library's call, and hullscope's. Each call takes the rows.
Job = tuple[str, Callable[[Any], Any], Callable[[Any], Any]]
rng = np.random.default_rng(0)


def scikit_dimension() -> Iterator[Job]:
    from skdim.id import MLE, MOM, TwoNN

    yield (
        "skdim MLE",
        lambda x: MLE().fit(x).dimension_,
        lambda x: hullscope.intrinsic_dimension(x).value,
    )
    yield (
        "skdim TwoNN",
        lambda x: TwoNN().fit(x).dimension_,
        lambda x: hullscope.intrinsic_dimension(x, method="twonn").value,
    )
    yield (
        "skdim MOM",
        lambda x: MOM().fit(x).dimension_,
        lambda x: hullscope.intrinsic_dimension(x, k=100, method="mom", pooling="mean").value,
    )


def dadapy() -> Iterator[Job]:
    from dadapy import IdEstimation

    yield (
        "DADApy Gride",
        lambda x: IdEstimation(x, maxk=64, n_jobs=1).return_id_scaling_gride(64)[0][-1],
        lambda x: hullscope.dimension_by_scale(x, max_k=64).values[-1],
    )


def scipy() -> Iterator[Job]:
    """A triangulation is affordable only in a few dimensions, so these take four columns."""
    from scipy.interpolate import LinearNDInterpolator
    from scipy.spatial import ConvexHull, Delaunay

    queries = rng.normal(0, 0.4, (1000, 4))
    yield (
        "SciPy find_simplex",
        lambda x: np.mean(Delaunay(x[:, :4]).find_simplex(queries) >= 0),
        lambda x: hullscope.hull_membership(x[:, :4], queries).probability,
    )
    yield (
        "SciPy LinearND",
        lambda x: np.nanmean(LinearNDInterpolator(x[:, :4], x[:, 4] ** 2)(queries)),
        lambda x: np.nanmean(
            hullscope.SimplexInterpolator(x[:, :4], x[:, 4] ** 2).predict(queries)
        ),
    )
    yield (
        "SciPy ConvexHull",
        lambda x: ConvexHull(x[:, :4]).volume,
        lambda x: np.exp(hullscope.hull_volume(x[:, :4]).log_volume),
    )


def timed(call: Callable[[Any], Any], x: Any) -> tuple[float, float]:
    """The value and the processor time, after a small call that loads and compiles."""
    call(x[:300])
    start = time.process_time()
    return float(call(x)), time.process_time() - start


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rows", type=int, default=5000)
count = parser.parse_args().rows
# An 8-dimensional cloud, bent into 128 columns.
rows = np.tanh(rng.normal(size=(count, 8)) @ rng.normal(0, 0.2, (8, 128)))

libraries = {"skdim": scikit_dimension, "dadapy": dadapy, "scipy": scipy}
jobs = [job for module, make in libraries.items() if find_spec(module) for job in make()]
results = {name: (timed(theirs, rows), timed(ours, rows)) for name, theirs, ours in jobs}
print(f"{'':<19}{'theirs':>10}{'hullscope':>11}{'their time':>13}{'hullscope':>11}")
for name, ((theirs, their_time), (ours, our_time)) in results.items():
    print(f"{name:<19}{theirs:10.6f}{ours:11.6f}{their_time:11.3f} s{our_time:9.3f} s")

figure, axes = pyplot.subplots(figsize=(7, 3.2), layout="constrained")
for side, label in enumerate(["the other library", "hullscope"]):
    axes.plot([pair[side][1] for pair in results.values()], list(results), "o", label=label)
axes.set(xscale="log", xlabel="processor time, s")
axes.invert_yaxis()
axes.grid(axis="y", color="0.9")
figure.legend(loc="outside upper center", ncols=2, frameon=False)
figure.savefig("other-libraries.png")
