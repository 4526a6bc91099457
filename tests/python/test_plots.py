"""Each panel shows its result's numbers."""

import numpy as np
import pytest
import torch
from matplotlib import pyplot

import hullscope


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
