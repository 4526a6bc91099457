"""The binding passes each argument to its place. tests/api holds the formulas' own tests."""

import math

import numpy as np
import pytest

from hullscope import theory


@pytest.mark.parametrize(
    ("name", "arguments", "expected"),
    [
        ("ball_log_volume", {"d": 2}, math.log(math.pi)),
        ("ball_log_volume", {"radius": 3, "d": 2}, math.log(9 * math.pi)),
        ("loss_range", {"lipschitz": 2, "x_diameter": 3, "y_diameter": 4}, 14),
        (
            "scaled_loss_range",
            {"d": 4, "lipschitz_scale": 3, "x_diameter_scale": 2, "y_diameter": 1},
            30,
        ),
        ("generalization_bound", {"n": 100, "epsilon": 3, "loss_range": 30}, 2 * math.exp(-2)),
        ("generalization_sample_size", {"confidence": 0.95, "epsilon": 3, "loss_range": 30}, 185),
        ("interpolation_log_threshold", {"d": 10}, math.log(3.2)),
        ("ball_interpolation_log_upper_bound", {"n": 256, "d": 10}, math.log(0.25)),
        ("gaussian_interpolation_probability", {"n": 9, "d": 1}, 0.8),
        ("gaussian_extrapolation_probability", {"n": 1e6, "d": 64, "variance": 0.25}, 0.4257336492),
        ("interpolation_lower_bound", {"log_density": -5, "log_volume": 3}, math.exp(-2)),
    ],
)
def test_each_formula(name, arguments, expected):
    assert getattr(theory, name)(**arguments) == pytest.approx(expected, abs=1e-9)


def test_numpy_numbers_are_taken_and_a_sample_size_is_an_int():
    assert theory.ball_log_volume(np.int64(2), np.float32(1)) == theory.ball_log_volume(2)
    assert type(theory.generalization_sample_size(0.9, 1e-12, 1)) is int


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((10.5, 2), "n must be a whole number"),
        ((2**70, 2), "n must be a whole number"),
        ((10**400, 2), "n must be a whole number"),
        ((10, math.nan), "d must be a whole number"),
        ((10, "2"), "d must be a number"),
        ((0, 2), "n must be from 1"),
        ((10, 2, -1), "variance must be from 0"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        theory.gaussian_interpolation_probability(*arguments)
