"""Input that breaks other libraries, under default settings, from Python and the command line."""

import itertools
import json
import math
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial import ConvexHull

import hullscope

PROGRAM = Path(hullscope._core.__file__).parent / "bin" / "hullscope"
FUNCTIONS = {
    "dimension": (hullscope.intrinsic_dimension, "local"),
    "membership": (hullscope.hull_membership, "inside"),
    "volume": (hullscope.hull_volume, None),
}


@pytest.fixture(params=["python", "command_line"])
def measure(request, tmp_path):
    """Gives a command's JSON fields and its per-row array, or raises ValueError for bad input."""

    def python(command, *arrays, **options):
        function, per_row = FUNCTIONS[command]
        result = function(*arrays, **options)
        return result.to_dict() | ({per_row: getattr(result, per_row)} if per_row else {})

    def command_line(command, *arrays, **options):
        per_row = FUNCTIONS[command][1]
        words = [PROGRAM, command, "--json"] + ([f"--{per_row}=out.npy"] if per_row else [])
        words += [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        for i, array in enumerate(arrays):
            np.save(tmp_path / f"{i}.npy", array)
            words.append(f"{i}.npy")
        done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, timeout=300)
        if done.returncode == 2:
            raise ValueError(done.stderr)
        fields = json.loads(done.stdout)
        partial = fields.get("undecided") or not fields.get("converged", True)
        assert done.returncode == (3 if partial else 0), done.stderr
        return fields | ({per_row: np.load(tmp_path / "out.npy")} if per_row else {})

    return python if request.param == "python" else command_line


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def rotated(x, width):
    return x @ np.linalg.qr(normal(width, x.shape[1]))[0].T


def through_text(x):
    return np.char.mod("%.6g", x).astype(float)


def cases(names, table):
    return pytest.mark.parametrize(names, list(table.values()), ids=list(table))


CLOUD = rotated(normal(400, 7), 24)
GRID = np.array(list(itertools.product(range(5), repeat=3)), dtype=float)


def brute_force(x, k):
    distances = np.array([np.linalg.norm(x.astype(float) - row, axis=1) for row in x])
    np.fill_diagonal(distances, np.inf)
    indices = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, indices, axis=1), indices


def local_dimensions(x, k=20):
    distances = brute_force(x, k)[0]
    return (k - 1) / np.log(distances[:, -1:] / distances).sum(axis=1)


NEIGHBOURS = {
    "offset": ((CLOUD + 1000).astype("f4"), 20),
    "tiny": ((CLOUD * 1e-16).astype("f4"), 20),
    "huge": ((CLOUD * 1e16).astype("f4"), 20),
    "long column": ((CLOUD * ([1e4] + [1] * 23)).astype("f4"), 20),
    "255 rows": (CLOUD[:255], 64),
    "256 rows": (CLOUD[:256], 65),
    "257 rows": (CLOUD[:257], 256),
    "1 column": (normal(300, 1), 20),
    "4097 columns": (normal(40, 4097), 20),
}


@cases("x, k", NEIGHBOURS | {"k = 1": (CLOUD, 1)})
def test_neighbours_are_exact_alone_or_in_a_batch(x, k):
    distances, indices = brute_force(x, k)
    result = hullscope.knn(x, k)
    np.testing.assert_array_equal(result.indices, indices)
    np.testing.assert_allclose(result.distances, distances, rtol=1e-13)
    alone = hullscope.knn(x, k + 1, queries=x[7:8], threads=1)
    np.testing.assert_array_equal(alone.distances[0, 1:], result.distances[7])


@cases("x, k", NEIGHBOURS)
def test_dimension_follows_the_formula_on_any_threads(measure, x, k):
    one, many = (
        measure("dimension", x, k=k, duplicate_tolerance=0, threads=n)["local"] for n in (1, 3)
    )
    np.testing.assert_allclose(one, local_dimensions(x, k), rtol=1e-9)
    np.testing.assert_array_equal(one, many)


@cases(
    "repeats",
    {
        "a fifth": CLOUD[::4],
        "more than k": CLOUD[[7] * 50],
        "jittered": CLOUD[7] * (1 + 1e-6 * normal(30, 24)),
    },
)
def test_repeats_are_counted_and_left_out(measure, repeats):
    result = measure("dimension", np.vstack([CLOUD, repeats]))
    assert result["duplicates"] == len(repeats)
    assert result["mean"] == pytest.approx(local_dimensions(CLOUD).mean(), rel=1e-9)


@pytest.mark.parametrize("dtype", ["f8", "f4", "f2"])
@pytest.mark.parametrize("change", [lambda x: x, lambda x: x * 0.1, lambda x: rotated(x, 40)])
def test_rows_whose_distances_tie_are_left_out(measure, change, dtype):
    assert measure("dimension", change(GRID).astype(dtype), k=6)["undefined"] == 27
    with pytest.raises(ValueError, match="equally far"):
        measure("dimension", change(np.eye(40)).astype(dtype))


@cases(
    "x, cause",
    {
        "few distinct": (CLOUD[list(range(20)) * 2], "k = 20.*distinct rows"),
        "no rows": (CLOUD[:0], "no rows"),
        "NaN": (np.where(CLOUD[17, 2] == CLOUD, np.nan, CLOUD), "NaN at row 17, column 2"),
        "infinity": (np.where(CLOUD[9, 5] == CLOUD, np.inf, CLOUD), "infinity at row 9, column 5"),
    },
)
def test_an_error_names_its_cause(measure, x, cause):
    with pytest.raises(ValueError, match=cause):
        measure("dimension", x)


# The hull of BODY is the unit ball of the 1-norm, and no query is near its boundary.
DIRECTIONS = normal(200, 3) / np.abs(normal(200, 3)).sum(axis=1, keepdims=True)
BODY = np.vstack([np.eye(3), -np.eye(3), DIRECTIONS * 0.8])
QUERIES = np.vstack([DIRECTIONS * 0.99, DIRECTIONS * 1.01])


def with_constants(x, constants=(0, 7.3)):
    return np.hstack([x, np.tile(constants, (len(x), 1))])


@cases(
    "change",
    {
        "flat float32": lambda x: rotated(x, 64).astype("f4"),
        "flat and widened": lambda x: rotated(x, 64).astype("f4").astype("f8"),
        "flat as text": lambda x: through_text(rotated(x, 64)),
        "constant columns": with_constants,
        "tiny": lambda x: x * 1e-20,
        "huge": lambda x: x * 1e20,
        "units": lambda x: x * [1e7, 1, 1e-6],
    },
)
def test_rank_and_verdicts_survive(measure, change):
    result = measure("membership", change(BODY), change(QUERIES))
    assert (result["rank"], result["undecided"]) == (3, 0)
    np.testing.assert_array_equal(result["inside"], np.abs(QUERIES).sum(axis=1) < 1)


CUBE = np.array(list(itertools.product([0.0, 1.0], repeat=8)))
WIDE = normal(10, 50)


@cases(
    "train, inside, outside, rank",
    {
        "own rows": (normal(300, 40), normal(300, 40), normal(5, 40), 40),
        "edges": (CUBE, (CUBE[:128] + CUBE[128:]) / 2, CUBE * 1.01, 8),
        "cube vertex": (CUBE[:-1], CUBE[:-1], CUBE[-1:], 8),
        "dead unit": (
            with_constants(BODY),
            with_constants(BODY),
            with_constants(BODY, (1e-9, 7.3)),
            3,
        ),
        "fewer rows": (WIDE, (WIDE + WIDE[::-1]) / 2, WIDE * 1.01 - WIDE.mean(axis=0) * 0.01, 9),
        "one row": (WIDE[:1], WIDE[:1], WIDE[1:], 0),
        "equal rows": (WIDE[[0] * 30], WIDE[:1], WIDE[:1] + 1e-3, 0),
    },
)
def test_degenerate_hulls(measure, train, inside, outside, rank):
    outside = outside[outside.any(axis=1)]
    result = measure("membership", train, np.vstack([inside, outside]))
    assert (result["rank"], result["undecided"]) == (rank, 0)
    assert result["inside"].tolist() == [True] * len(inside) + [False] * len(outside)


def test_unit_length_rows_are_outside_and_the_report_says_why(measure):
    x = normal(600, 8) / np.linalg.norm(normal(600, 8), axis=1, keepdims=True)
    result = measure("membership", x[:500].astype("f4"), x[500:].astype("f4"))
    assert (result["inside_count"], result["undecided"]) == (0, 0)
    assert "same length" in result["note"]
    assert "distances" in result["note"]


@pytest.mark.filterwarnings("ignore:.*rows are undecided")
def test_a_time_limit_leaves_rows_undecided(measure):
    result = measure("membership", BODY, QUERIES, max_seconds=0)
    assert result["undecided"] > 0
    assert not result["inside"][200:].any()
    assert result["interval"][0] < 0.5 < result["interval"][1]


def test_far_rows_do_not_lower_the_rank(measure):
    x = np.vstack([BODY, normal(3, 3) * 1e8])
    result = measure("volume", x)
    assert result["rank"] == 3
    assert result["log_volume"] == pytest.approx(math.log(ConvexHull(x).volume), abs=1e-6)


def simplex(dimension, interior):
    vertices = np.eye(dimension + 1, dimension)
    weights = np.random.default_rng(0).dirichlet(np.ones(dimension + 1), interior)
    return np.vstack([vertices, weights @ vertices]), dimension, -math.lgamma(dimension + 1)


LONG_AXES = np.diag([1e6] + [1] * 9)


@cases(
    "x, rank, log_volume",
    {
        "line": (np.array([[2.0], [5.0]]), 1, math.log(3)),
        "long axis": (np.vstack([LONG_AXES, -LONG_AXES]), 10, math.log(282.1869)),
        "simplex 30": simplex(30, 0),
        "simplex 30 filled": simplex(30, 100),
        "simplex 200": simplex(200, 0),
        "simplex 200 filled": simplex(200, 100),
        "flat": (rotated(BODY, 64).astype("f4"), 3, math.log(4 / 3)),
    },
)
def test_known_volumes(measure, x, rank, log_volume):
    result = measure("volume", x)
    assert (result["rank"], result["converged"]) == (rank, True)
    assert result["log_volume"] == pytest.approx(log_volume, abs=1e-5 + 6 * result["std_error"])


# Sampling these to the default error takes too long for a test of the plumbing.
@cases("x", {"rounded": normal(500, 10).round(1), "46 dimensions": normal(2000, 46)})
def test_hulls_with_countless_facets_fit_in_little_memory(measure, x):
    result = measure("volume", x, memory_limit=1 << 28, std_error=0.5)
    assert result["method"] == "monte_carlo"
    assert math.isfinite(result["log_volume"])
