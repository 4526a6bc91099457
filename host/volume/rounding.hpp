#pragma once

#include "host/hull/hull.hpp"

namespace hullscope::detail {

/// Coordinates in which the hull, rather than the cloud, is round and centred.
struct Rounding {
  AffineMap map;
  /// The log volume, in the caller's units, of their unit cube.
  double log_unit_volume = 0;
};

/// Whitens again under weights that favour the outermost rows: a few steps of Titterington's
/// iteration towards the smallest enclosing ellipsoid. The rows have mean 0 and covariance I under
/// those weights, so if R is the longest, the hull contains the ball of radius 1 / R.
Rounding round_hull(Hull& hull);

}  // namespace hullscope::detail
