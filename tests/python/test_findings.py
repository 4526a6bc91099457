"""What `analyze` says beside the three measures, and what a `Reference` says of each query."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls

import hullscope
from program import report, run

RANDOM = np.random.default_rng(0)
TRAIN, TEST = np.split(RANDOM.normal(size=(800, 40)), [600])
LABELS = np.array(["cat", "ant", "bee"])[np.arange(600) % 3]


def analyze(*rows, **options):
    return hullscope.analyze(*rows, volume=False, **options)


def text(result):
    return " ".join(str(result).split())


def test_clusters_of_unequal_spread_are_not_taken_for_views():
    rng = np.random.default_rng(0)
    centres, spreads = rng.normal(0, 10, (200, 96)), rng.lognormal(-1, 1, (200, 1))
    label = rng.choice(200, 60_500, p=rng.dirichlet(np.ones(200)))
    rows = (centres[label] + spreads[label] * rng.normal(size=(len(label), 96))).astype(np.float32)
    result = analyze(rows[500:], rows[:500])
    assert result.dimension.duplicates < 600
    assert 0.01 < result.novel_share < 0.12


def distance(rows, query):
    """To the hull, by non-negative least squares (Lawson and Hanson's least distance problem)."""
    weights = nnls(np.c_[rows - query, np.ones(len(rows))].T, np.r_[np.zeros(len(query)), 1])[0]
    return np.linalg.norm(weights @ rows / weights.sum() - query)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def test_the_novel_share_is_noveltys_and_leads_the_report():
    test = np.r_[TEST[:150], 3 * TEST[150:]]
    result, novelty = analyze(TRAIN, test), hullscope.Reference(TRAIN).novelty(test)
    assert result.novel_share == novelty.novel_share == (novelty.quantiles > 0.95).mean()
    assert result.novel_share == pytest.approx(0.25 + 0.75 * 0.05, abs=0.04)
    summary = result.relative_distances
    assert_allclose(summary.held_out_sample * summary.radius, novelty.held_out_distances)
    assert_allclose(
        summary.held_out_quantiles, np.quantile(summary.held_out_sample, summary.levels)
    )
    assert text(result).startswith("summary No test row is inside the training rows' hull. A typ")
    assert (result.copies, result.dominant_rows, result.volume) == (0, (), None)
    assert result.to_dict()["volume"] is None
    assert "log hull volume" not in text(result)
    assert "summary" not in text(analyze(TRAIN[:, :3], TEST[:, :3]))
    assert analyze(TRAIN, TEST, held_out=0).novel_share is None


def test_each_class_leads_with_its_novel_share():
    labels = LABELS[:200]
    test = np.where((labels == "bee")[:, None], 3 * TEST, TEST)
    result = analyze(TRAIN, test, labels=LABELS, test_labels=labels)
    assert result.by_class["bee"].novel_share == 1
    assert result.by_class["ant"].novel_share < 0.2
    assert "bee 200 rows: none inside, 100% novel, typically" in text(result)


@pytest.mark.parametrize(("known", "unseen"), [(LABELS, "asp"), (np.arange(600) % 3, -4)])
def test_a_class_that_only_the_test_rows_have_is_named(known, unseen):
    labels = [*known[:170].tolist(), *[unseen] * 30]
    result = analyze(TRAIN, TEST, labels=known, test_labels=labels)
    assert set(result.by_class) == set(known)
    assert result.class_notes == {unseen: "only the test rows have this class (30 of them)"}
    assert f"{unseen} 0 rows: only the test rows" in text(result)


def test_the_summary_says_when_the_test_rows_are_near_copies():
    assert "near-copy" in text(analyze(TRAIN, 1.01 * TRAIN[:200]))
    assert "near-copy" not in text(analyze(TRAIN, TEST))


@pytest.mark.parametrize("width", [2, 40])
@pytest.mark.parametrize("components", [None, 1])
def test_copies_are_counted_whatever_else_is_inside(width, components):
    train = TRAIN[:, :width].astype(np.float32)
    test = np.r_[TEST[:, :width], train[[5, 5, 599]], train[:4] * 0.999]
    assert analyze(train, test, membership_components=components).copies == 3


def test_copies_alone_do_not_make_the_probability_informative():
    assert "hull, apart from 2 that repeat a" in text(analyze(TRAIN, np.r_[TEST, TRAIN[:2]]))


@pytest.mark.parametrize("rows", [[17], [300, 200, 100]])
def test_rows_that_hold_most_of_the_variance_are_named(rows):
    train = TRAIN.copy()
    train[rows, 3] = 1000 - 50 * np.arange(len(rows))
    result, squares = analyze(train), ((train - train.mean(0)) ** 2).sum(1)
    assert list(result.dominant_rows) == result.to_dict()["dominant_rows"] == rows
    assert result.dominant_share == pytest.approx(squares[rows].sum() / squares.sum())
    assert f"{', '.join(map(str, rows))} (counting from 0) hold" in text(result)


@pytest.mark.parametrize(
    "options", [{}, {"components": 5}, {"certificates": True}, {"tolerance": 0.1}]
)
def test_every_level_has_the_verdicts_of_a_call_of_its_own(options):
    train = TRAIN[:, :20] * np.linspace(2, 1, 20)
    test = np.r_[TEST[:, :20] * np.linspace(0.2, 2.5, 200)[:, None], train[:3]]
    renamed = {"membership_" * (key == "components") + key: options[key] for key in options}
    result = analyze(train, test, profile_components=[16, 2, 5, 9, 5], distances=True, **renamed)
    alone = hullscope.hull_membership(train, test, distances=True, **options)
    assert_array_equal(result.membership.status, alone.status)
    assert_allclose(result.membership.distances, alone.distances)
    assert result.membership.tolerance == alone.tolerance
    assert [level.components for level in result.probability_by_components] == [16, 2, 5, 9, 5]
    for level in result.probability_by_components if "tolerance" not in options else []:
        expected = hullscope.hull_membership(train, test, level.components).probability
        assert 0 < level.probability == expected < 1


def test_rows_with_no_dimension_have_the_other_measures():
    corners = np.eye(30)
    with pytest.raises(ValueError, match="equally far") as refusal:
        hullscope.intrinsic_dimension(corners)
    result = hullscope.analyze(corners, np.r_[corners[:1], [corners.mean(0)]], components=2)
    assert np.isnan([result.dimension.value, *result.dimension.local]).all()
    assert result.dimension.note == str(refusal.value)
    assert str(refusal.value) in text(result)
    assert (result.membership.probability, result.copies, result.volume.rank) == (1, 1, 2)
    pyplot.close(result.plot())
    with pytest.raises(ValueError, match="no direction"):
        analyze(np.r_[TRAIN, 0 * TEST[:1]], metric="cosine")


@pytest.mark.parametrize("width", [2, 40])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_class_distances_are_those_to_each_hull(width, metric):
    train, labels = TRAIN[:, :width], np.r_[LABELS[:-1], ["one row"]]
    queries = np.r_[2 * TEST[:10, :width], train[:2]]
    scaled = unit if metric == "cosine" else np.asarray
    reference = hullscope.Reference(train, labels=labels)
    for each in reference, reference, pickle.loads(pickle.dumps(reference)):
        result = each.class_distances(queries, metric)
        assert result.classes.tolist() == ["ant", "bee", "cat", "one row"]
        hulls = [scaled(train[labels == label]) for label in result.classes]
        expected = [[distance(rows, query) for rows in hulls] for query in scaled(queries)]
        assert_allclose(result.distances, expected, rtol=1e-5, atol=1e-9)


def test_class_distances_need_a_label_for_each_row():
    with pytest.raises(ValueError, match="made with labels"):
        hullscope.Reference(TRAIN).class_distances(TEST)
    with pytest.raises(ValueError, match="labels has 5 values, but there are 600 rows"):
        hullscope.Reference(TRAIN, labels=LABELS[:5])


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_cosine_novelty_is_that_of_the_directions(dtype):
    train = (TRAIN * RANDOM.lognormal(size=(600, 1))).astype(dtype)
    reference = hullscope.Reference(train)
    reference.novelty(TEST, 50)
    found = reference.novelty(100 * TEST, 50, "cosine")
    expected = hullscope.Reference(unit(train.astype(float))).novelty(unit(TEST), 50)
    assert_allclose(found.distances, expected.distances, rtol=1e-5)
    assert_allclose(found.held_out_distances, expected.held_out_distances, rtol=1e-5)
    assert not reference.novelty(2 * train[:20], 50, "cosine").distances.any()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_pickle_keeps_the_calibration(metric):
    reference = hullscope.Reference(TRAIN)
    before = reference.novelty(TEST, 50, metric)
    again = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(reference))))
    # Without time to measure anything, the held-out distances can only have been stored.
    with pytest.warns(RuntimeWarning, match="undecided"):
        hurried = again.novelty(TEST, 50, metric, max_seconds=0)
    assert_array_equal(hurried.held_out_distances, before.held_out_distances)
    assert_array_equal(again.novelty(TEST, 50, metric).quantiles, before.quantiles)


def test_the_calibration_of_rows_that_have_changed_is_not_kept(tmp_path):
    train, path = TRAIN.copy(), tmp_path / "train.npy"
    np.save(path, train)
    in_memory, in_file = hullscope.Reference(train), hullscope.Reference(path)
    before = in_memory.novelty(TEST, 50).held_out_distances
    in_file.novelty(TEST, 50)
    train *= 2
    stored = pickle.dumps([in_memory, in_file])
    del in_file
    np.save(path, train.astype(np.float32))
    for reference in *pickle.loads(stored), in_memory:
        assert_allclose(reference.novelty(TEST, 50).held_out_distances, 2 * before, rtol=1e-5)


def test_the_commands_give_pythons_answers(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, array in {"train": TRAIN, "test": TEST, "y": LABELS}.items():
        np.save(name, array)
    reference, rows = hullscope.Reference(TRAIN, LABELS), ("train.npy", "test.npy")
    report("knn", *rows, "-k", "3", "--indices", "i.npy", "--distances", "d.csv")
    assert_array_equal(np.load("i.npy"), reference.knn(3, TEST).indices)
    assert_allclose(
        np.loadtxt("d.csv", delimiter=",", skiprows=1), reference.knn(3, TEST).distances
    )
    assert report("knn", "train.npy")["rows"] == 600
    printed = report("novelty", *rows, "--held-out", "50", "--metric=cosine", "--quantiles=q.npy")
    novelty = reference.novelty(TEST, 50, "cosine")
    assert_array_equal(np.load("q.npy"), novelty.quantiles)
    assert printed["novel_share"] == novelty.novel_share
    printed = report("class-distances", *rows, "--labels", "y.npy", "--distances", "d.npy")
    assert printed["class_names"] == ["ant", "bee", "cat"]
    assert_allclose(np.load("d.npy"), reference.class_distances(TEST).distances)
    printed = report("analyze", *rows, "--no-volume")
    assert (printed["volume"], printed["novel_share"]) == (None, analyze(TRAIN, TEST).novel_share)


def test_the_report_speaks_of_a_gpu_only_beside_a_card(tmp_path):
    np.save(tmp_path / "x.npy", TRAIN[:30])
    card = Path("/dev/nvidiactl").exists() or any(
        (device / "vendor").read_text().strip() == "0x10de"
        for device in Path("/sys/bus/pci/devices").glob("*")
    )
    result = hullscope.diameter(TRAIN[:30])
    assert result.fallback_reason
    assert ("GPU" in str(result)) == ("GPU" in run("diameter", tmp_path / "x.npy").stdout) == card
