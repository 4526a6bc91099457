"""Measures the estimators' errors on fresh data (docs/reference/estimators.md).

`known` prints the table of each method's estimate on manifolds of known dimension, and its time.
`coverage` checks the standard errors, and those of `scaling`. For each case it prints the spread of
the values over their claimed error, and how often the 95% interval covers their mean.
"""

import argparse
import time
import typing
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import hullscope
from hullscope._options import DimensionMethod

Draw = Callable[[int], Any]
# A value, its standard error, and half of its interval, by name.
Estimates = dict[str, tuple[float, float, float]]

random = np.random.default_rng(0)


def gaussian(dimension: int, rows: int) -> Any:
    return random.normal(size=(rows, dimension))


def sphere(dimension: int, rows: int) -> Any:
    points = gaussian(dimension + 1, rows)
    return points / np.linalg.norm(points, axis=1, keepdims=True)


def cube(dimension: int, rows: int) -> Any:
    return random.uniform(size=(rows, dimension))


def sample(population: Any, rows: int) -> Any:
    return population[random.choice(len(population), rows, replace=False)]


def dimensions(draw: Draw, k: int, anchors: int | None, seed: int) -> Estimates:
    result = hullscope.intrinsic_dimension(
        draw(1000), k, pooling="mean", anchors=anchors, seed=seed, all_methods=True, threads=1
    )
    found = result.by_method or {}
    return {name: (e.value, e.std_error, 1.96 * e.std_error) for name, e in found.items()}


def one_method(method: Any, draw: Draw, k: int, anchors: int | None, seed: int) -> Estimates:
    limit = 1000 if method == "mind_ml" else None
    result = hullscope.intrinsic_dimension(
        draw(1000), k, method, anchors=anchors, seed=seed, max_dimension=limit, threads=1
    )
    return {method: (result.value, result.std_error, 1.96 * result.std_error)}


def exponents(draw: Draw, components: int | None, seed: int) -> Estimates:
    rows = draw(1300)
    result = hullscope.scaling(
        rows[:1000], rows[1000:], [30, 100, 300, 1000], components, seed=seed, threads=1
    )
    laws = {"probability": result.probability_law, "volume": result.volume_law}
    return {
        name: (law.exponent, law.std_error, law.interval[1] - law.exponent)
        for name, law in laws.items()
        if law
    }


def cases(embeddings: Draw, method: str | None) -> Iterator[tuple[str, Callable[[int], Estimates]]]:
    measure = partial(one_method, method) if method else dimensions
    surface, cloud = partial(sphere, 2), partial(gaussian, 10)
    main: dict[str, Draw] = {"sphere 2": surface, "Gaussian 10": cloud, "embeddings": embeddings}
    for name, draw in main.items():
        for k, anchors in (4, None), (20, None), (60, None), (20, 100):
            yield f"{name}, k {k}, anchors {anchors}", partial(measure, draw, k, anchors)
    for dimension in 1, 40:
        draw = partial(gaussian, dimension)
        yield f"Gaussian {dimension}, k 20", partial(measure, draw, 20, None)
    if method:
        return
    yield "scaling, square", partial(exponents, partial(cube, 2), None)
    yield "scaling, Gaussian 4", partial(exponents, partial(gaussian, 4), None)
    yield "scaling, embeddings in 3", partial(exponents, embeddings, 3)


def print_coverage(options: argparse.Namespace) -> None:
    embeddings = partial(sample, np.load(options.embeddings))
    for label, measure in cases(embeddings, options.method):
        runs = [measure(seed) for seed in range(options.sets)]
        line = f"{label:<34}"
        for name in runs[0]:
            values, errors, halves = np.array([run[name] for run in runs]).T
            ratio = values.std(ddof=1) / np.sqrt(np.mean(errors**2))
            line += f"  {name} {ratio:.2f} {np.mean(abs(values - values.mean()) <= halves):4.0%}"
        print(line, flush=True)


def swiss_roll(dimension: int, rows: int) -> Any:
    """A cube whose first coordinate is rolled up by one and a half turns."""
    points = cube(dimension, rows)
    turn = 1.5 * np.pi * (1 + 2 * points[:, 0])
    return np.c_[turn * np.cos(turn), turn * np.sin(turn), 21 * points[:, 1:]]


def in_columns(points: Any, noise: float) -> Any:
    """The points, turned at random in 100 columns. The noise is a share of their radius."""
    width = 100
    turned = points @ np.linalg.qr(gaussian(width, width))[0][: points.shape[1]]
    radius = np.sqrt(points.var(axis=0).sum())
    return turned + noise * radius / np.sqrt(width) * gaussian(width, len(points))


def estimate_and_time(rows: Any, method: Any, seed: int) -> tuple[float, float]:
    start = time.process_time()
    try:
        value = hullscope.intrinsic_dimension(rows, method=method, seed=seed, threads=1).value
    except ValueError:
        value = np.nan
    return value, time.process_time() - start


def print_known(options: argparse.Namespace) -> None:
    """Each cell is the mean relative error over four shapes, without noise and then with it."""
    known = 2, 5, 10, 20, 40, 70
    sets = {
        (dimension, noise): [
            in_columns(shape(dimension, options.rows), noise)
            for shape in (sphere, cube, gaussian, swiss_roll)
        ]
        for dimension in known
        for noise in (0, options.noise)
    }
    print("| method |", *(f"d = {dimension} |" for dimension in known), "time |")
    print("| --- " * (len(known) + 2) + "|")
    for method in typing.get_args(DimensionMethod):
        errors, times = [], []
        for (dimension, _), shapes in sets.items():
            found = [estimate_and_time(rows, method, seed) for seed, rows in enumerate(shapes)]
            values, seconds = np.array(found).T
            errors.append(f"{round(100 * np.mean(values / dimension - 1), 0) + 0:+.0f}")
            times.append(seconds.mean())
        cells = (f"{a} / {b} |" for a, b in zip(errors[::2], errors[1::2], strict=True))
        print(f"| `{method}` |", *cells, f"{1000 * np.mean(times):.0f} ms |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    known = commands.add_parser("known")
    known.add_argument("--rows", type=int, default=2500)
    known.add_argument("--noise", type=float, default=0.05)
    known.set_defaults(run=print_known)
    coverage = commands.add_parser("coverage")
    coverage.add_argument("embeddings", help="a .npy matrix of many thousand rows, to sample from")
    coverage.add_argument("--sets", type=int, default=300)
    coverage.add_argument(
        "--method", help="check this one, and not those of all_methods or scaling"
    )
    coverage.set_defaults(run=print_coverage)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
