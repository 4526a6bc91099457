#pragma once

// What the methods that fit ratios of two neighbours' distances share. Each function takes the log
// of every item's ratio, with NaN for an item that is left out.

#include <span>

#include "host/dimension/pooling.hpp"

namespace hullscope::detail {

/// Sets the curve to the share of the `logs` below each of some even steps.
void set_ratio_curve(std::span<const double> logs, Pooled& pooled);

/// The relative standard error of the mean of log(T_k / T_(k / 2)), or 0 where the lists are too
/// small a share of the rows to need this. It is a collective.
double long_list_error(const Neighbourhoods& survey, std::span<const double> logs);

}  // namespace hullscope::detail
