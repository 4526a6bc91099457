#pragma once

// The two kernels that settle in float64 what the float32 projection cannot: non-negative least
// squares on a few rows (Lawson and Hanson, "Solving Least Squares Problems", 1974), and the
// pricing that looks for further rows to add. host/hull/ alternates between them.

#include "host/kernels/corral.hpp"

namespace hullscope::detail {

/// Item i minimises |A w - e| over w >= 0, by Lawson and Hanson's method, where e is the unit
/// vector of the last coordinate and A has columns starts[i] to starts[i + 1] - 1. The coordinates
/// may differ greatly in size.
struct SolveNonNegative {
  CorralLayout corral;
  Field<double> gains;
  Field<std::uint8_t> tried;
  std::size_t scratch_bytes = 0;
  /// A column's coordinates, without their padding to `corral.stride`.
  int length = 0;
  const double* columns = nullptr;
  const int* starts = nullptr;
  /// One for each column.
  double* weights = nullptr;
  /// For each item, e - A w, with a column's stride.
  double* residuals = nullptr;

  SolveNonNegative(int length, int most_columns) : length(length) {
    StatePlanner planner;
    corral = CorralLayout(planner, length, smaller(length, most_columns));
    gains = planner.add<double>(most_columns);
    tried = planner.add<std::uint8_t>(most_columns);
    scratch_bytes = planner.bytes();
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int count = starts[item + 1] - starts[item];
    const int stride = corral.stride;
    const double* own = columns + std::int64_t{starts[item]} * stride;
    std::uint8_t* in_corral = tried.in(scratch);
    Corral<Team, true> active(team, corral, scratch, length - 1, 0);
    active.clear();
    team.each(count, [&](int j) { in_corral[j] = 0; });
    const double* residual = active.residual();
    for (int pivots = 0; pivots < 20 * (count + 10) && active.size() < corral.capacity; ++pivots) {
      if (team.dot(residual, residual, stride) < 0x1p-104) break;
      if (!pivot(team, active, own, count, scratch)) break;
      // Each step gains about 16 digits in a coordinate that is far smaller than the others.
      for (int step = 0; step < 20 && active.refine_residual(own);) ++step;
    }
    double* found = weights + starts[item];
    team.each(count, [&](int j) { found[j] = 0; });
    team.each(active.size(), [&](int i) { found[active.slots()[i]] = active.weights()[i]; });
    team.each(stride, [&](int c) { residuals[item * stride + c] = residual[c]; });
  }

  /// Adds the best column whose gain is more than the rounding of its own terms, if there is one.
  template <class Team>
  HULLSCOPE_PORTABLE bool pivot(Team& team, Corral<Team, true>& active, const double* own,
                                int count, std::byte* scratch) const {
    const int stride = corral.stride;
    const double* residual = active.residual();
    double* gain = gains.in(scratch);
    std::uint8_t* in_corral = tried.in(scratch);
    team.multiply(gain, own, count, stride, residual);
    team.each(count, [&](int j) { gain[j] = in_corral[j] != 0 ? 0 : gain[j]; });
    while (true) {
      const Maximum<double> best = team.maximum(gain, count);
      if (!(best.value > 0)) return false;
      const double* column = own + std::int64_t{best.index} * stride;
      const double terms =
          team.sum(stride, [&](int c) { return std::fabs(column[c] * residual[c]); });
      if (best.value > 0x1p-49 * terms) {
        team.each(stride, [&](int c) { active.column()[c] = column[c]; });
        if (active.add(best.index, in_corral)) return true;
      }
      team.once([&] { gain[best.index] = 0; });
    }
  }
};

/// The highest row of one bucket, for one request.
struct HighestRow {
  /// The value by which rows are ranked; see `PriceDifferences::relative`.
  double key = -infinity;
  std::int64_t row = -1;
  /// The greatest height of any row of the bucket.
  double height = -infinity;
};

/// Item i finds each row's height normal . (row - query) for request i, and the margin by which the
/// tolerance could change it. Subtracting the query first keeps both as accurate as the row itself,
/// however far away other rows are. Row r belongs to bucket r % `buckets`.
struct PriceDifferences {
  static constexpr int buckets = 128;
  static constexpr std::size_t scratch_bytes = 2 * sizeof(double) * buckets;

  /// `count` rows, of which the first has the number `first`, stored column by column.
  const double* values;
  int count;
  int width;
  std::int64_t first;
  /// For each request: a query, a normal, a row to leave out or -1, and the margin that all rows
  /// have.
  const double* queries;
  const double* normals;
  const std::int64_t* excluded_rows;
  const double* least_margins;
  /// A value may move by tolerances[column] of itself, and by `slack` of its difference.
  const double* tolerances;
  double slack;
  /// Whether a row's key is its height over its margin, or else its height less its margin.
  bool relative;
  /// For each request, the highest row so far of each bucket. The kernel updates these.
  HighestRow* highest;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    auto* heights = reinterpret_cast<double*>(scratch);
    double* margins = heights + buckets;
    for (int done = 0; done < count;) {
      const auto bucket = static_cast<int>((first + done) % buckets);
      const int strip = smaller(buckets - bucket, count - done);
      team.each(strip, [&, least = least_margins[item]](int i) {
        heights[i] = 0;
        margins[i] = least;
      });
      for (int c = 0; c < width; ++c) {
        const double normal = normals[item * width + c];
        if (normal == 0) continue;
        team.each(strip, [=, from = values + std::int64_t{c} * count + done,
                          query = queries[item * width + c],
                          own = tolerances[c] * std::fabs(normal), share = slack](int i) {
          const double term = normal * (from[i] - query);
          heights[i] += term;
          margins[i] += own * std::fabs(from[i]) + share * std::fabs(term);
        });
      }
      team.each(strip, [&](int i) {
        const std::int64_t row = first + done + i;
        HighestRow& best = highest[item * buckets + bucket + i];
        if (row == excluded_rows[item]) return;
        const double key = relative ? heights[i] / (margins[i] + 1e-305) : heights[i] - margins[i];
        best.height = larger(best.height, heights[i]);
        if (key > best.key) best = {key, row, best.height};
      });
      done += strip;
    }
  }
};

}  // namespace hullscope::detail
