#pragma once

#include "host/dimension/method_table.hpp"

namespace hullscope::detail {

/// The `Method::fit` of `ph`.
Pooled fit_spanning_trees(const Surveyed& given);

}  // namespace hullscope::detail
