#pragma once

#include <vector>

#include "host/hull/priced_rows.hpp"

namespace hullscope::detail {

/// The coordinates of each row that is not a repeat, in order; none if over half would remain.
/// Repeats crowd every other row out of a scan's list, and their ties defeat its bound.
std::vector<float> distinct_rows_if_few(const PricedRows& rows);

}  // namespace hullscope::detail
