#pragma once

#include <vector>

#include "host/backend/backend.hpp"
#include "host/kernels/rank_neighbours.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

/// For each row, the mean of `values` over its neighbours.
std::vector<double> average_over_neighbours(Backend& backend, NeighbourLists lists,
                                            const std::vector<double>& values);

/// Sets the pooled values and the standard error from the rows' estimates, skipping NaNs.
void pool(Backend& backend, NeighbourLists lists, const std::vector<double>& local,
          DimensionResult& result);

}  // namespace hullscope::detail
