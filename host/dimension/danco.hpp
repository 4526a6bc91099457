#pragma once

#include "host/dimension/method_table.hpp"

namespace hullscope::detail {

/// Each is a `Method::fit`, to lists of k + 1 neighbours.
Pooled fit_mind_ml(const Surveyed& given);
Pooled fit_danco(const Surveyed& given);

}  // namespace hullscope::detail
