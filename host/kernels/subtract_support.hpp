#pragma once

#include "host/kernels/projection.hpp"
#include "host/kernels/rows.hpp"

namespace hullscope::detail {

/// Item i adds w (query - row) to row i of `differences`, for each row of projection i's support
/// that this block holds. Over all blocks that gives the query minus its nearest point of the
/// hull, from the caller's own values.
struct SubtractSupport {
  RowBlock rows;
  RowBlock queries;
  const int* picks;
  ProjectionOutputs projections;
  int support_capacity;
  double* differences;

  [[nodiscard]] std::size_t scratch_bytes() const { return sizeof(double) * rows.width; }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    if (projections.outcomes[item] == Outcome::open) return;
    auto* query = reinterpret_cast<double*>(scratch);
    double* difference = differences + item * rows.width;
    queries.visit([&](const auto* values) {
      const auto* from = values + picks[item] * queries.stride;
      team.each(rows.width, [&](int c) { query[c] = static_cast<double>(from[c]); });
    });
    for (std::int64_t i = item * support_capacity; i < (item + 1) * support_capacity; ++i) {
      if (!rows.holds(projections.support_rows[i])) continue;
      const double weight = projections.support_weights[i];
      rows.visit([&](const auto* values) {
        const auto* row = values + (projections.support_rows[i] - rows.first) * rows.stride;
        team.each(rows.width, [&](int c) {
          difference[c] += weight * (query[c] - static_cast<double>(row[c]));
        });
      });
    }
  }
};

}  // namespace hullscope::detail
