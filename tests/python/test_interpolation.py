"""`SimplexInterpolator` against SciPy's triangulation, HiGHS and closed forms."""

import copy
import itertools
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import LinearNDInterpolator, griddata
from scipy.optimize import linprog, nnls

import hullscope
from hullscope import SimplexInterpolator
from program import report, run


def lattice(*sides):
    return np.array(list(itertools.product(*map(range, sides))), float)


def rotation(random, rows, columns=None):
    return np.linalg.qr(random.normal(size=(columns or rows, rows)))[0].T


def mixtures(random, x, count, terms):
    weights = random.dirichlet(np.ones(terms), count)
    return np.einsum("qt,qtc->qc", weights, x[random.integers(len(x), size=(count, terms))])


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize(("width", "rows"), [(2, 5000), (3, 2000), (4, 300), (5, 120), (6, 60)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_it_matches_scipy(random, width, rows, dtype):
    x = (random.normal(size=(rows, width)) * np.linspace(1, 3, width)).astype(dtype)
    y = random.normal(size=(rows, 2))
    queries = random.normal(size=(1000, width)).astype(dtype)
    queries[:100] *= 4
    expected = LinearNDInterpolator(x, y)(queries)
    found = SimplexInterpolator(x, y).predict(queries)
    assert 0 < found.inside_count < len(queries)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-9)
    np.testing.assert_array_equal(found.inside, ~np.isnan(expected[:, 0]))


def test_it_matches_highs_in_32_dimensions(random):
    x, y = random.normal(size=(600, 32)), random.normal(size=600)
    queries = mixtures(random, x, 5, 8)
    located = SimplexInterpolator(x, y).locate(queries)
    for query, indices, weights in zip(queries, located.indices, located.weights, strict=True):
        system = np.vstack([x.T, np.ones(len(x))])
        best = linprog((x**2).sum(axis=1), A_eq=system, b_eq=np.append(query, 1)).x
        np.testing.assert_allclose(np.bincount(indices, weights, len(x)), best, rtol=0, atol=1e-9)


def test_small_faces_of_a_wide_hull_are_inside(random):
    x = random.normal(size=(400, 32))
    queries = mixtures(random, x, 300, 5)
    found = SimplexInterpolator(x, x).predict(queries)
    np.testing.assert_allclose(found, queries, rtol=0, atol=1e-8)


def test_a_query_just_beyond_the_boundary_is_outside():
    model = SimplexInterpolator(lattice(2, 2), np.zeros(4))
    assert model.locate([[0.3, -1e-11], [0.3, -1e-8]]).status.tolist() == ["inside", "outside"]


@pytest.mark.parametrize("width", [1, 2, 3, 7, 40])
def test_training_error_is_zero(random, width):
    x, y = random.standard_cauchy(size=(300, width)), random.normal(size=300)
    model = SimplexInterpolator(x, y)
    np.testing.assert_array_equal(model.predict(x), y)
    assert all(len(set(corners)) == width + 1 for corners in model.locate(x).indices)


def assert_one_triangulation(model, x, queries, random):
    """Any point of a face of a simplex that was found must get that face's own weights."""
    located = model.locate(queries)
    assert located.inside.all()
    weights = random.dirichlet(np.ones(model.rank + 1), len(queries))
    weights[:, 1:] *= random.random((len(queries), model.rank)) < 0.6
    weights = random.permuted(weights / weights.sum(axis=1, keepdims=True), axis=1)
    points = np.einsum("qt,qtc->qc", weights, x[located.indices])
    again = model.locate(points)
    assert again.inside.all()
    y = random.normal(size=len(x))
    values = (again.weights * y[again.indices]).sum(axis=1)
    np.testing.assert_allclose(values, (weights * y[located.indices]).sum(axis=1), atol=1e-6)


@pytest.mark.parametrize("sides", [(3, 3, 2), (40, 40), (9, 9, 9), (3, 3, 3, 3), (2,) * 8])
@pytest.mark.parametrize("change", ["none", "tenths", "offset", "rotated", "stretched", "units"])
def test_a_lattice_has_one_triangulation(random, sides, change):
    x = lattice(*sides)
    x = {
        "none": x,
        "tenths": x * 0.1,
        "offset": x * 0.1 + 1e6,
        "rotated": x @ rotation(random, len(sides)),
        "stretched": x * np.geomspace(1, 1e4, len(sides)),
        "units": x * np.geomspace(1e-6, 1e7, len(sides)),
    }[change]
    model = SimplexInterpolator(x, np.zeros(len(x)))
    queries = np.vstack([mixtures(random, x, 500, terms) for terms in (2, 3, 9)])
    assert_one_triangulation(model, x, queries, random)


def grid(*levels):
    return np.array(list(itertools.product(*levels)), float)


@pytest.mark.parametrize(
    "levels",
    [
        ([0, 1e-6, 1], [0, 100]),
        (np.logspace(-8, 0, 9), [1, 2], np.logspace(-8, 0, 9)),
        (np.logspace(-6, -1, 6), 2 ** np.arange(4, 10), [0, 0.1, 0.3, 0.5]),
        (np.logspace(-5, -1, 4), [16, 64, 512], [0, 0.1, 0.5], [0, 1e-6, 1e-4, 1e-2]),
    ],
)
def test_an_uneven_lattice_is_linear_within_each_simplex(random, levels):
    x = grid(*levels)
    y = random.normal(size=len(x))
    model = SimplexInterpolator(x, y)
    # Every cell is as likely as any other.
    cells = [np.interp(random.random(600), np.linspace(0, 1, len(own)), own) for own in levels]
    corners = model.locate(np.column_stack(cells)).indices
    weights = random.dirichlet(np.ones(len(levels) + 1), 600)
    found = model.predict(np.einsum("qt,qtc->qc", weights, x[corners]))
    np.testing.assert_allclose(found, (weights * y[corners]).sum(axis=1), atol=1e-6)


def test_queries_beside_an_edge_through_the_centre_have_values():
    x = grid(1_700_000_000 + 3600 * np.arange(20), range(10))
    queries = grid(*np.linspace(x.min(axis=0), x.max(axis=0), 100).T)
    np.testing.assert_allclose(SimplexInterpolator(x, x[:, 1]).predict(queries), queries[:, 1])


def test_a_query_one_rounding_outside_moves_by_a_few():
    x = grid(np.linspace(47.6, 47.601, 11), np.linspace(-122.3, -122.299, 11)).astype(np.float32)
    query = np.array([[47.60033, np.nextafter(x[:, 1].max(), np.float32(0))]], np.float32)
    moved = SimplexInterpolator(x, x).predict(query) - query
    assert np.abs(moved).max() <= 2 * np.spacing(np.float32(122.3))


def test_copies_keep_the_rows_that_were_given():
    y = np.array([1.0, 2.0])
    model = SimplexInterpolator([0.0, 1.0], y)
    y *= 10
    found = copy.deepcopy(copy.deepcopy(model).predict([0.5]))
    assert (found.tolist(), found.status.tolist()) == ([1.5], ["inside"])


@pytest.mark.parametrize("shape", ["circle", "sphere", "rings"])
def test_points_on_a_sphere_have_one_triangulation(random, shape):
    x = random.normal(size=(1000, 4 if shape == "sphere" else 2))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    if shape == "rings":
        points = np.outer([1, 1.1, 2], np.exp(2j * np.pi * np.arange(500) / 500)).ravel()
        x = np.column_stack([points.real, points.imag])
    model = SimplexInterpolator(x, np.zeros(len(x)))
    assert_one_triangulation(model, x, mixtures(random, x, 500, 4), random)


@pytest.mark.parametrize("height", [1e-2, 1e-4, 1e-6])
@pytest.mark.parametrize("angle", [0, 0.7])
def test_the_long_edge_of_a_thin_triangle(height, angle):
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    x = np.array([[0, 0], [1, 0], [0.4, height]]) @ turn + 0.3
    shares = np.linspace(0, 1, 501)
    found = SimplexInterpolator(x, [1, 3, 100]).predict(x[0] + shares[:, None] * (x[1] - x[0]))
    np.testing.assert_allclose(found, 1 + 2 * shares, atol=1e-12 / height)


@pytest.mark.parametrize(("scale", "offset"), [(1e-150, 0), (1e150, 0), (1, 1e6)])
def test_scale_and_offset_change_nothing(random, scale, offset):
    x, queries = (random.integers(2**20, size=(count, 3)) / 2**20 for count in (400, 300))
    y = random.normal(size=400)
    found = SimplexInterpolator(x * scale + offset, y).predict(queries * scale + offset)
    np.testing.assert_allclose(found, griddata(x, y, queries), rtol=0, atol=1e-9)


def test_a_tiny_cluster_is_as_exact_as_the_rest(random):
    cluster, y = random.random((500, 2)), random.normal(size=1000)
    x = np.vstack([cluster * 1e-9, random.normal(size=(500, 2))])
    queries = 0.3 + 0.4 * random.random((300, 2))
    found = SimplexInterpolator(x, y).predict(queries * 1e-9)
    np.testing.assert_allclose(found, griddata(cluster, y[:500], queries), rtol=0, atol=1e-9)


def test_one_column(random):
    x, y, queries = np.sort(random.random(3000)), random.normal(size=3000), random.normal(size=500)
    model = SimplexInterpolator(x, y)
    np.testing.assert_allclose(model.predict(queries, "project"), np.interp(queries, x, y))
    np.testing.assert_allclose(model.predict(queries), np.interp(queries, x, y, np.nan, np.nan))


@pytest.mark.parametrize(("dtype", "error"), [(np.float64, 1e-9), (np.float32, 1e-3)])
def test_flat_data(random, dtype, error):
    x, y, queries = random.random((200, 2)), random.normal(size=200), random.random((200, 2))
    axes = rotation(random, 3, 9)
    model = SimplexInterpolator((x @ axes[:2]).astype(dtype), y)
    assert model.rank == 2
    expected = griddata(x, y, queries)
    np.testing.assert_allclose(model.predict(queries @ axes[:2]), expected, atol=error)
    above = (queries @ axes[:2] + 0.5 * axes[2])[~np.isnan(expected)]
    assert not model.predict(above).inside.any()
    projected = model.predict(above, outside="project")
    np.testing.assert_allclose(projected, expected[~np.isnan(expected)], atol=error)
    np.testing.assert_allclose(projected.distances, 0.5, atol=error)


def test_constant_columns_and_a_single_point():
    line = SimplexInterpolator([[0, 7], [2, 7]], [10, 20])
    np.testing.assert_array_equal(line.predict([[1, 7], [1, 8]]), [15, np.nan])
    point = SimplexInterpolator([[1, 2], [1, 2]], [5, 5])
    np.testing.assert_array_equal(point.predict([[1, 2], [4, 6]]), [5, np.nan])
    projected = point.predict([[4, 6]], "project")
    assert (point.rank, projected[0], projected.distances[0]) == (0, 5, 5)


@pytest.mark.parametrize("width", [2, 5, 30])
def test_projection_matches_least_squares(random, width):
    x, y = random.normal(size=(300, width)), random.normal(size=300)
    queries = 6 * rotation(random, width)[random.integers(width, size=20)] + x[:20] / 4
    found = SimplexInterpolator(x, y).predict(queries, outside="project")
    assert set(found.status) == {"outside"}
    for query, value, distance in zip(queries, found, found.distances, strict=True):
        system = np.vstack([(x - query).T, np.ones(len(x))])
        weights = nnls(system, np.append(np.zeros(width), 1))[0]
        weights /= weights.sum()
        assert value == pytest.approx(weights @ y, abs=1e-9)
        assert distance == pytest.approx(np.linalg.norm(weights @ x - query), abs=1e-9)


def test_projection_onto_a_lattice_is_clipping(random):
    x = lattice(6, 5, 4)
    model = SimplexInterpolator(x, random.normal(size=len(x)))
    queries = random.uniform(-3, 8, (500, 3))
    clipped = np.clip(queries, 0, x.max(axis=0))
    found = model.predict(queries, outside="project")
    np.testing.assert_allclose(found, model.predict(clipped), atol=1e-9, equal_nan=False)
    np.testing.assert_allclose(found.distances, np.linalg.norm(queries - clipped, axis=1))


@pytest.mark.parametrize("width", [1e-4, 1e-9])
def test_projection_minds_a_narrow_column(random, width):
    x, queries = (
        np.vstack([lattice(2, 2), random.random((200, 2))]),
        random.uniform(-1, 2, (300, 2)),
    )
    found = SimplexInterpolator(x * [1, width], x).predict(queries * [1, width], "project")
    np.testing.assert_allclose(found, np.clip(queries, 0, 1), rtol=0, atol=1e-6)


def test_repeated_rows(rows, queries):
    y = np.arange(600.0) % 300
    located = SimplexInterpolator(np.vstack([rows, rows]), y).locate(queries)
    np.testing.assert_array_equal(
        located.indices, SimplexInterpolator(rows, y[:300]).locate(queries).indices
    )
    y[307] = -1
    with pytest.raises(ValueError, match=r"rows 7 and 307 of x .* has 7 for one and -1"):
        SimplexInterpolator(np.vstack([rows, rows]), y)


def test_repeats_can_be_averaged(tmp_path):
    x, y = np.array([0.0, 1, 0, 0, 0.3, 0.1 + 0.2]), np.array([1.0, 5, 2, 6, 7, 9])
    model = pickle.loads(pickle.dumps(SimplexInterpolator(x, y, repeats="mean")))
    np.testing.assert_allclose(model.predict([0, 0.15, 0.3, 1]), [3, 5.5, 8, 5])
    for name, values in ("x", x), ("y", y):
        np.save(tmp_path / name, values)
    files = [tmp_path / name for name in ("x.npy", "y.npy", "x.npy")]
    assert run("interpolate", *files).returncode == 2
    report("interpolate", *files, "--repeats=mean", f"--values={tmp_path / 'v.npy'}")
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), [3, 5, 3, 3, 8, 8])
    with pytest.raises(ValueError, match="error, mean, not 'first'"):
        SimplexInterpolator(x, y, repeats="first")


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_repeats_may_differ_by_rounding(dtype):
    radius, angle = grid(np.linspace(0, 1, 5), np.linspace(0, 2 * np.pi, 37)).astype(dtype).T
    x = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    y = (np.cos(angle) ** 2 + np.sin(angle) ** 2) * (1 - radius)
    found = SimplexInterpolator(x, y).predict([[0.1, 0], [0.6, -1e-17]])
    np.testing.assert_allclose(found, [0.9, 0.4], atol=20 * np.finfo(dtype).eps)


def test_one_huge_value_hides_no_disagreement():
    y = np.array([1.5, 2.5, 3.5, 4.5, 1e12], np.float32)
    with pytest.raises(ValueError, match="rows 0 and 1 of x"):
        SimplexInterpolator([0, 0, 1, 2, 3], y)


def test_rows_a_rounding_apart_keep_values_that_differ():
    x, y = np.array([0, 1, np.nextafter(1, 2), 2]), np.array([0.0, 0, 1, 1])
    np.testing.assert_array_equal(SimplexInterpolator(x, y).predict([*x, 0.5, 1.5]), [*y, 0, 1])


def test_bad_input(rows):
    y = rows[:, :2].copy()
    model = SimplexInterpolator(rows, y)
    y[4, 1] = np.nan
    for call, message in [
        (lambda: SimplexInterpolator(rows, y), "y has NaN at row 4, column 1"),
        (lambda: SimplexInterpolator(rows, y[:3]), "x has 300 rows, but y has 3"),
        (lambda: SimplexInterpolator(rows[:0], y[:0]), "x has no rows"),
        (lambda: SimplexInterpolator(rows, rows, rank_tolerance=2), "rank_tolerance"),
        (lambda: model.predict(rows[:, :4]), "x has 5 columns, but queries has 4"),
        (lambda: model.locate(rows * np.inf), "queries has infinity at row 0"),
        (lambda: model.predict(rows, outside="clip"), "nan, project, not 'clip'"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_a_time_limit_leaves_queries_undecided(rows):
    model = SimplexInterpolator(rows, rows[:, 0])
    with pytest.warns(RuntimeWarning, match="undecided"):
        found = model.predict(rows / 2, max_seconds=1e-9)
    assert set(found.status) == {"undecided"}
    assert np.isnan(found).all()
    assert model.predict(rows / 2).undecided == 0


def test_a_prediction_is_an_array_with_a_results_fields(rows, queries):
    model = pickle.loads(pickle.dumps(SimplexInterpolator(rows, rows[:, :1], device="cpu")))
    found = pickle.loads(pickle.dumps(model.predict(queries)))
    assert (found.shape, found.device, found.distances) == ((80, 1), "cpu", None)
    np.testing.assert_allclose(found[found.inside], queries[found.inside, :1])
    assert type(found[:3]) is type(found + 1) is np.ndarray
    assert isinstance(np.nanmax(found), float)
    inside = hullscope.hull_membership(rows, queries).inside_count
    assert found.to_dict()["inside_count"] == inside
    assert f"for {inside} rows inside" in repr(model.locate(queries))


def test_the_command(random, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y, queries = random.random((50, 2)), random.random((50, 2)), random.random((40, 2))
    np.savetxt("x.csv", x, delimiter=",", header="a,b", comments="")
    np.savetxt("y.csv", y, delimiter=",", header="target,c", comments="")
    np.savetxt("both.csv", np.hstack([x, y]), delimiter=",", header="a,b,target,c", comments="")
    np.save("q.npy", queries)
    expected = griddata(x, y, queries)
    files = "--values=v.csv", "--indices=i.npy", "--weights=w.npy", "--status=s.npy"
    result = report("interpolate", "x.csv", "y.csv", "q.npy", *files)
    inside = np.load("s.npy") == 1
    assert (result["outputs"], result["inside_count"]) == (2, inside.sum())
    assert Path("v.csv").read_text().startswith("values_0,values_1\n")
    np.testing.assert_allclose(np.loadtxt("v.csv", delimiter=",", skiprows=1), expected)
    mixed = np.einsum("qt,qtc->qc", np.load("w.npy"), x[np.load("i.npy")])
    np.testing.assert_allclose(mixed[inside], queries[inside])

    options = "--columns=0,1", "--y-columns=c", "--outside=project", "--distances=d.npy"
    done = run("interpolate", "both.csv", "both.csv", "q.npy", "--values=v.npy", *options)
    assert f"{(~inside).sum()} rows, moved" in done.stdout
    np.testing.assert_allclose(np.load("v.npy")[inside], expected[inside, 1])
    np.testing.assert_array_equal(np.load("d.npy") > 0, ~inside)

    assert run("interpolate", "x.csv", "y.csv", "q.npy", "--max-seconds=1e-9").returncode == 3
    for arguments, message in [
        (("y.csv", "q.npy", "--distances=d.npy"), "needs --outside project"),
        (("q.npy", "q.npy"), "x has 50 rows, but y has 40"),
    ]:
        done = run("interpolate", "x.csv", *arguments)
        assert (done.returncode, message in done.stderr) == (2, True)
