#pragma once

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

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    // Several rows per visit to a summary keep it in registers, and the columns vectorise.
    constexpr int group = 8;
    ColumnSummary* out = summaries + item * rows.width;
    const int end = static_cast<int>(smaller<std::int64_t>((item + 1) * run_length, rows.count));
    const std::int64_t stride = rows.stride;
    team.each(rows.width, [&](int c) { out[c] = {}; });
    rows.visit([&](const auto* values) {
      auto row = static_cast<int>(item * run_length);
      for (; row + group <= end; row += group) {
        const auto* first = values + row * stride;
        double factors[group];
        for (int i = 0; i < group; ++i) factors[i] = rows.factor(row + i);
        team.each(rows.width, [=](int c) {
          ColumnSummary summary = out[c];
          for (int i = 0; i < group; ++i) {
            summary.merge(
                ColumnSummary::of(static_cast<double>(first[i * stride + c]) * factors[i]));
          }
          out[c] = summary;
        });
      }
      for (; row < end; ++row) {
        team.each(rows.width, [&, factor = rows.factor(row)](int c) {
          out[c].merge(ColumnSummary::of(static_cast<double>(values[row * stride + c]) * factor));
        });
      }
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
