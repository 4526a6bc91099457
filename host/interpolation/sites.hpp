#pragma once

#include <cstdint>
#include <vector>

#include "host/frame/frame.hpp"

namespace hullscope::detail {

/// What defines an interpolant's triangulation. A site is a distinct row, and the triangulation is
/// the lower convex hull of the sites lifted to the cost |coordinates - o|^2 + perturbation, which
/// is the same for every origin o. Take o near the sites in question: far from it, rounding
/// exceeds the perturbations.
struct Sites {
  /// From the caller's rows to coordinates in their affine hull; `kept` is the rank, and `shift` is
  /// empty. The coordinates spread over about 1, but need not be centred. Unless the rows are flat
  /// along an oblique direction, the map only multiplies by powers of two, and so is exact.
  AffineMap map;
  /// For each site, the first of the caller's rows that lies there. Ascending.
  std::vector<std::int64_t> rows;
  /// For each of the caller's rows, its site.
  std::vector<int> site_of_row;
  /// sites x rank, row-major.
  std::vector<double> coordinates;
  /// Break the ties among cospherical sites. Each is at least 0, and leaves its site a vertex: it
  /// is under a quarter of the squared distance to the nearest other site, unless all lie on one
  /// sphere.
  std::vector<double> perturbations;

  [[nodiscard]] int rank() const { return map.kept; }
  [[nodiscard]] int count() const { return static_cast<int>(rows.size()); }
  [[nodiscard]] const double* at(std::int64_t site) const {
    return coordinates.data() + site * rank();
  }
};

/// Everything but the perturbations. `space` is the affine hull of `x`.
Sites find_sites(const Dataset& x, const Subspace& space);

/// `nearest` has each site's distances from the two nearest others, or from the only one.
std::vector<double> tie_breakers(const Sites& sites, const std::vector<double>& nearest);

}  // namespace hullscope::detail
