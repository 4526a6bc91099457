#pragma once

#include <vector>

#include "host/interpolation/sites.hpp"
#include "hullscope/interpolation.hpp"

namespace hullscope::detail {

/// A data set's values as row-major float64, with its columns' summaries.
struct HostRows {
  std::vector<double> values;
  std::vector<Column> columns;

  explicit HostRows(const Dataset& rows);

  [[nodiscard]] int width() const { return static_cast<int>(columns.size()); }
  [[nodiscard]] const double* row(std::int64_t i) const { return &values[i * width()]; }
};

/// Gives each site one row of `y`, which is stored at the site's first row.
///
/// Sites that differ only by float64's rounding, such as a circle's points at 0 and 2 pi, become
/// one if their values agree to within rounding or are to be averaged. Otherwise the data has a
/// step there, and both stay. With `RepeatPolicy::error`, this throws `InvalidInput` if rows that
/// are exactly at one site disagree.
void merge_repeats(Sites& sites, const HostRows& x, HostRows& y, RepeatPolicy repeats);

}  // namespace hullscope::detail
