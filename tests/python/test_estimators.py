"""The other estimators, classes and scaling, from Python and from the command."""

import json
import pickle
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import torch
from matplotlib import pyplot

import hullscope


def nearest(queries, rows, first=0, k=10):
    return np.sort(np.linalg.norm(queries[:, None] - rows, axis=2))[:, first : first + k]


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture
def command(tmp_path, rows, queries):
    np.save(tmp_path / "train.npy", rows)
    np.save(tmp_path / "test.npy", queries)

    def run(line, status=0):
        arguments = [sys.executable, "-m", "hullscope", *line.split()]
        done = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if "--json" in line else done.stdout + done.stderr

    return run


def test_options_by_position(rows):
    result = hullscope.intrinsic_dimension(rows, 10, "mada", "median", "cosine", 50, 0, 3)
    lists = nearest(unit(rows)[result.anchor_rows], unit(rows), first=1)
    local = 1 / np.log2(lists[:, 9] / lists[:, 4])
    assert result.value == pytest.approx(np.median(local))
    np.testing.assert_allclose(result.local[result.anchor_rows], local)
    assert np.isnan(result.local).sum() == 250
    assert "mada, median pooling" in repr(result)
    assert result.to_dict()["anchors"] == 50
    other = hullscope.analyze(rows, dimension_method="twonn", anchors=50, seed=3).dimension
    assert (other.method, other.anchor_rows.tolist()) == ("twonn", result.anchor_rows.tolist())
    with pytest.raises(ValueError, match="one of mle, twonn, gride, mom, mada"):
        hullscope.intrinsic_dimension(rows, method="pca")


def test_all_methods(rows):
    by_method = hullscope.intrinsic_dimension(rows, all_methods=True).by_method
    assert list(by_method) == ["mle", "twonn", "gride", "mom", "mada"]
    assert by_method["gride"].value == hullscope.intrinsic_dimension(rows, method="gride").value


def test_cosine_distances(rows, queries):
    table = 1 - unit(queries) @ unit(rows).T
    result = hullscope.knn(rows, 4, queries, "cosine")
    np.testing.assert_array_equal(result.indices, table.argsort()[:, :4])
    np.testing.assert_allclose(result.distances, np.sort(table)[:, :4], atol=1e-14)


def test_local_dimension_of_queries(rows, queries, command, tmp_path):
    lists = nearest(queries, rows)
    expected = lists.mean(axis=1) / (lists[:, -1] - lists.mean(axis=1))
    result = hullscope.Reference(rows).local_dimension(queries, 10, "mom")
    np.testing.assert_allclose(result.local, expected)
    assert f"{np.sort(result.local)[40]:.3f}" in repr(result)
    table = command("local-dimension train.npy test.npy -k 10 --method mom --local local.npy")
    np.testing.assert_allclose(np.load(tmp_path / "local.npy"), expected)
    assert f"{np.sort(expected)[40]:.3f}" in table


def test_diameter_and_spectrum(rows, command):
    table = np.linalg.norm(rows[:, None] - rows, axis=2)
    result = hullscope.diameter(rows)
    assert table[result.pair] == table.max() == pytest.approx(result.value)
    assert command("diameter train.npy --json")["pair"] == list(result.pair)
    assert "{} and {}".format(*result.pair) in repr(result)

    singular = np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False)
    shares = singular / singular.sum()
    spectrum = hullscope.Reference(rows).spectrum()
    np.testing.assert_allclose(spectrum.variances, singular**2 / len(rows))
    assert spectrum.effective_rank == pytest.approx(np.exp(-shares @ np.log(shares)))
    ratio = (singular**2).sum() ** 2 / (singular**4).sum()
    assert f"{ratio:.3f}" in repr(spectrum)
    assert f"{ratio:.3f}" in command("spectrum train.npy")
    assert command("spectrum train.npy --json")["rankme"] == spectrum.rankme


@pytest.mark.parametrize("shape", [(300, 1), (300, 40), (900, 600), (30, 40), (40, 300), (2, 80)])
@pytest.mark.parametrize(("offset", "unit"), [(0, 1), (1, 1e-90), (1e3, 1e90), (1e7, 1)])
def test_rankme_and_alpha(shape, offset, unit):
    random = np.random.default_rng(5)
    x = random.normal(size=shape) / np.arange(1, shape[1] + 1) + offset * random.random(shape[1])
    x[:, 5:7] = offset
    result = hullscope.spectrum(x * unit)
    shares = np.linalg.svd(x, compute_uv=False)
    shares = shares[shares > 0] / shares.sum()
    assert np.log(result.rankme) == pytest.approx(-shares @ np.log(shares), rel=1e-6, abs=1e-11)
    singular = np.linalg.svd(x - x.mean(axis=0), compute_uv=False)
    singular = singular[singular > 1e-7 * singular[0]]
    if (count := len(singular)) < 2:
        assert np.isnan(result.alpha)
    else:
        i = np.arange(1, count + 1)
        slope = np.polyfit(np.log(i), 2 * np.log(singular), 1, w=i**-0.5)[0]
        assert result.alpha == pytest.approx(-slope, rel=1e-6)


@pytest.mark.parametrize("kind", [list, np.array, torch.tensor, pd.Series, np.float32])
def test_numbers_as_labels(rows, kind):
    result = hullscope.intrinsic_dimension(rows, labels=kind([5, 2] * 148 + [9] * 4))
    assert list(result.by_class) == [2, 5]
    expected = hullscope.intrinsic_dimension(rows[1:296:2])
    np.testing.assert_array_equal(result.by_class[2].local, expected.local)
    assert "k = 20 is too large" in result.class_notes[9]
    assert "\n  9 " in repr(pickle.loads(pickle.dumps(result)))


def test_names_as_labels(rows, queries, command, tmp_path):
    # The test rows lack a class, so the same name has another position among theirs.
    labels, test_labels = ["ant", "bee"] * 150, ["bee"] * 80
    result = hullscope.analyze(rows, queries, labels=labels, test_labels=pd.Series(test_labels))
    expected = hullscope.hull_membership(rows[1::2], queries)
    assert result.by_class["ant"].membership is None
    np.testing.assert_array_equal(result.by_class["bee"].membership.inside, expected.inside)
    assert f"{expected.probability:.2%} inside" in " ".join(repr(result).split())

    pd.DataFrame({"kind": labels}).to_csv(tmp_path / "a.csv", index=False)
    pd.DataFrame({"kind": test_labels}).to_csv(tmp_path / "b.csv", index=False)
    line = "analyze train.npy test.npy --labels a.csv --test-labels b.csv"
    bee = command(line + " --json")["by_class"][1]
    assert (bee["label"], bee["rows"]) == ("bee", 150)
    assert bee["result"]["membership"]["probability"] == expected.probability
    command(line + " --local b.csv", status=2)
    table = command("dimension train.npy --labels a.csv --method gride --all-methods")
    assert "150 rows: dimension" in table
    assert "twonn" in table


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1, 2], "2 values, but there are 300 rows"),
        ([], "one value for each row"),
        (np.eye(300), "one value for each row"),
        (["a"] * 299 + [np.nan], "nan at row 299"),
        (np.full(300, 0.5), "0.5 at row 0"),
    ],
)
def test_bad_labels(rows, labels, message):
    with pytest.raises(ValueError, match=message):
        hullscope.intrinsic_dimension(rows, labels=labels)


@pytest.mark.parametrize("kind", ["S", object])
def test_bytes_as_labels(rows, kind):
    labels = np.array([b"ant", "b\u00e9e".encode()] * 150, dtype=kind)
    by_class = hullscope.intrinsic_dimension(rows, labels=labels).by_class
    assert list(by_class) == ["ant", "b\u00e9e"]
    assert by_class["ant"].value == hullscope.intrinsic_dimension(rows[::2]).value


def test_whole_floats_as_sizes(rows, queries):
    sizes = np.geomspace(30, 300, 3)
    assert hullscope.scaling(rows, queries, sizes.round(), 2).sizes.tolist() == [30, 95, 300]
    with pytest.raises(ValueError, match=r"sizes must be an integer, not 94\.8"):
        hullscope.scaling(rows, queries, sizes, 2)


@pytest.mark.filterwarnings("ignore:.*rows are undecided")
def test_scaling_cut_short(rows, queries):
    result = hullscope.scaling(rows, queries, components=2, volume=False, max_seconds=0)
    assert np.isnan(result.probability).all()
    assert "undecided" in str(result)
    assert result.plot().axes[0].get_yscale() == "linear"


def test_scaling(rows, queries, command, tmp_path):
    result = hullscope.scaling(rows, queries, [30, 100, 300], components=3, seed=4)
    assert result.probability[-1] == hullscope.hull_membership(rows, queries, 3).probability
    slope, intercept = np.polyfit(np.log(result.sizes), np.log(result.probability), 1)
    law = result.probability_law
    assert (law.exponent, law.log_prefactor) == pytest.approx((slope, intercept))
    assert f"(R^2 = {result.volume_law.r_squared:.3f})" in repr(result)
    probability, volume = result.plot().axes
    np.testing.assert_array_equal(probability.lines[0].get_ydata(), result.probability)
    fit = np.polyfit(np.log(result.sizes), result.log_volume, 1)
    np.testing.assert_allclose(volume.lines[-1].get_ydata(), np.polyval(fit, np.log([30, 300])))
    assert len(hullscope.scaling(rows, queries + 9, volume=False).plot().axes) == 1
    pyplot.close("all")

    line = "scaling train.npy test.npy --sizes 30,100,300 --components 3 --seed 4"
    assert command(line + " --json")["volume_law"] == result.to_dict()["volume_law"]
    assert "volume exponent" in command(line + " --plot curves.svg")
    dots = ElementTree.parse(tmp_path / "curves.svg").findall(".//{*}circle")
    assert len(dots) == 6
    heights = [float(dot.get("cy")) for dot in dots[3:]]
    assert np.corrcoef(heights, result.log_volume)[0, 1] == pytest.approx(-1, abs=1e-5)
    assert ".svg" in command(line + " --plot curves.png", status=2)
    assert not (tmp_path / "curves.png").exists()


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_alpha_leaves_out_the_direction_that_a_layer_norm_flattens(dtype):
    rows = torch.from_numpy(np.random.default_rng(0).normal(size=(2000, 16)) / np.arange(1, 17))
    normed = torch.nn.functional.layer_norm(rows, (16,))
    expected = hullscope.spectrum(normed).alpha
    assert hullscope.spectrum(normed.to(dtype)).alpha == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("repeats", [5, 150])
@pytest.mark.parametrize("anchors", [None, 40])
def test_the_kept_neighbours_are_those_among_the_distinct_rows(repeats, anchors):
    distinct = np.random.default_rng(0).normal(size=(200, 6))
    x = np.insert(distinct, 100, distinct[np.arange(repeats) % 100], axis=0)
    firsts = np.delete(np.arange(len(x)), np.arange(100, 100 + repeats))
    assert hullscope.intrinsic_dimension(x).neighbours is None
    result = hullscope.intrinsic_dimension(x, 7, anchors=anchors, keep_neighbours=True)
    listed = firsts if anchors is None else np.intersect1d(firsts, result.anchor_rows)
    assert np.flatnonzero(result.neighbours[:, 0] >= 0).tolist() == listed.tolist()
    distances = np.linalg.norm(x[listed, None] - distinct, axis=2)
    assert (result.neighbours[listed] == firsts[distances.argsort(1)[:, 1:8]]).all()
    np.testing.assert_allclose(result.neighbour_distances[listed], np.sort(distances)[:, 1:8])
