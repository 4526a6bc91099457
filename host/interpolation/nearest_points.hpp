#pragma once

#include <cstdint>
#include <vector>

#include "host/hull/hull.hpp"

namespace hullscope::detail {

/// The point of a hull that is nearest to a query, as a mix of rows.
struct NearestPoint {
  /// Empty if the time limit or rounding stopped the search.
  std::vector<std::int64_t> rows;
  std::vector<double> weights;
  double distance = not_a_number;
  /// Whether the rows are proven to be a whole face of the hull, which every triangulation has.
  bool whole_face = false;
};

/// `x` holds the hull's rows, and `queries` as many columns, both as row-major float64.
std::vector<NearestPoint> nearest_points(const Hull& hull, const std::vector<double>& x,
                                         const std::vector<double>& queries);

}  // namespace hullscope::detail
