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

/// From this rank up, whitening the rows costs so much that it is spared if every query is known to
/// be outside, or is a copy of a row.
inline constexpr int least_rank_to_spare_whitening = 64;

/// The verdicts in that case. No solver has rounded whitened rows, so the tolerance is only the
/// rounding of the stored values.
Verdicts known_verdicts(const Hull& hull, const Dataset& queries, std::vector<Status> status);

}  // namespace hullscope::detail
