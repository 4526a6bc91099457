#pragma once

#include "host/frame/frame.hpp"

namespace hullscope::detail {

/// A hull's tolerances follow the spread of all its rows, which far rows inflate. Throws
/// `InvalidInput`, naming one of those, if the tolerances of `space` would blur the hull of the
/// other rows or have flattened it.
void require_no_overwhelming_rows(const Dataset& data, const Subspace& space);

}  // namespace hullscope::detail
