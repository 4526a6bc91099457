#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/data/dataset.hpp"

namespace hullscope::detail {

/// For each of some rows, what the rounding of the stored values adds to its squared distance from
/// a row nearby, with distances multiplied by `scan_scale`. `nearest` has each row's nearest
/// neighbour. All ranks get the same result.
std::vector<double> squared_rounding(const Dataset& data, std::span<const std::int64_t> rows,
                                     std::span<const std::int64_t> nearest);

}  // namespace hullscope::detail
