#pragma once

#include <vector>

#include "host/hull/hull.hpp"
#include "hullscope/membership.hpp"

namespace hullscope::detail {

/// Each query's Euclidean distance to the hull: 0 where `status` is inside, and NaN where it is
/// undecided or the time limit passed.
std::vector<double> distances_to_hull(const Hull& hull, const Dataset& queries,
                                      const std::vector<Status>& status);

/// Each query's distance to the hull of all the rows but its own entry of `excluded_rows`.
std::vector<double> distances_without(const Hull& hull, const Dataset& queries,
                                      std::span<const std::int64_t> excluded_rows);

/// Each query's distance from the hull's principal subspace.
std::vector<double> subspace_residuals(const Hull& hull, const Dataset& queries);

}  // namespace hullscope::detail
