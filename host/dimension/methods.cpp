// Where the density is even, the numbers j d log(T_(j + 1) / T_j) are independent and exponential.
// Every method, and its `Noise`, follows from that.

#include "host/dimension/methods.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "host/base/statistics.hpp"
#include "host/dimension/ratios.hpp"

namespace hullscope::detail {
namespace {

/// The sum of j^-power for j from `inner` to before `outer`. With 1 and 2, these are the mean and
/// the variance of d log(T_outer / T_inner).
double inverse_sum(int inner, int outer, int power) {
  double sum = 0;
  for (int j = inner; j < outer; ++j) sum += std::pow(j, -power);
  return sum;
}

/// The floors come from bench/estimator_errors.py.
Noise noise_of(DimensionMethod method, int k) {
  if (method == DimensionMethod::twonn) return {1, 1.8};
  if (method == DimensionMethod::gride || method == DimensionMethod::mada) {
    return {ratio_variance(k / 2, k), method == DimensionMethod::gride ? 2.4 : 1.6};
  }
  return {1.0 / (k - 1), 1.6};
}

/// Facco, d'Errico, Rodriguez and Laio (2017): the line through the origin of -log(1 - i / n)
/// against the i-th smallest log ratio, without the largest tenth.
Fit fit_twonn(std::vector<double> x) {
  std::ranges::sort(x);
  const auto count = static_cast<double>(x.size());
  std::vector<double> y(static_cast<std::size_t>(count * 0.9));
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] = -std::log1p(-static_cast<double>(i + 1) / count);
  const double squares = std::inner_product(x.begin(), x.begin() + std::ssize(y), x.begin(), 0.0);
  const double slope = std::inner_product(y.begin(), y.end(), x.begin(), 0.0) / squares;
  // One more item moves each larger order statistic down by a place.
  std::vector<double> influence(x.size());
  for (std::size_t i = 0; i + 1 < x.size(); ++i) {
    const double pull = i < y.size() ? (y[i] - 2 * slope * x[i]) * (x[i + 1] - x[i]) : 0;
    influence[i + 1] = influence[i] + pull * count / squares;
  }
  return {slope, describe(influence).variance};
}

/// Denti, Doimo, Laio and Mira (2022): the likelihood of the ratios T_k / T_(k / 2). As in DADApy,
/// ratios far beyond the rest are left out, and the count is less one, which removes the bias.
Fit fit_gride(std::vector<double> x, int k) {
  std::vector<double> ratios = x;
  for (double& ratio : ratios) ratio = std::exp(ratio);
  const double median = quantile(ratios, 0.5);
  const double limit = median + 20 * (quantile(ratios, 0.95) - median);
  if (limit > median) std::erase_if(x, [bound = std::log(limit)](double v) { return v >= bound; });

  const auto count = static_cast<double>(x.size());
  return fit_ratios(x, k / 2, k, (count - 1) / count);
}

}  // namespace

double ratio_variance(int inner, int outer) {
  return inverse_sum(inner, outer, 2) / square(inverse_sum(inner, outer, 1));
}

Fit fit_ratios(std::span<const double> logs, int inner, int outer, double target) {
  // Each item's term of the equation mean(terms) = target, which is d times the score's.
  const auto count = static_cast<double>(logs.size());
  const int between = outer - inner - 1;
  std::vector<double> terms(logs.size());
  double dimension = inverse_sum(inner, outer, 1) / describe(logs).mean;
  double slope = 0;
  // The terms are concave and rise with d, so Newton's method converges from below.
  for (int round = 0; round < 100; ++round) {
    slope = 0;
    for (std::size_t i = 0; i < logs.size(); ++i) {
      const double t = dimension * logs[i];
      const double odds = t > 0 ? t / std::expm1(t) : 1;
      terms[i] = inner * t - between * odds;
      slope += (inner * t - between * odds * (1 - t - odds)) / (dimension * count);
    }
    const double step = (target - describe(terms).mean) / slope;
    dimension = std::max(dimension + step, dimension / 2);
    if (!(std::abs(step) > 1e-12 * dimension)) break;
  }
  return {dimension, describe(terms).variance / square(slope)};
}

const std::vector<DistanceProfile>& Estimators::profiles() {
  if (profiles_.empty()) profiles_ = survey_.profiles();
  return profiles_;
}

std::vector<double> Estimators::local(DimensionMethod method) {
  std::vector<double> local = large_vector<double>(survey_.size());
  const double correction = distortion_.correction(survey_.k());
  if (method == DimensionMethod::mle && correction == 1) {
    std::ranges::copy(survey_.dimensions, local.begin());
    return local;
  }
  for (std::size_t item = 0; item < local.size(); ++item) {
    const double divisor = survey_.off_grid.empty() || survey_.off_grid[item] == 0 ? correction : 1;
    local[item] = survey_.dimensions[item] / divisor;
    if (method == DimensionMethod::mle || std::isnan(local[item])) continue;
    const DistanceProfile& profile = profiles()[item];
    const double last = survey_.kth_distances[item];
    if (method == DimensionMethod::mom) {
      // Amsaleg and others (2018): mean(T) / (T_k - mean(T)).
      local[item] = (last / profile.mean_gap - 1) / divisor;
    } else {
      // Farahmand, Szepesvari and Audibert (2007).
      const bool tied = last - profile.middle <= survey_.tie_widths[item];
      local[item] = tied ? not_a_number : std::numbers::ln2 / std::log(last / profile.middle);
    }
  }
  return local;
}

std::vector<double> Estimators::log_ratios(DimensionMethod method) {
  std::vector<double> logs(survey_.size(), not_a_number);
  std::vector<double> tied(survey_.size(), 1);
  bool any_tied = false;
  for (std::size_t item = 0; item < logs.size(); ++item) {
    if (!survey_.counts(item)) continue;
    const DistanceProfile& profile = profiles()[item];
    const bool two = method == DimensionMethod::twonn;
    const double near = two ? profile.first : profile.middle;
    const double far = two ? profile.second : survey_.kth_distances[item];
    logs[item] = std::log(far / near);
    tied[item] = far - near <= survey_.tie_widths[item] ? 1 : 0;
    any_tied = any_tied || tied[item] > 0;
  }
  if (!any_tied) return logs;
  // A fit needs the ratios that are 1 by chance. Where an item's neighbours all tie too, it is part
  // of a lattice instead.
  const std::vector<double> around = survey_.average_over_neighbours(tied);
  for (std::size_t item = 0; item < logs.size(); ++item) {
    if (tied[item] > 0 && around[item] > 0.99) logs[item] = not_a_number;
  }
  return logs;
}

Estimators::Estimate Estimators::estimate(DimensionMethod method, Pooling pooling) {
  std::vector<double> values = is_pooled(method) ? local(method) : log_ratios(method);
  Estimate estimate;
  std::size_t defined = 0;
  for (std::size_t item = 0; item < values.size(); ++item) {
    if (survey_.dropped[item] != 0) {
      values[item] = not_a_number;
    } else if (std::isnan(values[item])) {
      ++estimate.undefined;
    } else {
      ++defined;
    }
  }
  const bool compares_two = method != DimensionMethod::mle && method != DimensionMethod::mom;
  if (compares_two && std::cmp_greater(estimate.undefined, defined)) return estimate;
  estimate.fault = distortion_.fault(method, values);
  if (estimate.fault != Distortion::Fault::none) return estimate;
  const int k = survey_.k();
  const Noise noise = noise_of(method, k);
  if (is_pooled(method)) {
    if (defined == 0) return estimate;
    Pooled& pooled = estimate.pooled.emplace(pool(survey_, std::move(values), pooling, noise));
    pooled.std_error = std::hypot(pooled.std_error, distortion_.doubt() * pooled.value);
  } else if (defined >= 3) {
    const Fit fit = method == DimensionMethod::twonn ? fit_twonn(without_nans(values))
                                                     : fit_gride(without_nans(values), k);
    // Gride rests on two distances, so shells that move the MLE little can move it a long way.
    if (method == DimensionMethod::gride && distortion_.is_on_crowded_grid()) {
      const std::optional<Pooled> mle =
          this->estimate(DimensionMethod::mle, Pooling::harmonic).pooled;
      if (!mle || std::abs(fit.value / mle->value - 1) > 0.15) {
        estimate.fault = Distortion::Fault::grid;
        return estimate;
      }
    }
    Pooled& pooled = estimate.pooled.emplace(Pooled{fit.value});
    set_ratio_curve(values, pooled);
    const double least =
        method == DimensionMethod::gride ? fit.value * long_list_error(survey_, values) : 0;
    pooled.std_error = std::max(
        std::sqrt(fit.variance / independent_items(survey_, std::move(values), noise)), least);
  }
  return estimate;
}

}  // namespace hullscope::detail
