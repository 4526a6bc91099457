#pragma once

#include <vector>

#include "hullscope/membership.hpp"
#include "tests/support/matrix.hpp"

namespace hullscope::test {

/// By GLPK, for each query q: the least g >= 0 with c + (q - c) / g in the hull, where c is the
/// centroid. So g < 1 inside, g > 1 outside, and g is infinite off the affine hull. GLPK's
/// tolerances are absolute: give it coordinates of order 1.
std::vector<double> glpk_gauges(const Matrix& train, const Matrix& queries);

/// The verdicts that `glpk_gauges` implies, for queries that are not on the boundary.
std::vector<Status> glpk_membership(const Matrix& train, const Matrix& queries);

/// By GLPK, a weight for each training row in each query's Delaunay simplex; NaN outside the hull.
Matrix glpk_delaunay_weights(const Matrix& train, const Matrix& queries);

/// Each query moved along its ray from the centroid to the boundary of the hull.
Matrix boundary_points(const Matrix& train, const Matrix& queries);

/// The Euclidean distance to the hull, by Lawson and Hanson's non-negative least squares.
double distance_to_hull(const Matrix& train, Row query);

}  // namespace hullscope::test
