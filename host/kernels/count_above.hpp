#pragma once

#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// For each of some ascending levels, item i adds to a running count how many values of row i of a
/// matrix reach that level.
struct CountAbove {
  const double* values;
  int width;
  const double* levels;
  int level_count;
  /// `level_count` for each row.
  int* counts;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const double* row = values + item * width;
    for (int j = 0; j < level_count; ++j) {
      const double level = levels[j];
      const int found = team.count(width, [row, level](int i) { return row[i] >= level; });
      if (found == 0) return;
      team.once([&] { counts[item * level_count + j] += found; });
    }
  }
};

}  // namespace hullscope::detail
