#pragma once

#include <vector>

#include "host/backend/backend.hpp"
#include "host/kernels/local_dimension.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

/// For each row, the mean of `values` over its neighbours.
std::vector<double> average_over_neighbours(Backend& backend, NeighbourLists lists,
                                            const std::vector<double>& values);

/// Sets the pooled values and the standard error from the rows' estimates, skipping NaNs.
void pool(Backend& backend, NeighbourLists lists, const std::vector<double>& local,
          DimensionResult& result);

/// `DimensionResult::by_k`; `estimates` is in back-end memory.
std::vector<double> pool_by_k(Backend& backend, NeighbourLists lists,
                              const LocalEstimate* estimates,
                              const std::vector<std::uint8_t>& dropped, Pooling pooling);

}  // namespace hullscope::detail
