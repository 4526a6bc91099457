"""A probability is NaN, with a warning, where rows are undecided."""

import math
import warnings

import numpy as np
import pytest
import torch
from matplotlib import pyplot

import hullscope
from hullscope.torch import GeometryMonitor

TRAIN = np.random.default_rng(0).normal(size=(2000, 12))
TEST = np.random.default_rng(1).normal(size=(100, 12)) * 0.7


def test_the_interval_still_bounds_the_probability():
    with warnings.catch_warnings(action="error"):
        truth = hullscope.hull_membership(TRAIN, TEST).probability
    reference = hullscope.Reference(TRAIN)
    with pytest.warns(RuntimeWarning, match="rows are undecided") as said:
        results = [
            hullscope.hull_membership(TRAIN, TEST, distances=True, max_seconds=0),
            reference.hull_membership(TEST, distances=True, max_seconds=0),
        ]
    assert [warning.filename for warning in said] == [__file__] * 2
    for result in results:
        assert math.isnan(result.probability)
        assert result.interval[0] <= truth <= result.interval[1]
        assert result.to_dict()["probability"] is None
        assert "probability  NaN" in repr(result)
        assert "undecided" in result.plot().axes[0].get_title()
    pyplot.close("all")


def test_scaling_has_no_law():
    with pytest.warns(RuntimeWarning, match="rows are undecided"):
        result = hullscope.scaling(TRAIN, TEST, volume=False, max_seconds=0)
    assert np.isnan(result.probability).all()
    assert result.probability_law is None
    pyplot.close(result.plot())


def test_the_monitor_records_nan():
    monitor = GeometryMonitor(torch.nn.Identity(), "", max_seconds=0)
    with pytest.warns(UserWarning, match="epoch 0") as said:
        scalars = monitor.measure([torch.tensor(TRAIN)], [torch.tensor(TEST)])
    assert "test rows are undecided" in str(said[-1].message)
    assert math.isnan(scalars["/probability"])
    assert math.isnan(scalars["/projected_probability"])
