// Error bars for a measure on nested subsets, and for the power law fitted through them. The
// subsets all come from one training set, so repeating the draw shows only part of the variance.
// The rest is bounded as for a U-statistic (Hoeffding, "A class of statistics with asymptotically
// normal distribution", 1948).

#include "host/scaling/nested_sample.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "host/base/assert.hpp"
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

/// The part of the variance of a size's mean that repeats cannot show, because they all draw from
/// the same rows. By Hoeffding's bound, a subset with a fraction f of the rows shares at most f of
/// its variance with the other subsets, and the repeats show the remaining 1 - f.
double shared_variance(const NestedSample& sample, std::size_t size) {
  const auto share_at = [&](std::size_t i) {
    return static_cast<double>(sample.sizes[i]) / static_cast<double>(sample.all_rows);
  };
  // Subsets with most of the rows overlap too much to show their variance. They vary no more than
  // smaller ones, so a smaller size stands in.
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
      noise(this->sizes.size()) {
  HULLSCOPE_ASSERT(std::ranges::is_sorted(this->sizes) && repeats > 0);
  HULLSCOPE_ASSERT(this->sizes.empty() || this->sizes.back() <= all_rows);
}

double NestedSample::mean(std::size_t size) const {
  return sizes[size] == all_rows ? values[size].front() : describe(values[size]).mean;
}

NestedSample::Variance NestedSample::variance(std::span<const double> weights) const {
  HULLSCOPE_ASSERT(weights.size() == sizes.size());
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
  // The degrees of freedom are Satterthwaite's, taking the variance that does not come from the
  // repeats as known exactly.
  return {total, from_repeats > 0 ? (repeats - 1) * square(total / from_repeats) : infinity};
}

double NestedSample::std_error(std::size_t size) const {
  std::vector<double> weights(sizes.size());
  weights[size] = 1;
  return std::sqrt(variance(weights).value);
}

std::optional<PowerLaw> fit_power_law(const NestedSample& sample, std::span<const double> logs,
                                      std::span<const double> derivatives) {
  HULLSCOPE_ASSERT(logs.size() == sample.sizes.size() && derivatives.size() == logs.size());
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

  const SampleMoments of_x = describe(x);
  const SampleMoments of_y = describe(y);
  std::vector<double> weights(logs.size());
  for (std::size_t i = 0; i < fitted.size(); ++i) {
    const double weight =
        (x[i] - of_x.mean) / (of_x.variance * static_cast<double>(of_x.count - 1));
    law.exponent += weight * (y[i] - of_y.mean);
    weights[fitted[i]] = weight * derivatives[fitted[i]];
  }
  law.log_prefactor = of_y.mean - law.exponent * of_x.mean;
  law.r_squared =
      of_y.variance > 0 ? std::min(square(law.exponent) * of_x.variance / of_y.variance, 1.0) : 1;
  const NestedSample::Variance variance = sample.variance(weights);
  law.std_error = std::sqrt(variance.value);
  const double half =
      law.std_error *
      student_critical_value(static_cast<int>(std::min(1e6, variance.degrees_of_freedom + 1e-9)));
  law.interval = {law.exponent - half, law.exponent + half};
  return law;
}

}  // namespace hullscope::detail
