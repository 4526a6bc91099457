#pragma once

#include <string_view>

#include "host/readers/selection.hpp"
#include "host/readers/text/layout.hpp"
#include "hullscope/files.hpp"

namespace hullscope::readers {

/// The columns of a text that are selected, or that its header and first rows do not rule out.
struct Table {
  /// Contiguous float64.
  MatrixFile file;
  Layout layout;
  /// Where those columns are in the text.
  Positions positions;
};

/// Parses the text. Like `choose_measurements`, it throws `InvalidInput` on a table that it
/// refuses.
Table read_table(std::string_view text, const ReadOptions& options);
/// Judges the columns by all their values, and finds the precision that those had.
MatrixFile choose_measurements(Table table, const ReadOptions& options);

}  // namespace hullscope::readers
