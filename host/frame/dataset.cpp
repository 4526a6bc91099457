#include "host/frame/dataset.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "host/cpu/simd.hpp"
#include "host/frame/limits.hpp"
#include "host/kernels/column_summary.hpp"
#include "host/kernels/coordinates.hpp"

namespace hullscope::detail {
namespace {

void check_shape(const MatrixView& view, const std::string& name, const BackendTraits& traits) {
  if (view.rows < 1) throw InvalidInput(fmt::format("{} has no rows", name));
  if (view.columns < 1) throw InvalidInput(fmt::format("{} has no columns", name));
  if (view.rows > most_rows) {
    throw InvalidInput(fmt::format("{} has {} rows; the limit is {}", name, view.rows, most_rows));
  }
  if (view.columns > most_columns) {
    throw InvalidInput(
        fmt::format("{} has {} columns; the limit is {}", name, view.columns, most_columns));
  }
  if (view.data == nullptr) throw InvalidInput(fmt::format("{} has a null data pointer", name));
  if (reinterpret_cast<std::uintptr_t>(view.data) % element_size(view.type) != 0) {
    throw InvalidInput(fmt::format("{} is not aligned to the size of its elements", name));
  }
  if (view.cuda_device != host_memory && view.cuda_device != traits.cuda_device) {
    throw InvalidInput(fmt::format("{} is on cuda:{}, but this job runs on {}", name,
                                   view.cuda_device, traits.device));
  }
}

std::vector<ColumnSummary> summarise_block(Backend& backend, const RowBlock& block) {
  const int width = block.width;
  const int run_length = std::max(128, divide_up(block.count, 4096));
  int count = divide_up(block.count, run_length);
  Buffer<ColumnSummary> summaries(backend, std::size_t{1} * count * width);
  backend.launch(SummariseColumns{block, run_length, summaries.data()},
                 {count, SummariseColumns::scratch_bytes, width});
  while (count > 1) {
    const int fewer = divide_up(count, MergeSummaries::fan_in);
    Buffer<ColumnSummary> merged(backend, std::size_t{1} * fewer * width);
    backend.launch(MergeSummaries{summaries.data(), count, width, merged.data()},
                   {fewer, 0, width});
    summaries = std::move(merged);
    count = fewer;
  }
  return summaries.download();
}

bool is_sound(const ColumnSummary& summary) {
  return std::isfinite(summary.sum) && std::max(summary.highest, -summary.lowest) <= largest_value;
}

}  // namespace

Dataset::Dataset(Backend& backend, MatrixView view, std::string name)
    : backend_(&backend), view_(view), name_(std::move(name)) {
  check_shape(view_, name_, backend.traits());
  const std::int64_t step = backend.traits().block_rows;
  for (std::int64_t first = 0; first < rows(); first += step) {
    blocks_.push_back(load_block(first, static_cast<int>(std::min(step, rows() - first))));
  }
  summarise();
}

Dataset Dataset::directions() const {
  Dataset unit;
  unit.backend_ = backend_;
  unit.view_ = view_;
  unit.name_ = name_;
  unit.blocks_ = blocks_;
  unit.columns_ = columns_;
  unit.digits_ = digits_;
  unit.normalise();
  return unit;
}

void Dataset::normalise() {
  factors_ = Buffer<double>(*backend_, rows());
  for (RowBlock& block : blocks_) {
    backend_->launch(InvertLengths{block, factors_.data() + block.first}, {block.count});
    block.factors = factors_.data() + block.first;
  }
  const std::vector<double> factors = factors_.download();
  if (const auto zero = std::ranges::find(factors, 0.0); zero != factors.end()) {
    throw InvalidInput(fmt::format(
        "row {} of {} (counting from 0) is zero, so it has no direction for the cosine metric",
        zero - factors.begin(), name_));
  }
  // The extremes are now the directions', but the rounding is still that of the stored values.
  const std::vector<Column> stored = std::exchange(columns_, {});
  const int digits = digits_;
  extent_ = 0;
  summarise();
  digits_ = digits;
  for (int c = 0; c < width(); ++c) {
    columns_[c].roundoff = std::max(stored[c].roundoff, 4 * float64_roundoff);
  }
}

Dataset Dataset::alike(MatrixView view, std::string name) const {
  Dataset other(*backend_, view, std::move(name));
  if (factors_.size() > 0) other.normalise();
  return other;
}

RowBlock Dataset::load_block(std::int64_t first, int count) {
  const MatrixView part = view_.slice(first, count);
  const bool readable = part.cuda_device == backend_->traits().cuda_device;
  if (readable && part.column_stride == 1) {
    return {part.data, part.type, count, width(), part.row_stride, first};
  }
  const std::size_t row_bytes = element_size(part.type) * width();
  std::byte* copy = copies_.emplace_back(*backend_, row_bytes * count).data();
  const auto gather = [&](const MatrixView& from, void* to) {
    return GatherRows{from.data,
                      static_cast<int>(element_size(from.type)),
                      width(),
                      from.row_stride,
                      from.column_stride,
                      nullptr,
                      to};
  };
  if (readable) {
    backend_->launch(gather(part, copy), {count});
    return {copy, part.type, count, width(), width(), first};
  }

  const int piece =
      static_cast<int>(std::max<std::size_t>(1, (std::size_t{64} << 20U) / row_bytes));
  std::vector<std::byte> packed;
  for (int row = 0; row < count; row += piece) {
    MatrixView from = part.slice(row, std::min(piece, count - row));
    if (from.column_stride != 1 || from.row_stride != width()) {
      packed.resize(row_bytes * from.rows);
      const GatherRows kernel = gather(from, packed.data());
      run_items(SimdPath::baseline, &kernel, 0, from.rows, nullptr);
      from.data = packed.data();
    }
    backend_->copy(copy + row_bytes * row, from.data, row_bytes * from.rows);
    backend_->watch().poll();
  }
  return {copy, part.type, count, width(), width(), first};
}

void Dataset::summarise() {
  std::vector<ColumnSummary> totals(width());
  for (const RowBlock& block : blocks_) {
    const std::vector<ColumnSummary> part = summarise_block(*backend_, block);
    for (int c = 0; c < width(); ++c) totals[c].merge(part[c]);
  }
  int most_digits = 0;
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
    // Values on one coarse grid, such as multiples of 1 / 256, are short without being rounded.
    if (column.roundoff > 0 &&
        column.magnitude > std::ldexp(total.quantum, std::min(digits, 12) + 1)) {
      most_digits = std::max(most_digits, digits);
    }
  }
  if (most_digits == 11 || most_digits == 8) half_roundoff_ = std::ldexp(1.0, -most_digits);
}

// By bisection, so that the rows may lie anywhere.
Dataset::Entry Dataset::find(const std::function<bool(const ColumnSummary&, int)>& test) const {
  std::vector<ColumnSummary> summaries;
  int column = 0;
  const auto holds_one = [&](const RowBlock& part) {
    summaries = summarise_block(*backend_, part);
    for (column = 0; column < width(); ++column) {
      if (test(summaries[column], column)) return true;
    }
    return false;
  };
  RowBlock part = *std::ranges::find_if(blocks_, holds_one);
  while (part.count > 1) {
    const RowBlock front = slice(part, 0, part.count / 2);
    part = holds_one(front) ? front : slice(part, front.count, part.count - front.count);
  }
  holds_one(part);
  return {part.first, column, summaries[column].sum};
}

void Dataset::report_non_finite() const {
  const Entry bad = find([](const ColumnSummary& values, int) { return !is_sound(values); });
  std::string what = fmt::format("a value beyond {}", largest_value);
  if (!std::isfinite(bad.value)) what = std::isnan(bad.value) ? "NaN" : "infinity";
  throw InvalidInput(fmt::format("{} has {} at row {}, column {} (counting from 0)", name_, what,
                                 bad.row, bad.column));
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

RowBlock Dataset::sample(int count) const {
  const RowBlock& block = blocks_.front();
  const int step = divide_up(block.count, count);
  return slice(block, 0, block.count / step, step);
}

void Dataset::in_slices(std::size_t row_bytes,
                        const std::function<void(const RowBlock&)>& use) const {
  const int size = backend_->batch_size(rows(), row_bytes);
  for (const RowBlock& block : blocks_) {
    for (int first = 0; first < block.count; first += size) {
      use(slice(block, first, std::min(size, block.count - first)));
    }
  }
}

double Dataset::scan_scale() const {
  // Equal rows have no extent, and their size is then the only hint of the units.
  const double size =
      extent_ > 0 ? extent_ : std::ranges::max(columns_, {}, &Column::magnitude).magnitude;
  return size == 0 ? 1 : std::ldexp(1.0, std::min(9 - std::ilogb(size), 1000));
}

RowBlock slice(const RowBlock& block, int first, int count, int step) {
  const auto offset = first * block.stride * static_cast<std::int64_t>(element_size(block.type));
  return {static_cast<const std::byte*>(block.data) + offset,
          block.type,
          count,
          block.width,
          block.stride * step,
          block.first + first,
          block.factors != nullptr ? block.factors + first * block.factor_stride : nullptr,
          block.factor_stride * step};
}

MatrixView evenly_spaced(const MatrixView& view, std::int64_t count) {
  const std::int64_t step = divide_up(view.rows, count);
  MatrixView sample = view;
  sample.rows = divide_up(view.rows, step);
  sample.row_stride *= step;
  return sample;
}

Buffer<float> gather_rows(Backend& backend, const float* values, int width, const int* picks,
                          int count) {
  Buffer<float> out(backend, std::size_t{1} * count * width);
  backend.launch(GatherRows{values, sizeof(float), width, width, 1, picks, out.data()}, {count});
  return out;
}

}  // namespace hullscope::detail
