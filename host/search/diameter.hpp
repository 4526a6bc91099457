#pragma once

#include "host/data/dataset.hpp"
#include "hullscope/extent.hpp"

namespace hullscope::detail {

/// Everything in the result but its `RunInfo`.
DiameterResult measure_diameter(const Dataset& data);

}  // namespace hullscope::detail
