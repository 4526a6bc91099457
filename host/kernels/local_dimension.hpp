#pragma once

#include "host/kernels/rank_neighbours.hpp"

namespace hullscope::detail {

/// What one row's neighbour list says.
struct LocalEstimate {
  /// The paper's Eq. 6; NaN if the distances tie to within rounding.
  double dimension;
  double kth_distance;
  /// The nearest listed row with a lower number, and its distance (infinite if there is none).
  std::int64_t earlier_row;
  double earlier_distance;
};

/// Item i evaluates row i of a block.
struct EstimateLocalDimension {
  RowBlock rows;
  NeighbourLists lists;
  /// Each column's relative rounding error, and the largest length that gives any row.
  const double* roundoff;
  double largest_rounding;
  LocalEstimate* estimates;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const std::int64_t row = rows.first + item;
    const int k = lists.k;
    const double* distances = lists.distances + row * k;
    const std::int64_t* neighbours = lists.rows + row * k;
    const double farthest = distances[k - 1];
    const double logs = team.sum(k - 1, [&](int j) { return std::log(farthest / distances[j]); });
    const bool tied = ties(team, item, farthest - distances[0], farthest);
    team.once([&] {
      int j = 0;
      while (j < k && neighbours[j] > row) ++j;
      estimates[row] = {tied ? not_a_number : (k - 1) / logs, farthest, j < k ? neighbours[j] : row,
                        j < k ? distances[j] : infinity};
    });
  }

  /// Two distances from a row involve four roundings of a row, each about as large as its own.
  template <class Team>
  HULLSCOPE_PORTABLE bool ties(Team& team, std::int64_t item, double gap, double farthest) const {
    const double share = gap / farthest - 4 * float32_roundoff;
    if (!(share > 0)) return true;
    if (share > 4 * largest_rounding / farthest) return false;
    double squared = 0;
    rows.visit([&](const auto* values) {
      squared = team.sum(rows.width, [&](int c) {
        return square(roundoff[c] * static_cast<double>(values[item * rows.stride + c]) / farthest);
      });
    });
    return share <= 4 * std::sqrt(squared);
  }
};

/// Item i averages `values` over row i's neighbours.
struct AverageOverNeighbours {
  NeighbourLists lists;
  const double* values;
  double* averages;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const std::int64_t* neighbours = lists.rows + item * lists.k;
    const double total = team.sum(lists.k, [&](int j) { return values[neighbours[j]]; });
    team.once([&] { averages[item] = total / lists.k; });
  }
};

}  // namespace hullscope::detail
