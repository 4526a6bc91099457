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

}  // namespace hullscope::detail
