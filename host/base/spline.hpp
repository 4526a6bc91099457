#pragma once

#include <span>

namespace hullscope::detail {

/// Where the not-a-knot cubic spline through at least two points is lowest, between the neighbours
/// of the lowest point. `x` ascends. Three points give a parabola, and two a line.
double minimum_of_spline(std::span<const double> x, std::span<const double> y);

}  // namespace hullscope::detail
