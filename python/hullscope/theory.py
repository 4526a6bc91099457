"""The paper's formulas, as numbers.

`n` counts training points, from 1 to 1e15, and `d` dimensions; a whole float such as 1e6 will do.
Logs are natural, and hold values that a float cannot. An argument out of range raises `ValueError`.
"""

import math
import numbers
from typing import Any

from . import _core

__all__ = [
    "ball_interpolation_log_upper_bound",
    "ball_log_volume",
    "gaussian_extrapolation_log_probability",
    "gaussian_extrapolation_probability",
    "gaussian_interpolation_log_probability",
    "gaussian_interpolation_probability",
    "generalization_bound",
    "generalization_log_bound",
    "generalization_sample_size",
    "interpolation_log_lower_bound",
    "interpolation_log_threshold",
    "interpolation_lower_bound",
    "loss_range",
    "scaled_loss_range",
]


def ball_log_volume(d: float, radius: float = 1.0) -> float:
    """Theorem 3.1: the log volume of a solid ball."""
    return _call("ball_log_volume", d=d, radius=radius)


def loss_range(lipschitz: float, x_diameter: float, y_diameter: float) -> float:
    """Theorem 5.1: L (D_x + D_y), the most that an L-Lipschitz loss varies over inputs and outputs
    of these diameters. With it, `generalization_bound` is the theorem's first bound.
    """
    return _call("loss_range", lipschitz=lipschitz, x_diameter=x_diameter, y_diameter=y_diameter)


def scaled_loss_range(
    d: float, lipschitz_scale: float, x_diameter_scale: float, y_diameter: float
) -> float:
    """C d, the loss's range where L = C_L sqrt(d) and D_x = C_x sqrt(d): for the second bound."""
    scales = {"lipschitz_scale": lipschitz_scale, "x_diameter_scale": x_diameter_scale}
    return _call("scaled_loss_range", d=d, **scales, y_diameter=y_diameter)


def generalization_bound(n: float, epsilon: float, loss_range: float) -> float:
    """min(1, 2 exp(-2 n epsilon^2 / loss_range^2)): a bound on the probability that the mean loss
    of n points is `epsilon` or more from its expectation, for a model chosen without them.
    """
    return math.exp(generalization_log_bound(n, epsilon, loss_range))


def generalization_log_bound(n: float, epsilon: float, loss_range: float) -> float:
    """The log of `generalization_bound`."""
    return _call("generalization_log_bound", n=n, epsilon=epsilon, loss_range=loss_range)


def generalization_sample_size(confidence: float, epsilon: float, loss_range: float) -> int:
    """The least n whose `generalization_bound` is at most 1 - `confidence`."""
    arguments = {"confidence": confidence, "epsilon": epsilon, "loss_range": loss_range}
    return int(_call("generalization_sample_size", **arguments))


def interpolation_log_threshold(d: float) -> float:
    """Theorem 6.1 as the paper gives it: the log of 2^(d/2) / d.

    Interpolation is **not** likely with that many points; see `ball_interpolation_log_upper_bound`.
    """
    return _call("interpolation_log_threshold", d=d)


def ball_interpolation_log_upper_bound(n: float, d: float) -> float:
    """Elekes's bound: the log of min(1, n / 2^d).

    At most this share of a ball is inside the hull of any n of its points.
    """
    return _call("ball_interpolation_log_upper_bound", n=n, d=d)


def gaussian_interpolation_probability(n: float, d: float, variance: float = 1.0) -> float:
    """Theorem 6.2: the exact probability that a N(0, variance I) point is **inside** the hull of n
    standard normal points. `d` is at most 1e6, and `variance` at most 1e12.
    """
    return math.exp(gaussian_interpolation_log_probability(n, d, variance))


def gaussian_interpolation_log_probability(n: float, d: float, variance: float = 1.0) -> float:
    """The log of `gaussian_interpolation_probability`."""
    return _call("gaussian_interpolation_log_probability", n=n, d=d, variance=variance)


def gaussian_extrapolation_probability(n: float, d: float, variance: float = 1.0) -> float:
    """The probability that the point is **outside**, with its own relative precision."""
    return math.exp(gaussian_extrapolation_log_probability(n, d, variance))


def gaussian_extrapolation_log_probability(n: float, d: float, variance: float = 1.0) -> float:
    """The log of `gaussian_extrapolation_probability`."""
    return _call("gaussian_extrapolation_log_probability", n=n, d=d, variance=variance)


def interpolation_lower_bound(log_density: float, log_volume: float) -> float:
    """Proposition 1: c Vol(C). A point whose density is at least c throughout a hull C is inside it
    with at least this probability. A product above 1 is impossible, and is refused.
    """
    return math.exp(interpolation_log_lower_bound(log_density, log_volume))


def interpolation_log_lower_bound(log_density: float, log_volume: float) -> float:
    """The log of `interpolation_lower_bound`."""
    return _call("interpolation_log_lower_bound", log_density=log_density, log_volume=log_volume)


def _call(function: str, **arguments: Any) -> float:
    for name, value in arguments.items():
        if not isinstance(value, numbers.Real):
            raise ValueError(f"{name} must be a number, not {value!r}")
    values = (_count(n, v) if n in ("n", "d") else float(v) for n, v in arguments.items())
    return float(getattr(_core.theory, function)(*values))


def _count(name: str, value: float) -> int:
    if not (abs(value) <= 10**15 and value % 1 == 0):
        raise ValueError(f"{name} must be a whole number of at most 1e15, not {value!r}")
    return int(value)
