#pragma once

#include <vector>

#include "host/frame/affine_map.hpp"

namespace hullscope::detail {

/// Coordinates for the scan, in which no two rows are farther apart than they really are.
struct Filter {
  AffineMap map;
  /// Whether the map keeps only some principal axes, followed by the length of the rest.
  bool has_tail = false;

  [[nodiscard]] int width() const { return map.kept + (has_tail ? 1 : 0); }
};

/// The filters worth trying for this many queries, narrowest first. The last has no tail.
std::vector<Filter> candidate_filters(const Dataset& data, std::int64_t queries);

}  // namespace hullscope::detail
