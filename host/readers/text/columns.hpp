#pragma once

// Which columns of a table are not measurements.

#include <string>
#include <string_view>
#include <vector>

#include "host/readers/selection.hpp"
#include "host/readers/text/layout.hpp"

namespace hullscope::detail {

/// Whether `name`, among `names`, is one that people give to a column of labels.
bool is_label_name(std::string_view name, const std::vector<std::string>& names);

inline constexpr std::string_view index_reason = "an index";

/// Why the header and the first rows rule each column out; empty where they do not.
std::vector<std::string_view> reasons_by_layout(const Layout& layout);

/// What the whole of a column's values say of it.
enum class Pattern {
  measurements,
  row_numbers,
  /// It counts from 0 or 1, in too few rows to be sure.
  perhaps_row_numbers,
  /// Whole numbers at the edge of a table of fractions.
  perhaps_labels
};

/// `values` holds contiguous float64 rows.
std::vector<Pattern> find_patterns(MatrixView values);

}  // namespace hullscope::detail
