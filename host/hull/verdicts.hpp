#pragma once

#include <optional>
#include <vector>

#include "host/hull/hull.hpp"
#include "hullscope/membership.hpp"

namespace hullscope::detail {

struct Verdicts {
  std::vector<Status> status;
  /// Empty unless requested.
  std::vector<Certificate> certificates;
  double tolerance = 0;
};

Verdicts decide(const Hull& hull, const Dataset& queries, std::optional<double> tolerance,
                bool certificates);

/// The same, but a query within float32's rounding of the hull counts as inside.
Verdicts decide_roughly(const Hull& hull, const Dataset& queries);

/// The solvers square a query's length, so a longer one is settled in float64 alone.
inline constexpr double longest_filtered_query = 1e150;

}  // namespace hullscope::detail
