"""The interpolant is continuous on rows that are full of ties."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
import torch
from scipy.interpolate import LinearNDInterpolator
from scipy.spatial import ConvexHull

from hullscope import SimplexInterpolator


def grid(*levels):
    return np.array(list(itertools.product(*levels)), float)


def lattice(*sides):
    return grid(*map(range, sides))


def turned(random, x):
    return x @ np.linalg.qr(random.normal(size=(x.shape[1], x.shape[1])))[0]


def sphere(random, count, width):
    x = random.normal(size=(count, width))
    return x / np.linalg.norm(x, axis=1, keepdims=True)


def shells(random, count, width):
    return np.kron([[1], [2], [3]], sphere(random, count, width))


def polar(radii, angles):
    radius, angle = grid(radii, angles).T
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])


def cylinder(random):
    ring = shells(random, 25, 2)
    return np.vstack([np.column_stack([ring, np.full(len(ring), z)]) for z in random.random(4)])


def ring_in_a_cloud(random):
    cloud = random.uniform(-9, 9, (1000, 2))
    return np.vstack([sphere(random, 400, 2), cloud[np.linalg.norm(cloud, axis=1) > 1.1]])


def in_pairs(random, x, gap):
    return np.vstack([x, x + gap * random.normal(size=x.shape)])


def whole_numbers_on_a_circle():
    x = lattice(131, 131) - 65
    return x[(x**2).sum(axis=1) == 65**2]


ROWS = {
    "rings": lambda random: shells(random, 300, 2),
    "offset rings": lambda random: shells(random, 300, 2) + 1000,
    "float32 rings": lambda random: shells(random, 300, 2).astype(np.float32),
    "shells in 3": lambda random: shells(random, 200, 3),
    "shells in 4": lambda random: shells(random, 100, 4),
    "shells in 5": lambda random: shells(random, 60, 5),
    "large circle": lambda random: sphere(random, 20_000, 2),
    "large shells": lambda random: shells(random, 5000, 3),
    "ring in a cloud": ring_in_a_cloud,
    "polar grid": lambda random: polar(np.linspace(0, 1, 9), np.linspace(0, 2 * np.pi, 73)),
    "log-polar grid": lambda random: polar(np.logspace(-6, 0, 7), 2 * np.pi * random.random(60)),
    "turned cylinder": lambda random: turned(random, cylinder(random)),
    "uneven lattice": lambda random: grid(*random.random((3, 8))),
    "turned uneven lattice": lambda random: turned(random, grid(*random.random((3, 6)))),
    "float32 turned lattice": lambda random: turned(random, lattice(7, 7, 7)).astype(np.float32),
    "thin turned lattice": lambda random: turned(random, lattice(6, 6, 6) * [1, 1e-2, 1e-4]),
    "turned lattice in decimals": lambda random: turned(random, lattice(6, 6, 6)).round(10),
    "sparse lattice": lambda random: random.permutation(lattice(12, 12, 12))[:200],
    "sparse thin lattice": lambda random: random.permutation(lattice(30, 30))[:300] * [1, 1e-5],
    "logarithmic lattice": lambda random: grid(
        np.logspace(-8, 0, 9), [1, 2], np.logspace(-8, 0, 9)
    ),
    "corners of a cube": lambda random: random.permutation(lattice(*[2] * 10))[:300],
    "pairs on rings": lambda random: in_pairs(random, shells(random, 100, 2), 1e-13),
    "pairs on a lattice": lambda random: in_pairs(random, lattice(5, 5, 5), 1e-13),
    "wider pairs": lambda random: in_pairs(random, shells(random, 100, 2), 1e-9),
    "exact circle": lambda random: whole_numbers_on_a_circle(),
}


@pytest.fixture
def random():
    return np.random.default_rng(0)


def rough(random, x):
    """A smooth function of short wavelength: close rows agree, and no two triangulations do."""
    waves = 30 * random.normal(size=(x.shape[1], 3)) / np.ptp(x, axis=0)[:, None]
    return np.sin((x - x.mean(axis=0)) @ waves).sum(axis=1)


def inner_points(random, x, count):
    corners = x[random.integers(len(x), size=(count, x.shape[1] + 3))].astype(float)
    points = np.einsum("qt,qtc->qc", random.dirichlet(np.ones(corners.shape[1]), count), corners)
    return 0.99 * points + 0.01 * x.mean(axis=0, dtype=float)


def largest_jump(model, starts, ends):
    """Follows the largest step along each segment, down to 2^-40 of its length."""
    shares, lines = np.linspace(0, 1, 17)[:, None], np.arange(len(starts))
    for _ in range(10):
        points = starts[:, None] + shares * (ends - starts)[:, None]
        values = np.asarray(model.predict(points.reshape(-1, starts.shape[1])))
        steps = np.abs(np.diff(values.reshape(len(starts), -1)))
        assert np.isfinite(steps).all()
        largest = steps.argmax(axis=1)
        starts, ends = points[lines, largest], points[lines, largest + 1]
    return steps.max()


@pytest.mark.parametrize("name", ROWS)
def test_no_segment_meets_a_jump(name, random):
    x = ROWS[name](random)
    model = SimplexInterpolator(x, rough(random, x))
    assert largest_jump(model, inner_points(random, x, 12), inner_points(random, x, 12)) < 1e-5


@pytest.mark.parametrize("name", ROWS)
def test_a_simplex_serves_all_of_its_points(name, random):
    x = ROWS[name](random)
    y = rough(random, x)
    model = SimplexInterpolator(x, y)
    corners = model.locate(inner_points(random, x, 300)).indices
    assert corners.min() >= 0
    weights = random.dirichlet(np.ones(corners.shape[1]), len(corners))
    found = model.predict(np.einsum("qt,qtc->qc", weights, x[corners]))
    np.testing.assert_allclose(found, (weights * y[corners]).sum(axis=1), rtol=0, atol=1e-6)


LARGE = {"large circle", "large shells", "shells in 4", "shells in 5", "corners of a cube"}
TOO_THIN = {"pairs on rings", "pairs on a lattice"}


@pytest.mark.parametrize("name", [name for name in ROWS if name not in LARGE | TOO_THIN])
def test_the_network_has_the_same_triangulation(name, random):
    x = ROWS[name](random)
    model = SimplexInterpolator(x, rough(random, x))
    network = model.to_torch()
    simplices, queries = network.simplices.numpy(), inner_points(random, x, 200)
    assert {*map(tuple, model.locate(queries).indices)} <= {*map(tuple, simplices)}
    corners = x[simplices].astype(float)
    volumes = np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])) / math.factorial(x.shape[1])
    assert volumes.sum() == pytest.approx(ConvexHull(x, qhull_options="QJ").volume, rel=1e-5)
    with torch.no_grad():
        found = network(torch.as_tensor(queries)).numpy()
    np.testing.assert_allclose(found, model.predict(queries), rtol=0, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_slivers_on_a_rounded_lattices_boundary_serve_their_points(seed):
    random = np.random.default_rng(seed)
    x, y = turned(random, lattice(5, 5, 5)).astype(np.float32), random.normal(size=125)
    model = SimplexInterpolator(x, y)
    simplices = model.to_torch().simplices.numpy()
    weights = random.dirichlet(np.ones(4), len(simplices))
    found = model.predict(np.einsum("qt,qtc->qc", weights, x[simplices]))
    # A query there may move by 1e-12, and the slivers are 1e-9 thick.
    np.testing.assert_allclose(found, (weights * y[simplices]).sum(axis=1), rtol=0, atol=5e-3)


def test_a_step_too_narrow_for_a_network_is_refused():
    model = SimplexInterpolator([0, 1, np.nextafter(1, 2), 2], [0, 0, 1, 1])
    with pytest.raises(ValueError, match=r"rows 1, 2 of x .* as thin as their last digit"):
        model.to_torch()


def test_ties_in_one_place_leave_the_rest_as_scipy_has_it(random):
    x = ring_in_a_cloud(random)
    y, queries = random.normal(size=len(x)), random.uniform(2, 8, (2000, 2))
    expected = LinearNDInterpolator(x, y)(queries)
    np.testing.assert_allclose(SimplexInterpolator(x, y).predict(queries), expected, atol=1e-9)


def test_a_tie_below_float64s_resolution_goes_to_the_empty_circle(random):
    """The rows are in clusters so tight that no perturbation matters, and rounding decides."""
    x = polar([1], np.add.outer(2 * np.pi * random.random(8), 1e-12 * np.arange(6)).ravel())
    exact = [[Fraction(value) for value in row] for row in x]
    located = SimplexInterpolator(x, np.arange(48.0)).locate(inner_points(random, x, 100))
    for corners in {*map(tuple, located.indices)}:
        (ax, ay), (bx, by), (cx, cy) = (exact[corner] for corner in corners)
        turn = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
        for px, py in exact:
            a, b, c = ((u - px, v - py) for u, v in ((ax, ay), (bx, by), (cx, cy)))
            depth = sum(
                (p[0] ** 2 + p[1] ** 2) * (q[0] * r[1] - q[1] * r[0])
                for p, q, r in ((a, b, c), (b, c, a), (c, a, b))
            )
            assert depth / turn < 1e-22
