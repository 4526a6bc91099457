#pragma once

// The contract between a scan and its callers. A scan may compute in any precision and skip any
// rows, provided that it returns a ceiling on the scores of the rows that it did not list, and that
// its back end declares a `ScanError`. Every proof in the library rests on those two alone.

#include "host/base/portable.hpp"

namespace hullscope::detail {

/// The largest magnitude that a scan accepts; float16 holds it.
inline constexpr float largest_scan_value = 32768;

/// The boxes by which a scan skips rows cover this many leading coordinates.
inline constexpr int box_axes = 16;

/// What a scan returns for each query: its best rows, and a bound on all the others.
struct ScanLists {
  /// `keep` slots for each query, filled with row numbers within the block, best first.
  int* rows = nullptr;
  /// How many slots are filled.
  int* counts = nullptr;
  /// No unlisted row scores above this, up to `ScanError`. It is minus infinity if every row is
  /// listed, and plus infinity if the scan stopped early or its buffers overflowed.
  float* ceilings = nullptr;
  int keep = 0;
  /// If not null, `keep` slots for each query: each listed row's score, up to `ScanError`.
  float* scores = nullptr;

  /// The lists of the queries from `first` on.
  [[nodiscard]] ScanLists from(std::int64_t first) const {
    return {rows + first * keep, counts + first, ceilings + first, keep,
            scores != nullptr ? scores + first * keep : nullptr};
  }
};

/// How far a scan's arithmetic can be from the truth.
struct ScanError {
  /// Rounding a vector v to the scan's number format moves it by at most relative |v| + absolute.
  double relative = 0;
  double absolute = 0;
  /// A score of the moved vectors errs by at most accumulation (|q| |row| + |bias|). In a scan for
  /// nearest rows that is accumulation (|q| + |row|)^2 / 2.
  double accumulation = 0;

  [[nodiscard]] HULLSCOPE_PORTABLE double movement(double norm) const {
    return relative * norm + absolute;
  }

  /// A bias that lifts the computed score of a row of this length, against any unit vector, to at
  /// least the true product.
  [[nodiscard]] HULLSCOPE_PORTABLE double linear_margin(double norm) const {
    const double moved_row = norm + movement(norm);
    const double margin =
        movement(norm) + (movement(1) + accumulation * (1 + movement(1))) * moved_row;
    return margin * (1 + 2 * accumulation);
  }

  /// The least score, in a scan for nearest rows, of any row within `distance` of a query of this
  /// length.
  [[nodiscard]] HULLSCOPE_PORTABLE double least_score(double norm, double distance) const {
    const double row_norm = norm + distance;
    const double moved = movement(norm) + movement(row_norm);
    return -square(distance + moved) / 2 - accumulation * square(norm + row_norm + moved) / 2;
  }
};

}  // namespace hullscope::detail
