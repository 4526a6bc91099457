"""TLE, ESS, MiND_ML, DANCo and PH under every option. Their formulas are tested in C++."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hullscope
from program import run

RANDOM = np.random.default_rng(0)
ROWS = (RANDOM.normal(size=(1500, 4)) @ RANDOM.normal(size=(4, 96))).astype(np.float32)
METHODS = ["tle", "ess", "mind_ml", "danco", "ph"]


@pytest.mark.parametrize("method", METHODS)
def test_streamed_rows_give_the_same_estimate(method):
    whole = hullscope.intrinsic_dimension(ROWS, method=method)
    assert whole.value == pytest.approx(4, abs=0.7)
    # Rows in this order cannot be read in place, and they are larger than the limit.
    options = {"method": method, "memory_limit": 500_000}
    streamed = hullscope.intrinsic_dimension(np.asfortranarray(ROWS), **options)
    assert streamed.value == pytest.approx(whole.value, rel=1e-9)
    assert_allclose(streamed.local, whole.local, rtol=1e-9)


@pytest.mark.parametrize("method", METHODS)
def test_cosine_is_euclidean_on_the_directions(method):
    rows = ROWS[:300].astype(np.float64)
    unit = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    found = hullscope.intrinsic_dimension(rows, method=method, metric="cosine")
    assert found.value == pytest.approx(hullscope.intrinsic_dimension(unit, method=method).value)


@pytest.mark.parametrize("method", ["tle", "ess"])
def test_an_anchor_has_its_own_rows_estimate(method):
    found = hullscope.intrinsic_dimension(ROWS, method=method, anchors=40)
    expected = hullscope.intrinsic_dimension(ROWS, method=method).local[found.anchor_rows]
    assert_allclose(found.local[found.anchor_rows], expected, rtol=1e-9)
    assert found.value == pytest.approx(expected.mean())


@pytest.mark.parametrize(
    ("method", "stage"), [("ess", "pairs"), ("danco", "ball"), ("ph", "spanning trees")]
)
def test_each_long_stage_is_reported_and_can_be_cancelled(method, stage):
    rows = np.random.default_rng(1).normal(size=(12_000, 24))
    with pytest.raises(hullscope.Cancelled):
        hullscope.intrinsic_dimension(
            rows, method=method, threads=1, progress=lambda now: not now.stage.startswith(stage)
        )


def test_the_seed_chooses_the_balls_and_the_subsets():
    for method in "danco", "ph":
        first, again, other = (
            hullscope.intrinsic_dimension(ROWS[:200], method=method, seed=seed).value
            for seed in (1, 1, 2)
        )
        assert first == again != other


def test_the_command_has_the_methods_defaults(tmp_path):
    np.save(tmp_path / "x.npy", RANDOM.normal(size=(300, 30)))
    report = json.loads(run("dimension", tmp_path / "x.npy", "--method", "ess", "--json").stdout)
    assert (report["k"], report["pooling"]) == (report["options"]["k"], "mean") == (100, "mean")
    assert "at its limit" in run("dimension", tmp_path / "x.npy", "--method", "mind_ml").stdout
