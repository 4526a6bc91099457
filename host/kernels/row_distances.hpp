#pragma once

// Distances in float64 from the caller's own values, with the same bits on every back end.

#include "host/kernels/rows.hpp"
#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// Copies row `row` of a block to `out`.
template <class Team>
HULLSCOPE_PORTABLE void load_row(Team& team, const RowBlock& rows, std::int64_t row, double* out) {
  rows.visit([&, factor = rows.factor(row)](const auto* values) {
    const auto* from = values + row * rows.stride;
    team.each(rows.width, [&](int c) { out[c] = static_cast<double>(from[c]) * factor; });
  });
}

/// out[i] = the distance from `query` to row row_at(i) of a block. `scale` is a power of two that
/// keeps squares in range. `Normalised` says whether the block has `factors`.
template <bool Normalised, class Team, class RowAt>
HULLSCOPE_PORTABLE void measure_distances(Team& team, const RowBlock& rows, const double* query,
                                          double scale, int count, RowAt row_at, double* out) {
  rows.visit([&](const auto* values) {
    team.row_sums(
        count, rows.width,
        [&](int i) {
          return [row = values + row_at(i) * rows.stride, query, scale,
                  factor = Normalised ? rows.factors[row_at(i) * rows.factor_stride] : 1](int c) {
            const auto value = static_cast<double>(row[c]);
            const double difference =
                ((Normalised ? rounded_product(value, factor) : value) - query[c]) * scale;
            return Factors{difference, difference};
          };
        },
        [&](int i, double total) { out[i] = total; });
  });
  team.each(count, [&, unit = 1 / scale](int i) { out[i] = std::sqrt(out[i]) * unit; });
}

/// Item i writes 1 over the length of row i, or 0 if the row is too short to have a direction.
struct InvertLengths {
  static constexpr double least_length = 1e-290;
  RowBlock rows;
  double* inverses;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    rows.visit([&](const auto* values) {
      const auto* row = values + item * rows.stride;
      double scale = 1;
      // Only float64 has squares that can leave the range. A power of two changes no other bit.
      if constexpr (sizeof(*row) == sizeof(double)) {
        const double size = team.sum(rows.width, [&](int c) { return std::fabs(row[c]); });
        scale = size < least_length ? 0 : std::ldexp(1.0, -std::ilogb(size));
      }
      team.row_sums(
          1, rows.width,
          [&](int) {
            return [row, scale](int c) {
              const double value = static_cast<double>(row[c]) * scale;
              return Factors{value, value};
            };
          },
          [&](int, double total) { inverses[item] = total > 0 ? scale / std::sqrt(total) : 0; });
    });
  }
};

}  // namespace hullscope::detail
