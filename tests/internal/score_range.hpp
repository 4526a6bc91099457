#pragma once

// `ScanError` spelled out for one pair, in long double. The mock's scanner goes to the edges of
// this range, and real scanners are held within it.

#include <algorithm>
#include <cmath>

#include "host/kernels/scan_lists.hpp"

namespace hullscope::test {

/// The values that a scan may compute for one query and one row.
struct ScoreRange {
  long double low;
  long double high;
};

inline double length_of(const float* vector, int width) {
  double squared = 0;
  for (int c = 0; c < width; ++c) squared += detail::square<double>(vector[c]);
  return std::sqrt(squared);
}

/// A vector with its length.
struct ScanVector {
  const float* values;
  double length;
};

/// The true score. A null `bias` means a scan for nearest rows.
inline long double exact_score(const float* query, const float* row, int width, const float* bias) {
  long double total = 0;
  if (bias != nullptr) {
    for (int c = 0; c < width; ++c) total += static_cast<long double>(query[c]) * row[c];
    return total + *bias;
  }
  for (int c = 0; c < width; ++c) {
    total += detail::square(static_cast<long double>(query[c]) - row[c]);
  }
  return -total / 2;
}

inline ScoreRange score_range(const detail::ScanError& error, ScanVector query, ScanVector row,
                              int width, const float* bias) {
  using detail::square;
  const long double score = exact_score(query.values, row.values, width, bias);
  const long double query_move = error.movement(query.length);
  const long double row_move = error.movement(row.length);
  if (bias != nullptr) {
    const long double longest = (query.length + query_move) * (row.length + row_move);
    const long double bound = query_move * row.length + row_move * (query.length + query_move) +
                              error.accumulation * (longest + std::fabs(*bias));
    return {score - bound, score + bound};
  }
  const long double distance = std::sqrt(-2 * score);
  const long double moved = query_move + row_move;
  const long double summing = error.accumulation * square(query.length + row.length + moved) / 2;
  return {-square(distance + moved) / 2 - summing,
          -square(std::max(distance - moved, 0.0L)) / 2 + summing};
}

}  // namespace hullscope::test
