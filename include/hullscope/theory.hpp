#pragma once

// The paper's formulas; docs/reference/theory.md derives them. `n` counts training points, from 1
// to 1e15, and `d` dimensions. Logs are natural, and hold values that a double cannot. An argument
// out of range throws `InvalidInput`.

#include <cstdint>

namespace hullscope::theory {

/// Theorem 3.1: the log volume of a solid ball.
double ball_log_volume(std::int64_t d, double radius = 1);

/// Theorem 5.1: L (D_x + D_y), the most that an L-Lipschitz loss varies over inputs and outputs of
/// these diameters. With it, the functions below give the theorem's first bound.
double loss_range(double lipschitz, double x_diameter, double y_diameter);

/// C d, the same where L = C_L sqrt(d) and D_x = C_x sqrt(d). With it, they give the second bound.
double scaled_loss_range(std::int64_t d, double lipschitz_scale, double x_diameter_scale,
                         double y_diameter);

/// min(1, 2 exp(-2 n epsilon^2 / loss_range^2)): a bound on the probability that the mean loss of n
/// points is `epsilon` or more from its expectation, for a model that was chosen without them.
double generalization_bound(std::int64_t n, double epsilon, double loss_range);
double generalization_log_bound(std::int64_t n, double epsilon, double loss_range);

/// The least n whose bound is at most 1 - `confidence`. It is whole, and may exceed any integer
/// type.
double generalization_sample_size(double confidence, double epsilon, double loss_range);

/// Theorem 6.1 as the paper gives it: the log of 2^(d/2) / d. Interpolation is **not** likely with
/// that many points; see `ball_interpolation_log_upper_bound`.
double interpolation_log_threshold(std::int64_t d);

/// Elekes's bound: the log of min(1, n / 2^d). A uniform point of a ball is inside the hull of any
/// n points of that ball with at most this probability.
double ball_interpolation_log_upper_bound(std::int64_t n, std::int64_t d);

/// Theorem 6.2: the exact probability that a N(0, variance I) point is **inside** the hull of n
/// standard normal points. `d` is at most 1e6, and `variance` at most 1e12.
double gaussian_interpolation_probability(std::int64_t n, std::int64_t d, double variance = 1);
double gaussian_interpolation_log_probability(std::int64_t n, std::int64_t d, double variance = 1);

/// The probability that it is **outside**, with its own relative precision.
double gaussian_extrapolation_probability(std::int64_t n, std::int64_t d, double variance = 1);
double gaussian_extrapolation_log_probability(std::int64_t n, std::int64_t d, double variance = 1);

/// Proposition 1: c Vol(C). A point whose density is at least c throughout a hull C is inside it
/// with at least this probability. A product above 1 is impossible, and is refused.
double interpolation_lower_bound(double log_density, double log_volume);
double interpolation_log_lower_bound(double log_density, double log_volume);

}  // namespace hullscope::theory
