"""Each panel shows its result's numbers."""

import os
import subprocess
import sys
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
import torch
from matplotlib import pyplot

import hullscope
from hullscope._method_curves import NAMES
from hullscope._options import DimensionMethod


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def bar_total(axes):
    return sum(bar.get_height() for bar in axes.patches)


def test_analysis(rows, queries, tmp_path):
    result = hullscope.analyze(rows, queries)
    figure = result.plot(torch.tensor(rows, requires_grad=True), queries)
    by_k, local, probability, distances, hull = figure.axes
    assert by_k.lines[0].get_xydata()[-1] == pytest.approx([20, result.dimension.value])
    assert bar_total(local) == 300
    assert list(probability.lines[0].get_xdata()) == [2, 4, 5]
    assert probability.lines[0].get_ydata()[-1] == result.membership.probability
    inside = result.membership.inside_count
    # The test rows and the held-out rows each have shares that sum to 1.
    assert bar_total(distances) == pytest.approx(2)
    assert [len(points.get_offsets()) for points in hull.collections] == [inside, 80 - inside]
    figure.savefig(tmp_path / "analysis.png")
    assert len(hullscope.analyze(rows).plot().axes) == len(result.dimension.plot().axes) == 2


@pytest.mark.parametrize("components", [None, 2])
def test_the_outline_separates_verdicts_in_the_plane(rows, queries, components):
    train, test = (rows, 2 * queries) if components else (rows[:, :2], 2 * queries[:, :2])
    (axes,) = hullscope.hull_membership(train, test, components).plot(train, test).axes
    outline = axes.patches[0].get_path()
    inside, outside = (outline.contains_points(part.get_offsets()) for part in axes.collections)
    assert inside.all()
    assert not outside.any()


def test_novelty_and_a_single_column(rows, queries):
    (axes,) = hullscope.Reference(rows).novelty(queries).plot().axes
    assert bar_total(axes) == pytest.approx(2)
    line = np.arange(5.0)
    distances, hull = hullscope.hull_membership(line, line, distances=True).plot(line, line).axes
    assert (bar_total(distances), len(hull.collections[0].get_offsets())) == (0, 5)


def test_missing_or_wrong_rows_are_named(rows, queries):
    result = hullscope.hull_membership(rows, queries)
    with pytest.raises(ValueError, match="distances=True"):
        result.plot()
    with pytest.raises(ValueError, match="both"):
        result.plot(rows)
    with pytest.raises(ValueError, match="for 80 test rows"):
        result.plot(queries, rows)


@pytest.mark.parametrize("method", get_args(DimensionMethod))
def test_each_method_draws_its_own_numbers(rows, method):
    result = hullscope.intrinsic_dimension(rows, method=method)
    panels = result.plot().axes
    assert all(NAMES[method] in axes.get_title() + axes.get_ylabel() for axes in panels)
    curves = [line.get_ydata() for axes in panels for line in axes.lines]
    assert any(np.array_equal(curve, result.by_k) for curve in curves) == (method == "mle")


@pytest.mark.parametrize("method", ["twonn", "gride", "mind_ml"])
def test_a_fitted_law_lies_on_the_ratios(method):
    x = np.random.default_rng(2).normal(size=(3000, 4))
    result = hullscope.intrinsic_dimension(x, method=method, metric="cosine")
    seen, law = (line.get_ydata() for line in result.plot().axes[0].lines)
    np.testing.assert_allclose(seen[:25], law[:25], rtol=0.1, atol=0.03)


def hullscope_command(line, program=(sys.executable, "-m", "hullscope"), **environment):
    return subprocess.run(
        [*program, *line.split()], capture_output=True, text=True, env=os.environ | environment
    )


@pytest.mark.parametrize(
    ("line", "measure"),
    [
        ("analyze x.npy q.npy", hullscope.analyze),
        (
            "dimension x.npy --method gride",
            lambda x, _: hullscope.intrinsic_dimension(x, method="gride"),
        ),
        ("dimension-by-scale x.npy --max-k 256", lambda x, _: hullscope.dimension_by_scale(x, 256)),
        ("novelty x.npy q.npy", lambda x, q: hullscope.Reference(x).novelty(q)),
    ],
)
def test_the_command_draws_pythons_picture(rows, queries, in_folder, line, measure):
    np.save("x.npy", rows)
    np.save("q.npy", queries)
    done = hullscope_command(line + " --plot command.png")
    assert done.returncode == 0, done.stderr
    measure(rows, queries).plot().savefig("python.png")
    np.testing.assert_array_equal(pyplot.imread("command.png"), pyplot.imread("python.png"))


def test_the_command_says_why_it_cannot_draw(rows, in_folder):
    np.save("x.npy", rows)
    plain = [Path(hullscope._core.__file__).parent / "bin" / "hullscope"]
    for done, message in [
        (hullscope_command("dimension x.npy --plot p.doc"), ".png"),
        (hullscope_command("dimension x.npy --plot p.png", plain, HULLSCOPE_PYTHON=""), "[plot]"),
    ]:
        assert done.returncode == 2
        assert message in done.stderr
    assert [path.name for path in Path().iterdir()] == ["x.npy"]
