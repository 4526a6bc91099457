#pragma once

#include <optional>
#include <vector>

#include "host/dimension/neighbourhoods.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

std::vector<double> without_nans(std::vector<double> values);

/// How a statistic of an item's distances behaves where the density is even.
struct Noise {
  /// Its variance over its squared mean.
  double relative_variance;
  /// The least factor by which the distances that neighbours share inflate the variance of its
  /// mean.
  double least_inflation;
};

/// How many independent items the `statistics` are worth, leaving out NaNs.
double independent_items(const Neighbourhoods& survey, std::vector<double> statistics, Noise noise);

struct Pooled {
  double value = 0;
  double std_error = 0;
  double mean = 0;
  double harmonic = 0;
  /// As in `DimensionResult`.
  std::vector<double> curve_x{};
  std::vector<double> curve_y{};
};

/// Pools the items' estimates, of which at least one is not NaN. `noise` is that of their inverses.
/// Without it the standard error is NaN.
Pooled pool(const Neighbourhoods& survey, std::vector<double> local, Pooling pooling,
            std::optional<Noise> noise);

/// `DimensionResult::by_k`.
std::vector<double> pool_by_k(const Neighbourhoods& survey, Pooling pooling);

}  // namespace hullscope::detail
