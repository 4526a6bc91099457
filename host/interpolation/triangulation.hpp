#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/base/call_monitor.hpp"
#include "host/base/linear_algebra.hpp"
#include "host/interpolation/sites.hpp"

namespace hullscope::detail {

/// Sites with each coordinate shifted and scaled, without rounding, to about unit size.
struct LiftedSites {
  explicit LiftedSites(const Sites& sites);

  const Sites& source;
  /// points = (coordinates - centre) * scale, with a site in each row.
  Vector centre;
  Vector scale;
  Matrix points;
  /// The squared length of a difference of points, in the sites' coordinates, is metric . its
  /// squares.
  Vector metric;
  Vector perturbations;
  /// The lifted costs about the points' origin. They lose too much to rounding to choose a point,
  /// and serve only to rule points out.
  Vector costs;
};

/// Simplices that tile the hull of some points. Corner j of simplex s is number s size + j.
struct Triangulation {
  /// The corners of a simplex: the dimension plus 1.
  int size = 0;
  /// Each corner's point, ascending within a simplex.
  std::vector<int> corners;
  /// Whether the facet opposite each corner lies on the hull's boundary.
  std::vector<bool> on_boundary;

  [[nodiscard]] int count() const { return static_cast<int>(corners.size()) / size; }
  [[nodiscard]] std::span<const int> simplex(int s) const {
    return std::span(corners).subspan(static_cast<std::size_t>(s) * size, size);
  }
};

/// Column j is the gradient of a simplex's barycentric coordinate j, and then its constant term.
Matrix barycentric_map(const Matrix& points, std::span<const int> simplex);

/// Every simplex of the triangulation that `Sites` defines, at rank 1 or more. Throws
/// `InvalidInput` as soon as there are more than `most_simplices`, or if there is a sliver
/// within the hull. Slivers on its boundary are left out.
Triangulation triangulate(const LiftedSites& sites, std::int64_t most_simplices,
                          CallMonitor& monitor);

}  // namespace hullscope::detail
