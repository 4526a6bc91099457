#pragma once

#include <string>
#include <vector>

#include "host/readers/text/records.hpp"
#include "hullscope/files.hpp"

namespace hullscope::readers {

/// What a column holds in the first rows.
enum class ColumnKind { empty, text, whole, fractional };

/// Where a table's rows start in a text, and what its columns are.
struct Layout {
  Dialect dialect;
  /// The position of the first row.
  Records body;
  std::vector<ColumnKind> kinds;
  /// The cells that each row must have: up to the last column that is not empty.
  std::int64_t filled = 0;
  /// Empty without a header, and otherwise one for each column.
  std::vector<std::string> names;
  /// The header as it was written.
  std::string_view header_line;
  /// The lines before the first row.
  std::vector<LeftOut> left_out;
};

/// Throws `InvalidInput` if there are no numbers, or the header is in doubt.
Layout find_layout(std::string_view text, const ReadOptions& options);

}  // namespace hullscope::readers
