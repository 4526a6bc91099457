#pragma once

#include <vector>

#include "host/interpolation/triangulation.hpp"
#include "hullscope/network.hpp"

namespace hullscope::detail {

/// ReLU layers from a query's coordinates to its barycentric weight on each of `points`.
std::vector<Layer> hat_layers(const Matrix& points, const Triangulation& triangulation,
                              CallMonitor& monitor);

/// A bound on the memory that `hat_layers` takes for each simplex with so many corners.
std::size_t hat_bytes_per_simplex(std::size_t size);

}  // namespace hullscope::detail
