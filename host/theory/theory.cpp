// The bounds and probabilities of include/hullscope/theory.hpp, with the checks of their arguments.
// docs/reference/theory.md states each formula and its source.

#include "hullscope/theory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string_view>

#include "host/base/statistics.hpp"
#include "host/theory/gaussian_hull.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::theory {
namespace {

using std::numbers::ln2;

void require(bool holds, std::string_view name, double value, std::string_view condition) {
  if (!holds) throw InvalidInput(fmt::format("{} must be {}, not {}", name, condition, value));
}

double within(std::string_view name, double value, double least, double most) {
  require(least <= value && value <= most, name, value,
          fmt::format("from {:g} to {:g}", least, most));
  return value;
}

double point_count(std::int64_t n) { return within("n", static_cast<double>(n), 1, 1e15); }

double dimensions(std::int64_t d, double least = 1, double most = 1e9) {
  return within("d", static_cast<double>(d), least, most);
}

double positive(std::string_view name, double value) {
  require(value > 0 && std::isfinite(value), name, value, "finite and above 0");
  return value;
}

double not_negative(std::string_view name, double value) {
  require(value >= 0 && std::isfinite(value), name, value, "finite and at least 0");
  return value;
}

/// The generalization bound is 2 exp(-n rate) for n points. This is the rate.
double decay_rate(double epsilon, double loss_range) {
  const double ratio = positive("epsilon", epsilon) / not_negative("loss_range", loss_range);
  return 2 * ratio * ratio;
}

detail::LogProbabilities gaussian(std::int64_t n, std::int64_t d, double variance) {
  point_count(n);
  dimensions(d, 1, 1e6);
  return detail::gaussian_hull_log_probabilities(n, d, within("variance", variance, 0, 1e12));
}

}  // namespace

double ball_log_volume(std::int64_t d, double radius) {
  const double of_radius = dimensions(d, 0) * std::log(positive("radius", radius));
  return detail::ball_log_volume(static_cast<int>(d)) + of_radius;
}

double loss_range(double lipschitz, double x_diameter, double y_diameter) {
  return not_negative("lipschitz", lipschitz) *
         (not_negative("x_diameter", x_diameter) + not_negative("y_diameter", y_diameter));
}

double scaled_loss_range(std::int64_t d, double lipschitz_scale, double x_diameter_scale,
                         double y_diameter) {
  const double root = std::sqrt(dimensions(d));
  return loss_range(root * not_negative("lipschitz_scale", lipschitz_scale),
                    root * not_negative("x_diameter_scale", x_diameter_scale), y_diameter);
}

double generalization_bound(std::int64_t n, double epsilon, double loss_range) {
  return std::exp(generalization_log_bound(n, epsilon, loss_range));
}

double generalization_log_bound(std::int64_t n, double epsilon, double loss_range) {
  return std::min(0.0, ln2 - point_count(n) * decay_rate(epsilon, loss_range));
}

double generalization_sample_size(double confidence, double epsilon, double loss_range) {
  require(0 < confidence && confidence < 1, "confidence", confidence, "above 0 and below 1");
  const double size = (ln2 - std::log1p(-confidence)) / decay_rate(epsilon, loss_range);
  require(std::isfinite(size), "epsilon", epsilon, "large enough for a sample size below 1e308");
  return std::max(1.0, std::ceil(size));
}

double interpolation_log_threshold(std::int64_t d) {
  const double count = dimensions(d);
  return count / 2 * ln2 - std::log(count);
}

double ball_interpolation_log_upper_bound(std::int64_t n, std::int64_t d) {
  return std::min(0.0, std::log(point_count(n)) - dimensions(d) * ln2);
}

double gaussian_interpolation_probability(std::int64_t n, std::int64_t d, double variance) {
  return std::exp(gaussian(n, d, variance).inside);
}

double gaussian_interpolation_log_probability(std::int64_t n, std::int64_t d, double variance) {
  return gaussian(n, d, variance).inside;
}

double gaussian_extrapolation_probability(std::int64_t n, std::int64_t d, double variance) {
  return std::exp(gaussian(n, d, variance).outside);
}

double gaussian_extrapolation_log_probability(std::int64_t n, std::int64_t d, double variance) {
  return gaussian(n, d, variance).outside;
}

double interpolation_lower_bound(double log_density, double log_volume) {
  return std::exp(interpolation_log_lower_bound(log_density, log_volume));
}

double interpolation_log_lower_bound(double log_density, double log_volume) {
  require(std::isfinite(log_density), "log_density", log_density, "finite");
  require(std::isfinite(log_volume), "log_volume", log_volume, "finite");
  const double sum = log_density + log_volume;
  // The slack lets through the rounding of a hull that fills a uniform distribution's support.
  require(sum <= 1e-9, "log_density + log_volume", sum,
          "at most 0, since no density integrates to more than 1");
  return std::min(0.0, sum);
}

}  // namespace hullscope::theory
