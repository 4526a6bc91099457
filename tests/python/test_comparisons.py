"""The measures that compare two sets, in Python and on the command line."""

import json
import pickle

import numpy as np
import pytest

import hullscope
from program import run

RANDOM = np.random.default_rng(0)
REAL = RANDOM.normal(size=(300, 8))
GENERATED = RANDOM.normal(0.3, 0.8, size=(200, 8))


def distances(a, b):
    return np.sqrt(((a[:, None] - b[None]) ** 2).sum(axis=-1))


@pytest.mark.parametrize("rounded", [False, True])
def test_precision_and_recall_follow_their_definitions(rounded):
    real, generated = (np.round(x).astype(int) if rounded else x for x in (REAL, GENERATED))
    across = distances(real, generated)
    in_real = across < np.sort(distances(real, real))[:, 3, None]
    in_generated = across < np.sort(distances(generated, generated))[:, 3]
    result = pickle.loads(pickle.dumps(hullscope.precision_recall(real, generated, k=3)))
    assert result.realistic.tolist() == in_real.any(axis=0).tolist()
    assert result.covered.tolist() == in_real.any(axis=1).tolist()
    assert result.recalled.tolist() == in_generated.any(axis=1).tolist()
    assert result.precision == result.realistic.mean()
    assert result.recall == result.recalled.mean()
    assert result.coverage == result.covered.mean()
    assert result.density == in_real.sum() / (3 * len(generated))


def test_the_precision_recall_command_gives_the_same(tmp_path):
    real, generated, flags = (tmp_path / name for name in ("r.npy", "g.npy", "flags.npy"))
    np.save(real, REAL)
    np.save(generated, GENERATED)
    result = hullscope.precision_recall(real, generated)
    printed = json.loads(
        run("precision-recall", real, generated, "--json", "--realistic", flags).stdout
    )
    for name in ("precision", "recall", "density", "coverage", "real_rows", "k"):
        assert printed[name] == getattr(result, name) == result.to_dict()[name]
    assert np.load(flags).tolist() == result.realistic.tolist()
    assert str(result).split("\n\n")[0] in run("precision-recall", real, generated).stdout


def test_precision_and_recall_report_progress_and_can_be_cancelled():
    with pytest.raises(hullscope.Cancelled):
        hullscope.precision_recall(REAL, GENERATED, progress=lambda _: False)
    with pytest.raises(ValueError, match="generated"):
        hullscope.precision_recall(REAL, None)


def test_two_embeddings_may_have_other_columns(tmp_path):
    a, b = REAL[:200], GENERATED[:, 0] + REAL[:200, 0]
    ranks_a, ranks_b = (distances(x, x).argsort().argsort() for x in (a, b[:, None]))
    overlap = hullscope.neighbour_overlap(a, b, k=10)
    shared = ((ranks_a <= 10) & (ranks_b <= 10)).sum(axis=1) - 1
    assert overlap.local.tolist() == (shared / 10).tolist()
    imbalance = hullscope.information_imbalance(a, b)
    assert imbalance.forward == pytest.approx(ranks_b[ranks_a == 1].mean() / 100)
    assert imbalance.backward == pytest.approx(ranks_a[ranks_b == 1].mean() / 100)

    files = tmp_path / "a.npy", tmp_path / "b.npy"
    np.save(files[0], a)
    np.save(files[1], b)
    printed = json.loads(run("neighbour-overlap", *files, "-k", "10", "--json").stdout)
    assert printed["value"] == overlap.value
    assert str(imbalance).split("\n\n")[0] in run("information-imbalance", *files).stdout


def test_the_dimension_by_scale_is_printed_and_drawn(tmp_path):
    np.save(tmp_path / "x.npy", REAL)
    result = hullscope.dimension_by_scale(REAL, max_k=8)
    printed = run("dimension-by-scale", tmp_path / "x.npy", "--max-k", "8")
    assert str(result).split("\n\n")[0] in printed.stdout
    assert result.plot().axes[0].lines[0].get_ydata().tolist() == result.values.tolist()
