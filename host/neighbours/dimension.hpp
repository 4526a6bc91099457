#pragma once

#include "host/neighbours/search.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

/// Throws `InvalidInput` if the options do not suit the data.
void check_dimension_options(const Dataset& data, const DimensionOptions& options);

/// Everything in the result but its `RunInfo`.
DimensionResult estimate_dimension(const Dataset& data, const NeighbourSearch& search,
                                   const DimensionOptions& options);

}  // namespace hullscope::detail
