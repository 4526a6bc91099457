#pragma once

// Reads a table of text by the rules in docs/reference/files.md.

#include "host/readers/selection.hpp"
#include "host/readers/text/records.hpp"

namespace hullscope::readers {

/// What the first lines of a text show.
struct Layout {
  /// The position of the first row.
  Records body;
  /// What each column holds: nothing, text, whole numbers, fractions or vectors.
  std::vector<Cell> columns;
  /// The cells that each row must have: up to the last column that is not empty.
  std::size_t filled = 0;
  /// Empty without a header, and otherwise one for each column.
  std::vector<std::string> names;
  std::string_view header_line;
  std::vector<LeftOut> left_out;
};

/// The float64 rows of the columns at `positions`, which the first lines do not rule out.
struct Table {
  MatrixFile file;
  Layout layout;
  Positions positions;
};

Layout find_layout(std::string_view bytes, const ReadOptions& options, char separator = 0);
Table read_table(std::string_view text, const ReadOptions& options);
/// Leaves out what only all the rows show to be no measurement, and finds the values' precision.
MatrixFile choose_measurements(Table table, const ReadOptions& options);

}  // namespace hullscope::readers
