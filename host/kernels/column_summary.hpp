#pragma once

// One pass over the rows that finds each column's sum, range and binary precision. Runs of rows are
// summarised separately and then merged in a fixed order, so the bits do not depend on threads.

#include "host/kernels/rows.hpp"

namespace hullscope::detail {

/// What is known of one column over some rows. Summaries of disjoint rows merge.
struct ColumnSummary {
  /// Not finite if any value is not.
  double sum = 0;
  double lowest = infinity;
  double highest = -infinity;
  /// The largest power of two that divides every value; infinite if all are zero.
  double quantum = infinity;
  /// The union of the values' fraction bits.
  std::uint64_t fraction_bits = 0;

  HULLSCOPE_PORTABLE static ColumnSummary of(double value) {
    const double size = std::fabs(value);
    const auto bits = bits_as<std::uint64_t>(size);
    const std::uint64_t fraction = bits & ((std::uint64_t{1} << 52U) - 1);
    const double last_bit = size - bits_as<double>(fraction != 0 ? bits & (bits - 1) : 0);
    return {value, value, value, size > 0 ? last_bit : infinity, fraction};
  }

  HULLSCOPE_PORTABLE void merge(const ColumnSummary& other) {
    sum += other.sum;
    lowest = smaller(lowest, other.lowest);
    highest = larger(highest, other.highest);
    quantum = smaller(quantum, other.quantum);
    fraction_bits |= other.fraction_bits;
  }
};

/// Item i summarises the i-th run of rows into summaries[i * width ...].
struct SummariseColumns {
  RowBlock rows;
  int run_length;
  ColumnSummary* summaries;

  /// Columns are taken this many at a time.
  static constexpr int band = 256;
  static constexpr std::size_t scratch_bytes = sizeof(ColumnSummary) * band;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    // Adding several rows at a time lets a column's summary stay in registers.
    constexpr int group = 4;
    Band& running = *reinterpret_cast<Band*>(scratch);
    const int end = static_cast<int>(smaller<std::int64_t>((item + 1) * run_length, rows.count));
    for (int first = 0; first < rows.width; first += band) {
      const int width = smaller(int{band}, rows.width - first);
      team.each(width, [&](int c) { running.set(c, {}); });
      auto row = static_cast<int>(item * run_length);
      for (; row + group <= end; row += group) add<group>(team, running, row, first, width);
      for (; row < end; ++row) add<1>(team, running, row, first, width);
      team.each(width, [&](int c) { summaries[item * rows.width + first + c] = running.get(c); });
    }
  }

  /// The summaries of a band of columns, with an array for each field so that loops over columns
  /// vectorise.
  struct Band {
    double sum[band];
    double lowest[band];
    double highest[band];
    double quantum[band];
    std::uint64_t fraction_bits[band];

    [[nodiscard]] HULLSCOPE_PORTABLE ColumnSummary get(int c) const {
      return {sum[c], lowest[c], highest[c], quantum[c], fraction_bits[c]};
    }

    HULLSCOPE_PORTABLE void set(int c, const ColumnSummary& summary) {
      sum[c] = summary.sum;
      lowest[c] = summary.lowest;
      highest[c] = summary.highest;
      quantum[c] = summary.quantum;
      fraction_bits[c] = summary.fraction_bits;
    }
  };

  template <int Rows, class Team>
  HULLSCOPE_PORTABLE void add(Team& team, Band& running, int row, int first, int width) const {
    double factors[Rows];
    for (int i = 0; i < Rows; ++i) factors[i] = rows.factor(row + i);
    rows.visit([&, stride = rows.stride](const auto* values) {
      team.each(width, [&, from = values + row * stride + first](int c) {
        ColumnSummary summary = running.get(c);
        for (int i = 0; i < Rows; ++i) {
          summary.merge(ColumnSummary::of(static_cast<double>(from[i * stride + c]) * factors[i]));
        }
        running.set(c, summary);
      });
    });
  }
};

/// Item i merges the i-th `fan_in` of the `count` rows of summaries into row i of `merged`.
struct MergeSummaries {
  static constexpr int fan_in = 32;
  const ColumnSummary* summaries;
  int count;
  int width;
  ColumnSummary* merged;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const std::int64_t end = smaller<std::int64_t>((item + 1) * fan_in, count);
    team.each(width, [&](int c) {
      ColumnSummary total;
      for (std::int64_t i = item * fan_in; i < end; ++i) total.merge(summaries[i * width + c]);
      merged[item * width + c] = total;
    });
  }
};

}  // namespace hullscope::detail
