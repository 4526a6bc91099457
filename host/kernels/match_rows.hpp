#pragma once

// Finding exact repeats takes two launches: one hashes each row, and one compares the rows whose
// hashes are equal.

#include "host/kernels/rows.hpp"
#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// Without `picks`, item i writes row i's product with `weights`, which serves as its hash. With
/// `picks`, it writes the number of columns in which row i differs from row picks[i] of `others`.
struct MatchRows {
  RowBlock rows;
  /// These have the same element type as `rows`.
  RowBlock others;
  const int* picks;
  const double* weights;
  double* out;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    rows.visit([&](const auto* values) {
      const auto* row = values + item * rows.stride;
      const auto add_up = [&](auto term) {
        team.row_sums(
            1, rows.width, [&](int) { return term; },
            [&](int, double total) { out[item] = total; });
      };
      if (picks == nullptr) {
        return add_up([row, by = weights](int c) {
          return Factors{static_cast<double>(row[c]), by[c]};
        });
      }
      add_up([row, other = static_cast<decltype(values)>(others.data) +
                           picks[item] * others.stride](int c) {
        return Factors{static_cast<double>(row[c]) != static_cast<double>(other[c]) ? 1.0 : 0.0, 1};
      });
    });
  }
};

}  // namespace hullscope::detail
