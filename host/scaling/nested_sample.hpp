#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "hullscope/scaling.hpp"

namespace hullscope::detail {

/// One measure on nested subsets of one training set, over several random orders of its rows.
struct NestedSample {
  NestedSample(std::vector<std::int64_t> sizes, std::int64_t all_rows, int repeats);

  std::vector<std::int64_t> sizes;
  std::int64_t all_rows;
  /// By size, then by repeat. The whole set has the same value in every repeat.
  std::vector<std::vector<double>> values;
  /// By size, the Monte Carlo variance of one value.
  std::vector<double> noise;
  /// If the values are fractions of the test rows, each test row's mean outcome over the repeats,
  /// by size and then by row. Otherwise empty.
  std::vector<std::vector<double>> by_test_row;

  [[nodiscard]] double mean(std::size_t size) const;

  /// The variance of the sum of weights[size] * mean(size), over fresh training and test rows.
  struct Variance {
    double value = 0;
    double degrees_of_freedom = 0;
  };
  [[nodiscard]] Variance variance(std::span<const double> weights) const;

  [[nodiscard]] double std_error(std::size_t size) const;
};

/// Fits a least-squares line to `logs` against the log of the size, leaving out NaNs. `derivatives`
/// has the derivative of each log with respect to the sample's mean at that size, for the error
/// bar. Returns nothing if fewer than two sizes remain.
std::optional<PowerLaw> fit_power_law(const NestedSample& sample, std::span<const double> logs,
                                      std::span<const double> derivatives);

}  // namespace hullscope::detail
