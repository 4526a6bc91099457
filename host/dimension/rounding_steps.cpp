// Rounding to a step s adds an error of variance s^2 / 12 to a value, and so s^2 / 6 to the squared
// difference of two. A value's step is that of its floating-point format, or of its column's grid:
// whole numbers, decimals, or quantisation levels. A grid that matters is seen in the differences
// between nearest neighbours, many of which are exactly one step.

#include "host/dimension/rounding_steps.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "host/data/distinct_numbers.hpp"
#include "host/frame/affine_map.hpp"

namespace hullscope::detail {
namespace {

/// What a sample shows of one column.
struct ColumnGrid {
  double lowest = infinity;
  double highest = -infinity;
  /// The least difference between neighbours, and how many pairs have it.
  double step = infinity;
  int pairs = 0;

  void add(double value, double neighbour) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
    const double difference = std::abs(value - neighbour);
    if (difference == 0 || difference > 1.001 * step) return;
    pairs = difference < 0.999 * step ? 1 : pairs + 1;
    step = std::min(step, difference);
  }

  /// The grid's step at a value, or 0 where the value is exact. Flags and ratings, which have few
  /// levels, are discrete by nature. So are the lowest two levels of counts and pixels.
  [[nodiscard]] double step_at(double value) const {
    const bool rounded = pairs >= 3 && highest - lowest > 5.5 * step && value - lowest > 1.5 * step;
    return rounded ? step : 0;
  }
};

/// The binary digits of the format that the values were rounded to; 0 if they show none.
int format_digits(const Dataset& data) {
  if (data.digits() >= 4) return data.digits();
  if (data.type() == ElementType::bfloat16) return 8;
  return data.type() == ElementType::float16 ? 11 : 0;
}

}  // namespace

std::vector<double> squared_rounding(const Dataset& data, std::span<const std::int64_t> rows,
                                     std::span<const std::int64_t> nearest) {
  const std::size_t width = data.width();
  std::vector<double> values;
  std::vector<double> factors;
  std::vector<std::int64_t> both(rows.begin(), rows.end());
  both.insert(both.end(), nearest.begin(), nearest.end());
  const DistinctNumbers numbered(both);
  const std::size_t size = data.backend().batch_size(std::ssize(numbered.distinct), 24 * width);
  for (std::size_t first = 0; first < numbered.distinct.size(); first += size) {
    HeldRows held =
        data.take(std::span(numbered.distinct)
                      .subspan(first, std::min(size, numbered.distinct.size() - first)));
    // The steps are those of the stored values, whatever the metric.
    if (held.block.factors != nullptr)
      std::ranges::copy(held.factors.download(), std::back_inserter(factors));
    held.block.factors = nullptr;
    const std::vector<double> part = download_rows(data.backend(), held.block);
    values.insert(values.end(), part.begin(), part.end());
  }
  const auto row = [&](std::size_t i) { return &values[numbered.places[i] * width]; };
  std::vector<ColumnGrid> grids(width);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t c = 0; c < width; ++c) grids[c].add(row(i)[c], row(rows.size() + i)[c]);
  }

  const int digits = format_digits(data);
  const double last_place = digits > 0 ? std::ldexp(2.0, -digits) : 0;
  std::vector<double> squares(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double unit = data.scan_scale() * (factors.empty() ? 1 : factors[numbered.places[i]]);
    for (std::size_t c = 0; c < width; ++c) {
      const double value = row(i)[c];
      if (grids[c].lowest == grids[c].highest) continue;
      // A value at the end of its column that the neighbour shares is a fill value or a limit, and
      // exact.
      const Column& column = data.columns()[c];
      if (value == row(rows.size() + i)[c] && (value == column.lowest || value == column.highest))
        continue;
      // The exponent's bits alone give the power of two at or below the value.
      const auto power = bits_as<double>(bits_as<std::uint64_t>(value) & 0x7ff0000000000000U);
      const bool exact = column.roundoff == 0 && data.digits() >= 4;
      const double step = std::max(exact ? 0 : last_place * power, grids[c].step_at(value));
      squares[i] += square(step * unit) / 6;
    }
  }
  return squares;
}

}  // namespace hullscope::detail
