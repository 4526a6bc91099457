#include "host/scaling/nested_sample.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "host/base/portable.hpp"
#include "host/base/statistics.hpp"

namespace hullscope::detail {
namespace {

/// The variance, across the columns of `table`, of its weighted sum of rows.
double variance_of_sum(const std::vector<std::vector<double>>& table,
                       std::span<const double> weights) {
  std::vector<double> sums(table.front().size());
  for (std::size_t size = 0; size < table.size(); ++size) {
    if (weights[size] == 0) continue;
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += weights[size] * table[size][i];
  }
  return describe(sums).variance;
}

/// The variance of a size's mean that no number of repeats shows, because all draw from the same
/// rows. By Hoeffding's bound on U-statistics, a subset with a share f of the rows has at most f of
/// its variance in common with the others, and the repeats show the rest.
double shared_variance(const NestedSample& sample, std::size_t size) {
  const auto share_at = [&](std::size_t i) {
    return static_cast<double>(sample.sizes[i]) / static_cast<double>(sample.all_rows);
  };
  // Larger subsets differ too little, and vary no more than smaller ones.
  std::size_t shown = size;
  while (shown > 0 && share_at(shown) > 0.75) --shown;
  const double spread = describe(sample.values[shown]).variance - sample.noise[shown];
  return std::max(spread, 0.0) / (1 - share_at(shown)) * share_at(size);
}

}  // namespace

NestedSample::NestedSample(std::vector<std::int64_t> sizes, std::int64_t all_rows, int repeats)
    : sizes(std::move(sizes)),
      all_rows(all_rows),
      values(this->sizes.size(), std::vector<double>(repeats)),
      noise(this->sizes.size()) {}

double NestedSample::mean(std::size_t size) const {
  return sizes[size] == all_rows ? values[size].front() : describe(values[size]).mean;
}

NestedSample::Variance NestedSample::variance(std::span<const double> weights) const {
  const auto repeats = static_cast<double>(values.front().size());
  // The shared parts are positively correlated, so the worst case adds those of one sign.
  std::array<double, 2> shared{};
  for (std::size_t size = 0; size < sizes.size(); ++size) {
    if (weights[size] == 0) continue;
    shared[weights[size] > 0 ? 1 : 0] += weights[size] * std::sqrt(shared_variance(*this, size));
  }
  const double from_repeats =
      variance_of_sum(values, weights) / repeats + square(shared[0]) + square(shared[1]);
  double total = from_repeats;
  if (sizes.back() == all_rows && weights.back() != 0) {
    total += square(weights.back()) * noise.back();
  }
  if (!by_test_row.empty()) {
    total += variance_of_sum(by_test_row, weights) / static_cast<double>(by_test_row[0].size());
  }
  // Satterthwaite's, with the other parts taken as known.
  return {total, from_repeats > 0 ? (repeats - 1) * square(total / from_repeats) : infinity};
}

double NestedSample::std_error(std::size_t size) const {
  std::vector<double> weights(sizes.size());
  weights[size] = 1;
  return std::sqrt(variance(weights).value);
}

std::optional<PowerLaw> fit_power_law(const NestedSample& sample, std::span<const double> logs,
                                      std::span<const double> derivatives) {
  PowerLaw law;
  std::vector<std::size_t> fitted;
  std::vector<double> x;
  std::vector<double> y;
  for (std::size_t size = 0; size < logs.size(); ++size) {
    if (std::isnan(logs[size])) continue;
    fitted.push_back(size);
    law.sizes.push_back(sample.sizes[size]);
    x.push_back(std::log(static_cast<double>(sample.sizes[size])));
    y.push_back(logs[size]);
  }
  if (fitted.size() < 2) return std::nullopt;

  const SampleMoments across = describe(x);
  const SampleMoments up = describe(y);
  std::vector<double> weights(logs.size());
  for (std::size_t i = 0; i < fitted.size(); ++i) {
    const double weight =
        (x[i] - across.mean) / (across.variance * static_cast<double>(across.count - 1));
    law.exponent += weight * (y[i] - up.mean);
    weights[fitted[i]] = weight * derivatives[fitted[i]];
  }
  law.log_prefactor = up.mean - law.exponent * across.mean;
  law.r_squared =
      up.variance > 0 ? std::min(square(law.exponent) * across.variance / up.variance, 1.0) : 1;
  const NestedSample::Variance variance = sample.variance(weights);
  law.std_error = std::sqrt(variance.value);
  const double half =
      law.std_error *
      student_critical_value(static_cast<int>(std::min(1e6, variance.degrees_of_freedom + 1e-9)));
  law.interval = {law.exponent - half, law.exponent + half};
  return law;
}

}  // namespace hullscope::detail
