#pragma once

// Recognises columns of row numbers, times and labels by their values in all the rows.

#include <vector>

#include "hullscope/matrix_view.hpp"

namespace hullscope::readers {

enum class Pattern {
  measurements,
  row_numbers,
  /// Whole numbers that count over too few rows, or as an index does once it has been shuffled,
  /// filtered or restarted.
  perhaps_row_numbers,
  /// A first column of evenly spaced fractions.
  perhaps_times,
  /// Whole numbers at the edge of a table of fractions.
  perhaps_labels,
  /// Fractions named y. Only the header tells this one.
  perhaps_target
};

/// `values` holds contiguous float64 rows.
std::vector<Pattern> find_patterns(MatrixView values);

/// Whether a float32 or float64 column goes up by one, over enough rows and beside other columns.
bool counts_rows(MatrixView values, std::int64_t column);

}  // namespace hullscope::readers
