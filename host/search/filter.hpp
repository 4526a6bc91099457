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
  /// Whether this many rows have few enough dimensions that most lie in far boxes. A head is this
  /// short only if the spectrum is steep.
  [[nodiscard]] bool suits_boxes(int rows) const {
    return rows >= 200000 && width() <= (has_tail ? 32 : 8);
  }
};

/// All the columns, measured from one row instead of the mean.
Filter centred_on(const Dataset& data, const RowBlock& row);

/// The filters worth trying for this many queries, narrowest first. The last has no tail.
std::vector<Filter> candidate_filters(const Dataset& data, std::int64_t queries);

}  // namespace hullscope::detail
