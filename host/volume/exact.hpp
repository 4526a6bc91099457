#pragma once

#include <optional>

#include "host/hull/hull.hpp"

namespace hullscope::detail {

/// The exact log volume, in the caller's units. Without `required`, it is empty where that would
/// take longer than an estimate; with it, a hull with too many facets is an `InvalidInput`.
/// The time limit interrupts it.
std::optional<double> exact_log_volume(const Hull& hull, bool required);

}  // namespace hullscope::detail
