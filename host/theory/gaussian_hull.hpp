#pragma once

#include <cstdint>

namespace hullscope::detail {

struct LogProbabilities {
  double inside = 0;
  double outside = 0;
};

/// Where a N(0, variance I) point falls against the hull of n standard normal points in d >= 1
/// dimensions, by the series of Kabluchko and Zaporozhets.
LogProbabilities gaussian_hull_log_probabilities(std::int64_t n, std::int64_t d, double variance);

}  // namespace hullscope::detail
