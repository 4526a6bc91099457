// What a `Dataset` learns of its values, and how it names one that it refuses.

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/base/limits.hpp"
#include "host/data/dataset.hpp"
#include "host/kernels/column_summary.hpp"

namespace hullscope::detail {
namespace {

int run_length_for(std::int64_t rows) {
  return static_cast<int>(std::max<std::int64_t>(128, divide_up<std::int64_t>(rows, 4096)));
}

/// Merges rows of summaries into `totals`, one after another.
void merge_into(std::vector<ColumnSummary>& totals, const std::vector<ColumnSummary>& parts) {
  for (std::size_t first = 0; first < parts.size(); first += totals.size()) {
    for (std::size_t c = 0; c < totals.size(); ++c) totals[c].merge(parts[first + c]);
  }
}

void add_block(Backend& backend, const RowBlock& block, int run_length,
               std::vector<ColumnSummary>& totals) {
  const int width = block.width;
  const int runs = divide_up(block.count, run_length);
  const int groups = divide_up(runs, MergeSummaries::fan_in);
  const Buffer<ColumnSummary> summaries(backend, std::size_t{1} * runs * width);
  const Buffer<ColumnSummary> merged(backend, std::size_t{1} * groups * width);
  backend.launch(SummariseColumns{block, run_length, summaries.data()},
                 {runs, SummariseColumns::scratch_bytes, width});
  backend.launch(MergeSummaries{summaries.data(), runs, width, merged.data()}, {groups, 0, width});
  merge_into(totals, merged.download());
}

bool is_sound(const ColumnSummary& summary) {
  return std::isfinite(summary.sum) && std::max(summary.highest, -summary.lowest) <= largest_value;
}

}  // namespace

void Dataset::summarise() {
  const int run_length = run_length_for(own().count);
  const std::size_t row_bytes = 2 * sizeof(ColumnSummary) * width() / run_length + 1;
  // Other sets are made in the middle of a stage.
  const bool reports = backend_->monitor().is_preparing();
  std::vector<ColumnSummary> own_totals(width());
  in_blocks(own(), slice_rows(row_bytes, run_length * MergeSummaries::fan_in), [&](HeldRows rows) {
    add_block(*backend_, rows.block, run_length, own_totals);
    if (reports) backend_->monitor().report(share_done(rows.block));
  });
  std::vector<ColumnSummary> totals(width());
  merge_into(totals, ranks().concatenate(std::move(own_totals)));
  for (const ColumnSummary& total : totals) {
    if (!is_sound(total)) report_non_finite();
    Column& column = columns_.emplace_back();
    column.mean = std::clamp(total.sum / static_cast<double>(rows()), total.lowest, total.highest);
    column.deviation = std::max(total.highest - column.mean, column.mean - total.lowest);
    extent_ = std::hypot(extent_, column.deviation);
    column.lowest = total.lowest;
    column.highest = total.highest;
    column.magnitude = std::max(total.highest, -total.lowest);
    const int digits = 53 - std::min(std::countr_zero(total.fraction_bits), 52);
    column.roundoff = digits <= 24 ? float32_roundoff : float64_roundoff;
    if (total.quantum >= 1 && column.magnitude * column.roundoff < 1) column.roundoff = 0;
    if (column.roundoff > 0) digits_ = std::max(digits_, digits);
    column.digits = digits;
    column.floats = column.roundoff > 0 && column.magnitude > std::ldexp(total.quantum, digits + 1);
    const bool wide = type() == ElementType::float64 && !(digits == 24 && column.floats);
    column.stored_roundoff = wide ? std::min(column.roundoff, float64_roundoff) : column.roundoff;
  }
}

// By bisection, so that the rows may lie anywhere.
Dataset::Entry Dataset::find(const std::function<bool(const ColumnSummary&, int)>& test) const {
  std::vector<ColumnSummary> summaries;
  int column = 0;
  const auto holds_one = [&](const RowBlock& part) {
    summaries.assign(width(), {});
    add_block(*backend_, part, run_length_for(part.count), summaries);
    for (column = 0; column < width(); ++column) {
      if (test(summaries[column], column)) return true;
    }
    return false;
  };
  std::vector<Entry> found;
  in_slices(width(), [&](RowBlock part) {
    if (!found.empty() || !holds_one(part)) return;
    while (part.count > 1) {
      const RowBlock front = slice(part, 0, part.count / 2);
      part = holds_one(front) ? front : slice(part, front.count, part.count - front.count);
    }
    holds_one(part);
    found.push_back({part.first, column, summaries[column].sum});
  });
  return ranks().concatenate(std::move(found)).at(0);
}

void Dataset::report_non_finite() const {
  const Entry bad = find([](const ColumnSummary& values, int) { return !is_sound(values); });
  std::string what = fmt::format("a value beyond {}", largest_value);
  if (!std::isfinite(bad.value)) what = std::isnan(bad.value) ? "NaN" : "infinity";
  throw InvalidInput(fmt::format("{} has {} at row {}, column {} (counting from 0){}", name_, what,
                                 bad.row, bad.column, place_of(bad.row)));
}

void Dataset::require_within_reach_of(const Dataset& train) const {
  const double whole = 1024 / train.scan_scale();
  for (int c = 0; c < width(); ++c) {
    const Column& known = train.columns()[c];
    // A column that varies by less than the least noise is flat, like a constant one.
    const double unit = known.deviation > 0 ? std::max(known.deviation, 1e-60 * whole) : whole;
    const auto too_far = [&](double lowest, double highest) {
      return std::max(highest - known.mean, known.mean - lowest) > farthest_query * unit;
    };
    if (!too_far(columns_[c].lowest, columns_[c].highest)) continue;
    const Entry far = find([&](const ColumnSummary& values, int column) {
      return column == c && too_far(values.lowest, values.highest);
    });
    throw InvalidInput(
        fmt::format("{} has {:g} at row {}, column {} (counting from 0), which is over {:g} times "
                    "as far out as "
                    "{} reaches; float64 cannot hold the squares of such distances",
                    name_, far.value, far.row, c, farthest_query, train.name()));
  }
}

double Dataset::scan_scale() const {
  // Equal rows have no extent, and their size is then the only hint of the units.
  const double size =
      extent_ > 0 ? extent_ : std::ranges::max(columns_, {}, &Column::magnitude).magnitude;
  return size == 0 ? 1 : std::ldexp(1.0, std::min(9 - std::ilogb(size), 1000));
}

}  // namespace hullscope::detail
