"""Checks the standard errors of the estimators and of `scaling` on fresh data (docs/estimators.md).

For each case it prints the spread of the values over their claimed error, and how often the 95%
interval covers their mean.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import hullscope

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


def cases(embeddings: Draw) -> Iterator[tuple[str, Callable[[int], Estimates]]]:
    surface, cloud = partial(sphere, 2), partial(gaussian, 10)
    main: dict[str, Draw] = {"sphere 2": surface, "Gaussian 10": cloud, "embeddings": embeddings}
    for name, draw in main.items():
        for k, anchors in (4, None), (20, None), (60, None), (20, 100):
            yield f"{name}, k {k}, anchors {anchors}", partial(dimensions, draw, k, anchors)
    for dimension in 1, 40:
        draw = partial(gaussian, dimension)
        yield f"Gaussian {dimension}, k 20", partial(dimensions, draw, 20, None)
    yield "scaling, square", partial(exponents, partial(cube, 2), None)
    yield "scaling, Gaussian 4", partial(exponents, partial(gaussian, 4), None)
    yield "scaling, embeddings in 3", partial(exponents, embeddings, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("embeddings", help="a .npy matrix of many thousand rows, to sample from")
    parser.add_argument("--sets", type=int, default=300)
    options = parser.parse_args()
    for label, measure in cases(partial(sample, np.load(options.embeddings))):
        runs = [measure(seed) for seed in range(options.sets)]
        line = f"{label:<34}"
        for name in runs[0]:
            values, errors, halves = np.array([run[name] for run in runs]).T
            ratio = values.std(ddof=1) / np.sqrt(np.mean(errors**2))
            line += f"  {name} {ratio:.2f} {np.mean(abs(values - values.mean()) <= halves):4.0%}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
