#pragma once

#include <vector>

#include "host/readers/selection.hpp"
#include "host/readers/stored_array.hpp"
#include "host/readers/text/layout.hpp"

namespace hullscope::readers {

/// The columns at `positions` of every row, as contiguous float64 rows. `all` says that no column
/// of numbers was passed over on purpose. Lines that are no rows are added to `left_out`. Throws
/// `InvalidInput` with a message that names the line and the cell.
Rows read_body(const Layout& layout, const Positions& positions, bool all,
               std::vector<LeftOut>& left_out);

}  // namespace hullscope::readers
