#pragma once

// The float64 step of the search for the diameter.

#include "host/kernels/row_distances.hpp"
#include "host/kernels/scan_lists.hpp"

namespace hullscope::detail {

/// Item i measures row picks[i] of `queries` against its candidates, and writes the farthest: of
/// equally far ones, the lowest row. Without candidates the distance is -1.
struct FindFarthestRow {
  RowBlock queries;
  const int* picks;
  RowBlock rows;
  /// A power of two that keeps squares in range.
  double scale;
  /// With null `rows` here, every row of the block is measured, `keep` at a time.
  ScanLists candidates;
  KeyedRow* farthest;

  [[nodiscard]] std::size_t scratch_bytes() const {
    return sizeof(double) * (rows.width + 2 * candidates.keep);
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    auto* query = reinterpret_cast<double*>(scratch);
    double* measured = query + rows.width;
    double* negated_rows = measured + candidates.keep;
    load_row(team, queries, picks[item], query);
    const int* listed =
        candidates.rows != nullptr ? candidates.rows + item * candidates.keep : nullptr;
    const int total = listed != nullptr ? candidates.counts[item] : rows.count;
    KeyedRow best{-1, 0};
    for (int first = 0; first < total; first += candidates.keep) {
      const auto row_at = [&](int i) { return listed != nullptr ? listed[i] : first + i; };
      const int count = smaller(candidates.keep, total - first);
      measure_distances<false>(team, rows, query, scale, count, row_at, measured);
      const double distance = team.maximum(measured, count).value;
      // An equal distance in a later run has a higher row.
      if (distance <= best.key) continue;
      // Of the rows at that distance, the lowest has the greatest negated number.
      team.each(count,
                [&](int i) { negated_rows[i] = measured[i] == distance ? -row_at(i) : -infinity; });
      best = {distance, rows.first + row_at(team.maximum(negated_rows, count).index)};
    }
    team.once([&] { farthest[item] = best; });
  }
};

}  // namespace hullscope::detail
