"""Verdicts and volumes of thin, offset, heavy-tailed and rounded tables, against SciPy."""

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

import hullscope


def thin(random, rows, width):
    """The last column follows the first to within a few parts in a billion."""
    x = random.integers(10**9, size=(rows, width))
    x[:, -1] = x[:, 0] + random.integers(1, 9, rows)
    return x.astype(float)


def offset(random, rows, width):
    return random.normal(size=(rows, width)) + 10.0 ** random.uniform(3, 9, width)


def heavy_tailed(random, rows, width):
    return random.lognormal(0, 2.5, (rows, width)).astype(np.float32)


def sentinels(random, rows, width):
    x = random.normal(size=(rows, width))
    return np.where(random.random(x.shape) < 0.005, -9999, x)


def prices(random, rows, width):
    cents = random.integers(10**4, 10**5, (rows, 1)) + random.integers(6, size=(rows, width))
    return cents / 100


def half_precision(random, rows, width):
    spreads = 1 / np.arange(1, width + 1) ** 3
    turn = np.linalg.qr(random.normal(size=(width, width)))[0]
    return (random.normal(size=(rows, width)) * spreads @ turn + 1).astype(np.float16)


def gauges(train, queries):
    """How far along its ray from the mean each query is, as a share of the way to the boundary."""
    a = np.vstack([train.T, np.ones(len(train))])
    costs = np.r_[np.zeros(len(train)), -1]
    b = np.r_[np.zeros(train.shape[1]), 1]
    return np.array([-1 / linprog(costs, A_eq=np.c_[a, -np.r_[q, 0]], b_eq=b).fun for q in queries])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", [thin, offset, heavy_tailed, sentinels, prices, half_precision])
def test_verdicts_and_volumes_agree_with_scipy(kind, seed):
    width = 2 + seed
    x = kind(np.random.default_rng(seed), 240, width)
    train, test = x[:200], x[200:]
    # The oracles have absolute tolerances, so they get whitened rows.
    shifted = x.astype(float) - x[0].astype(float)
    shifted -= shifted[:200].mean(axis=0)
    triangle = np.linalg.qr(shifted[:200], mode="r") / np.sqrt(200)
    whitened = np.linalg.solve(triangle.T, shifted.T).T

    found = hullscope.hull_membership(train, test)
    expected = gauges(whitened[:200], whitened[200:])
    clear = np.abs(expected - 1) > 1e-5
    assert (found.rank, found.undecided) == (width, 0)
    assert clear.sum() >= 15
    np.testing.assert_array_equal(found.inside[clear], expected[clear] < 1)
    volume = ConvexHull(whitened[:200]).volume * np.abs(np.diag(triangle)).prod()
    assert hullscope.hull_volume(train).log_volume == pytest.approx(np.log(volume), abs=1e-5)
