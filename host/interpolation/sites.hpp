#pragma once

#include <cstdint>
#include <vector>

#include "host/frame/frame.hpp"

namespace hullscope::detail {

/// What defines an interpolant's triangulation. A site is a distinct row, and the triangulation is
/// the lower convex hull of the sites lifted to the cost |coordinates - o|^2 + perturbation, which
/// is the same for every origin o. It is that hull in exact arithmetic, with any tie that is left
/// broken by the sites' order; float64 decides only what it can prove.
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
  /// Each lowers its site's cost by a random part of `perturbation_share` of its squared spacing,
  /// which is the distance to the nearest other site. That leaves every site a vertex. A few sites
  /// that nearly coincide count as one here.
  std::vector<double> perturbations;
  double perturbation_share = 0;
  /// How far storing the caller's values may have moved a site.
  double rounding = 0;

  [[nodiscard]] int rank() const { return map.kept; }
  [[nodiscard]] int count() const { return static_cast<int>(rows.size()); }
  [[nodiscard]] const double* at(std::int64_t site) const {
    return coordinates.data() + site * rank();
  }
};

/// A simplex is a sliver if rounding a point's coordinates can change its weights by more than
/// this.
inline constexpr double sliver_weight_error = 1.0 / 64;

/// Everything but the perturbations. `space` is the affine hull of `x`.
Sites find_sites(const Dataset& x, const Subspace& space);

}  // namespace hullscope::detail
