#pragma once

#include <vector>

#include "host/interpolation/sites.hpp"

namespace hullscope::detail {

/// Beside the square of a side that is more binary digits longer than this, float64 keeps too
/// little of a cell's short side to break its ties.
inline constexpr int most_narrowing = 18;

/// If the sites are nearly all the points of a lattice along the axes, and some cell is too thin:
/// for each coordinate, the power of two that makes the cells as even as they can be. Otherwise
/// nothing. A box's triangulations are all Delaunay, however it is stretched.
///
/// Throws `InvalidInput`, naming two of `columns`, if a whole lattice stays too thin.
std::vector<double> lattice_stretch(const Sites& sites, const std::vector<int>& columns);

}  // namespace hullscope::detail
