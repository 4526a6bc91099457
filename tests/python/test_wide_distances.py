"""Distances to the hull of wide rows, against SciPy's non-negative least squares."""

import ml_dtypes
import numpy as np
import pytest
from scipy.optimize import nnls

import hullscope as hs


def oracle(train, queries):
    distances = []
    for query in queries.astype(np.float64):
        offsets = train.astype(np.float64) - query
        scale = np.median(np.linalg.norm(offsets, axis=1))
        system = np.vstack([offsets.T / scale, np.ones(len(train))])
        weights = nnls(system, np.append(np.zeros(len(query)), 1), maxiter=10**5)[0]
        distances.append(np.linalg.norm(weights @ offsets) / weights.sum())
    return np.array(distances)


def rows_of_kind(kind, rng):
    if kind == "decaying":
        return rng.standard_normal((2500, 67)) * 0.93 ** np.arange(67)
    if kind == "large supports":
        return rng.standard_normal((260, 600))
    if kind == "binary":
        return (rng.random((900, 70)) < 0.1).astype(np.float64)
    if kind == "low rank":
        return rng.standard_normal((900, 6)) @ rng.standard_normal((6, 80))
    rows = np.maximum(rng.standard_normal((900, 96)), 0)
    if kind == "repeats":
        rows[12:] = rows[rng.integers(12, 20, len(rows) - 12)]
    if kind == "far rows":
        rows[20::128] *= 300
    if kind == "far queries":
        rows[:12] *= 10.0 ** np.arange(12)[:, None]
    return rows + 1000 if kind == "shifted" else rows


@pytest.mark.parametrize(
    "kind",
    [
        "decaying",
        "large supports",
        "binary",
        "low rank",
        "repeats",
        "far rows",
        "far queries",
        "shifted",
    ],
)
def test_distances_match_least_squares(kind):
    rows = rows_of_kind(kind, np.random.default_rng(0))
    train, queries = rows[12:], rows[:12]
    found = hs.hull_membership(train, queries, distances=True)
    np.testing.assert_allclose(found.distances, oracle(train, queries), rtol=1e-7, atol=1e-10)
    np.testing.assert_array_equal(found.status, hs.hull_membership(train, queries).status)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
@pytest.mark.parametrize("kind", ["decaying", "binary", "repeats", "far rows"])
def test_half_precision_rows_give_the_distances_of_their_values(kind, dtype):
    # A slice of the columns leaves a gap between the rows, and a width that fills no whole vector.
    rows = rows_of_kind(kind, np.random.default_rng(0)).astype(dtype)[:, 1:66]
    train, queries = rows[12:], rows[:12]
    expected = oracle(train, queries)
    for found in (
        hs.hull_membership(train, queries, distances=True),
        hs.Reference(train).hull_membership(queries, distances=True),
    ):
        outside = ~found.inside
        assert outside.sum() >= 6
        np.testing.assert_allclose(found.distances[outside], expected[outside], rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.float64, np.float32, ml_dtypes.bfloat16])
@pytest.mark.parametrize("far", [0, 3, 60])
@pytest.mark.parametrize("width", [80, 264])
def test_wide_verdicts_on_copies_blends_and_far_rows(width, far, dtype):
    rng = np.random.default_rng(4)
    train = rng.standard_normal((1200, width)).astype(dtype)
    blends = rng.dirichlet(np.ones(300), 5) @ train[:300].astype(np.float64)
    queries = np.vstack([train[:4], blends, rng.standard_normal((far, width))]).astype(dtype)
    order = rng.permutation(len(queries))
    for options in ({}, {"distances": True}, {"certificates": True}):
        found = hs.hull_membership(train, queries[order], **options)
        assert found.undecided == 0
        np.testing.assert_array_equal(found.inside, order < 9)


@pytest.mark.parametrize("width", [72, 264])
def test_queries_at_every_distance_from_a_face(width):
    rng = np.random.default_rng(1)
    train = rng.standard_normal((1500, width))
    # The first 30 rows span the face on which the first column is 0.
    train[:, 0] = -np.abs(train[:, 0])
    train[:30, 0] = 0
    heights = np.append(0, 10.0 ** np.arange(-9, 3))
    queries = rng.dirichlet(np.ones(30), len(heights)) @ train[:30]
    queries[:, 0] = heights
    found = hs.hull_membership(train, queries, distances=True)
    np.testing.assert_allclose(found.distances, heights, rtol=1e-4)
    np.testing.assert_array_equal(found.inside, heights == 0)
    np.testing.assert_array_equal(hs.hull_membership(train, queries).inside, heights == 0)


@pytest.mark.parametrize("rank_tolerance", [None, 0.05])
def test_distances_do_not_change_verdicts_on_flat_rows(rank_tolerance):
    rng = np.random.default_rng(2)
    basis = rng.standard_normal((66, 90))
    train = rng.standard_normal((600, 66)) @ basis
    queries = 0.01 * rng.standard_normal((8, 66)) @ basis
    if rank_tolerance is None:
        train, queries = (
            train.astype(np.float16),
            (queries + train[:200].mean(0)).astype(np.float16),
        )
    else:
        train, queries = (x + 0.1 * rng.standard_normal(x.shape) for x in (train, queries))
    found = hs.hull_membership(train, queries, distances=True, rank_tolerance=rank_tolerance)
    assert (found.rank, found.inside_count) == (66, 8)
    assert not np.any(found.distances)


def test_no_bit_depends_on_threads_or_on_the_other_queries():
    rows = np.random.default_rng(3).standard_normal((1300, 200)).astype(np.float32)
    train, queries = rows[100:], rows[:100]
    whole = hs.hull_membership(train, queries, distances=True, threads=1).distances
    part = hs.hull_membership(train, queries[40:47], distances=True, threads=2).distances
    np.testing.assert_array_equal(part, whole[40:47])


def test_a_wide_covariance_that_was_freed_is_measured_again():
    rows = np.random.default_rng(0).standard_normal((2100, 2056), np.float32)
    reference = hs.Reference(rows)
    assert reference.hull_membership(2 * rows[:1]).rank == 2056
    assert reference.hull_membership(rows[:1] / 9, components=2).inside_count == 1
    assert np.sum(reference.spectrum().variances) == pytest.approx(rows.var(0, np.float64).sum())


def test_a_support_of_hundreds_of_rows_is_found_over_several_launches():
    # The solvers pause after a bounded amount of work, which these queries need several times.
    rng = np.random.default_rng(0)
    train = rng.standard_normal((760, 700)) * 0.995 ** np.arange(700)
    centre = train.mean(axis=0)
    queries = np.stack([centre, centre + 0.02 * rng.standard_normal(700) * train.std(axis=0)])
    result = hs.hull_membership(train, queries, distances=True, certificates=True)
    assert result.status.tolist() == ["inside", "outside"]
    witness = result.certificates[0]
    assert witness.weights.min() > 0
    np.testing.assert_allclose(witness.weights @ train[witness.indices], centre, atol=1e-11)
    np.testing.assert_allclose(result.distances[1:], oracle(train, queries[1:]), rtol=1e-5)
