#pragma once

#include <optional>
#include <vector>

#include "host/hull/hull.hpp"
#include "host/hull/wide_verdicts.hpp"
#include "host/kernels/projection.hpp"
#include "hullscope/membership.hpp"

namespace hullscope::detail {

/// Each query's Euclidean distance to the hull: 0 where `status` is inside, and NaN where it is
/// undecided or the time limit passed.
std::vector<double> distances_to_hull(const Hull& hull, const Dataset& queries,
                                      const std::vector<Status>& status);

struct MeasuredVerdicts {
  Verdicts verdicts;
  std::vector<double> distances;
};

/// `decide` and `distances_to_hull` together. In a wide space it measures first, and if that proves
/// every query outside, the rows are never whitened.
MeasuredVerdicts decide_and_measure(const Hull& hull, const Dataset& queries,
                                    std::optional<double> tolerance = {},
                                    bool certificates = false);

/// Each query's distance to the hull of all the rows but its own entry of `excluded_rows`.
std::vector<double> distances_without(const Hull& hull, const Dataset& queries,
                                      std::span<const std::int64_t> excluded_rows);

/// Each query's distance from the hull's principal subspace.
std::vector<double> subspace_residuals(const Hull& hull, const Dataset& queries);

/// For rows that have quick distances, each query's distance to the hull without the rows of one of
/// `sets`, which are in back-end memory. It is NaN where the query is near the hull, or the set
/// hides the other rows.
std::vector<double> quick_distances_without(const Hull& hull, const Dataset& queries,
                                            std::span<const std::int64_t> set_numbers,
                                            RowSets sets);

}  // namespace hullscope::detail
