"""Options reach the library, and its results and errors come back."""

import json
import math
import pickle
import weakref

import numpy as np
import pytest

import hullscope

SQUARE = [[0, 0], [2, 0], [0, 2], [2, 2]]


def distances_between(a, b):
    return np.linalg.norm(a[:, None] - b, axis=2)


def test_knn_matches_brute_force(rows, queries):
    table = distances_between(queries, rows)
    result = hullscope.knn(rows, 4, queries)
    np.testing.assert_array_equal(result.indices, table.argsort()[:, :4])
    np.testing.assert_allclose(result.distances, np.sort(table)[:, :4], rtol=1e-13)
    own = hullscope.knn(rows, np.int64(2)).indices
    np.testing.assert_array_equal(own, distances_between(rows, rows).argsort()[:, 1:3])


def test_dimension_matches_its_formula(rows):
    nearest = np.sort(distances_between(rows, rows))[:, 1:11]
    local = 1 / np.log(nearest[:, -1:] / nearest[:, :-1]).mean(axis=1)
    result = hullscope.intrinsic_dimension(rows, k=10)
    np.testing.assert_allclose(result.local, local)
    assert result.value == pytest.approx(1 / np.mean(1 / local)) == result.by_k[-1]
    assert result.mean == pytest.approx(local.mean())
    assert f"mean pooling             {local.mean():.3f}" in repr(result)
    assert hullscope.intrinsic_dimension(rows, 10, pooling="mean").value == result.mean
    median = hullscope.intrinsic_dimension(rows, 10, pooling="median")
    assert median.value == pytest.approx(np.median(local))
    near_twins = np.vstack([rows, rows[:7] + 1e-6])
    assert hullscope.intrinsic_dimension(near_twins).duplicates == 7
    assert hullscope.intrinsic_dimension(near_twins, duplicate_tolerance=0).duplicates == 0


def test_membership_in_a_square():
    result = hullscope.hull_membership(SQUARE, [[1, 1], [5, 6]], distances=True)
    assert result.inside.dtype == bool
    assert result.inside.tolist() == [True, False]
    assert result.status.tolist() == ["inside", "outside"]
    assert result.distances == pytest.approx([0, 5])
    assert (result.probability, result.undecided, result.rank) == (0.5, 0, 2)
    assert result.certificates is result.residuals is result.components is None
    assert hullscope.hull_membership(SQUARE, [[2.01, 1]], tolerance=0.1).inside[0]


def test_certificates_prove_the_verdicts(rows, queries):
    result = hullscope.hull_membership(rows, queries, certificates=True)
    assert 0 < result.probability < 1
    for query, proof, status in zip(queries, result.certificates, result.status, strict=True):
        assert proof.status == status
        if status == "inside":
            np.testing.assert_allclose(proof.weights @ rows[proof.indices], query, atol=1e-6)
        else:
            assert (rows @ proof.normal).max() < proof.offset < query @ proof.normal


def test_components_and_rank_tolerance():
    slab = [[*corner, height] for corner in SQUARE for height in (-0.1, 0.1)]
    result = hullscope.hull_membership(slab, [[1, 1, 3]], components=2)
    assert (result.components, result.inside[0]) == (2, True)
    assert result.residuals == pytest.approx([3])
    assert hullscope.hull_volume(slab, "all").log_volume == pytest.approx(math.log(0.8))
    assert hullscope.hull_volume(slab, 2).log_volume == pytest.approx(math.log(4))
    tilted = np.array(slab) @ [[1, 0, 1], [0, 1, 1], [0, 0, 0.01]]
    assert hullscope.hull_volume(tilted).rank == 3
    flat = hullscope.analyze(tilted, tilted, k=3, rank_tolerance=0.01)
    assert flat.volume.rank == flat.membership.rank == 2


def test_sampled_volume(rows):
    exact = hullscope.hull_volume(rows, method="exact")
    first, again, other = (
        hullscope.hull_volume(rows, method="monte_carlo", std_error=0.03, seed=seed)
        for seed in (1, 1, 2)
    )
    assert (first.method, first.converged) == ("monte_carlo", True)
    assert 0 < first.std_error <= 0.03
    assert first.log_volume == again.log_volume != other.log_volume
    assert first.log_volume == pytest.approx(exact.log_volume, abs=0.15)


def test_analysis_and_reference_agree_with_the_functions(rows, queries):
    reference = hullscope.Reference(rows)
    dimension = hullscope.intrinsic_dimension(rows, 8).value
    inside = hullscope.hull_membership(rows, queries, 4).inside
    volume = hullscope.hull_volume(rows, 3).log_volume
    options = {"k": 8, "membership_components": 4, "components": 3}
    options |= {"profile_components": (1, 4), "distance_sample": 10}
    for result in (
        hullscope.analyze(rows, queries, **options),
        reference.analyze(queries, **options),
    ):
        assert (result.dimension.value, result.volume.log_volume) == (dimension, volume)
        np.testing.assert_array_equal(result.membership.inside, inside)
        assert [part.components for part in result.probability_by_components] == [1, 4]
        assert result.probability_by_components[1].probability == inside.mean()
        assert len(result.relative_distances.sample) == 10
    assert reference.intrinsic_dimension(8).value == dimension
    assert reference.hull_volume(3).log_volume == volume
    np.testing.assert_array_equal(reference.hull_membership(queries, 4).inside, inside)
    neighbours = hullscope.knn(rows, 3, queries).indices
    np.testing.assert_array_equal(reference.knn(3, queries).indices, neighbours)
    assert hullscope.analyze(rows).membership is None
    assert repr(reference) == "Reference of 300 rows and 5 columns"


def test_novelty_ranks_queries(rows):
    result = hullscope.Reference(rows).novelty([[0] * 5, [9] * 5], held_out=50)
    assert result.quantiles.tolist() == [0, 1]
    assert len(result.held_out_distances) == 50


def test_a_reference_keeps_its_rows_and_a_result_does_not(rows):
    train = rows.copy()
    alive = weakref.ref(train)
    reference = hullscope.Reference(train)
    results = [hullscope.analyze(train, train), reference.analyze(train)]
    del train
    assert pickle.loads(pickle.dumps(reference)).knn(1, rows).distances.max() == 0
    assert alive() is not None
    del reference
    assert alive() is None
    assert results[0].membership.probability == 1


def test_results_mirror_the_json_and_can_be_pickled(rows, queries):
    analysis = hullscope.analyze(rows, queries, device="cpu")
    parts = [analysis, analysis.dimension, analysis.membership, analysis.volume]
    for result in *parts, hullscope.knn(rows, 2), hullscope.Reference(rows).novelty(queries):
        summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
        assert summary["device"] == result.device == "cpu"
        for name in summary:
            if not isinstance(summary[name], list | dict):
                assert getattr(result, name) == summary[name]
        assert pickle.loads(pickle.dumps(result)).to_dict() == summary
        assert repr(pickle.loads(pickle.dumps(result))) == repr(result)
    assert f"{analysis.membership.inside_count} of 80 rows inside" in repr(analysis)


def test_time_limits(rows, queries):
    volume = hullscope.hull_volume(rows, method="monte_carlo", max_seconds=0)
    assert math.isnan(volume.log_volume)
    assert (volume.std_error, volume.converged) == (math.inf, False)
    assert volume.to_dict()["log_volume"] is None
    assert "no estimate in the time given" in repr(volume)
    reference = hullscope.Reference(rows, max_seconds=0)
    with pytest.warns(RuntimeWarning, match="undecided"):
        assert "undecided" in reference.hull_membership(queries).status
    assert reference.hull_membership(queries, max_seconds=None).undecided == 0
    with pytest.raises(hullscope.TimeLimitExceeded):
        hullscope.knn(rows, 3, max_seconds=0)
    assert hullscope.knn(rows, 3).rows == 300


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 300}, "k = 300 is too large"),
        ({"k": 2.5}, "k must be an integer, not 2.5"),
        ({"k": 2**40}, "k must be an integer from 0 to"),
        ({"seed": -1}, "seed must be an integer from 0 to"),
        ({"pooling": "max"}, "harmonic"),
        ({"method": "guess"}, "monte_carlo"),
        ({"components": "some"}, "components must be an integer or 'all'"),
        ({"components": 0}, "components must be at least 1"),
        ({"std_error": "small"}, "std_error must be a number"),
        ({"profile_components": 3}, "profile_components must be a sequence"),
        ({"device": "tpu"}, "device must be"),
        ({"threads": -1}, "threads must be"),
        ({"max_seconds": -1}, "max_seconds must be"),
        ({"progress": "yes"}, "progress must be"),
    ],
)
def test_a_bad_option_is_named(rows, options, message):
    with pytest.raises(ValueError, match=message):
        hullscope.analyze(rows, **options)


def test_other_failures(rows):
    with pytest.raises(TypeError, match="unexpected keyword argument 'neighbours'"):
        hullscope.analyze(rows, neighbours=3)
    with pytest.raises(ValueError, match="widths differ"):
        hullscope.hull_membership(rows, SQUARE)
    with pytest.raises(MemoryError):
        hullscope.knn(rows, 20, memory_limit=1000)
    with pytest.raises(hullscope.DeviceError):
        hullscope.knn(rows, 3, device="cuda:99")


def test_devices(rows):
    cpu, *gpus = hullscope.devices()
    assert (cpu.device, cpu.usable) == ("cpu", True)
    assert all(gpu.usable or gpu.reason for gpu in gpus)
    assert hullscope.knn(rows, 3).fallback_reason
    assert hullscope.knn(rows, 3, device="cpu").kernel_path == cpu.kernel_paths[0]
