#pragma once

#include "host/dimension/method_table.hpp"

namespace hullscope::detail {

/// The method `corr_int`, as a `Method::fit`.
Pooled fit_correlation_integral(const Surveyed& given);

}  // namespace hullscope::detail
