#pragma once

#include <vector>

#include "host/hull/hull.hpp"
#include "hullscope/membership.hpp"

namespace hullscope::detail {

/// Each query's Euclidean distance to the hull: 0 where `status` is inside, and NaN where it is
/// undecided or the time limit passed.
std::vector<double> distances_to_hull(Hull& hull, const Dataset& queries,
                                      const std::vector<Status>& status);

/// For at most `count` evenly spaced rows of the data, the distance to the hull of all the others.
std::vector<double> held_out_distances(Hull& hull, int count);

/// Each query's distance from the hull's principal subspace.
std::vector<double> subspace_residuals(const Hull& hull, const Dataset& queries);

}  // namespace hullscope::detail
