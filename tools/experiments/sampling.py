"""Random points, and the mean of repeated trials."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]


def normal(rng: np.random.Generator, count: int, dimension: int) -> Points:
    return rng.standard_normal((count, dimension))


def sphere(rng: np.random.Generator, count: int, dimension: int) -> Points:
    """Uniform on the unit sphere's surface, which takes `dimension + 1` columns."""
    points = normal(rng, count, dimension + 1)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    return points


def ball(rng: np.random.Generator, count: int, dimension: int) -> Points:
    """Uniform in the solid unit ball."""
    return sphere(rng, count, dimension - 1) * rng.random((count, 1)) ** (1 / dimension)


def averaged(trials: Sequence[Sequence[float]]) -> dict[str, list[float]]:
    """The probability and its standard error, for each sequence of independent trials."""
    errors = np.std(trials, axis=1, ddof=1) / np.sqrt(len(trials[0]))
    return {"probability": np.mean(trials, axis=1).tolist(), "std_error": errors.tolist()}
