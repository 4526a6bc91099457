#include "host/readers/text/patterns.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "host/readers/text/dialect.hpp"

namespace hullscope::readers {
namespace {

/// An index stands beside the data. More columns than this that look like one are the data.
constexpr std::int64_t most_indices = 4;

double at(MatrixView values, std::int64_t row, std::int64_t column) {
  const std::int64_t i = row * values.row_stride + column * values.column_stride;
  return values.type == ElementType::float32 ? static_cast<const float*>(values.data)[i]
                                             : static_cast<const double*>(values.data)[i];
}

/// A column of whole numbers.
struct Whole {
  std::int64_t column = 0;
  double low = 0;
  double high = 0;
  std::int64_t ups = 0;
  std::int64_t downs = 0;

  [[nodiscard]] double range() const { return high - low + 1; }
};

std::vector<Whole> find_wholes(MatrixView values) {
  const auto* first = static_cast<const double*>(values.data);
  std::vector<Whole> wholes(values.columns);
  for (std::int64_t c = 0; c < values.columns; ++c) wholes[c] = {c, first[c], first[c]};
  for (std::int64_t row = 0; row < values.rows && !wholes.empty(); ++row) {
    const double* cells = first + row * values.columns;
    const double* above = row == 0 ? cells : cells - values.columns;
    std::erase_if(wholes, [cells](const Whole& whole) {
      const double value = cells[whole.column];
      // Beyond 2^53 every double is whole.
      return !(std::abs(value) < 0x1p53) ||
             static_cast<double>(static_cast<std::int64_t>(value)) != value;
    });
    for (Whole& whole : wholes) {
      const double value = cells[whole.column];
      whole.low = std::min(whole.low, value);
      whole.high = std::max(whole.high, value);
      whole.ups += value > above[whole.column];
      whole.downs += value < above[whole.column];
    }
  }
  return wholes;
}

/// Whether each value is within `slack` of the first plus `step` for each row.
bool steps_by(MatrixView values, std::int64_t column, double step, double slack) {
  for (std::int64_t row = 1; row < values.rows; ++row) {
    const double gone = at(values, row, column) - at(values, 0, column);
    if (!(std::abs(gone - step * static_cast<double>(row)) <= slack)) return false;
  }
  return true;
}

bool has_constant_step(MatrixView values, std::int64_t column) {
  const double step = (at(values, values.rows - 1, column) - at(values, 0, column)) /
                      static_cast<double>(values.rows - 1);
  // The slack allows for times that were rounded.
  return step != 0 && steps_by(values, column, step, std::abs(step) / 20);
}

bool is_distinct(MatrixView values, std::int64_t column) {
  std::unordered_set<double> seen;
  for (std::int64_t row = 0; row < values.rows; ++row) {
    if (!seen.insert(at(values, row, column)).second) return false;
  }
  return true;
}

/// Whether it nearly always moves one way, or never repeats where measurements would.
/// `usual_range` is that of the table's whole numbers, or 0 among fractions.
bool is_like_index(MatrixView values, const Whole& whole, double usual_range) {
  if (values.rows < 2 * convincing_rows) return false;
  if (8 * std::max(whole.ups, whole.downs) >= 7 * (values.rows - 1)) return true;
  // n draws from r values all differ with a probability below exp(-n (n - 1) / 2r).
  const auto n = static_cast<double>(values.rows);
  const bool no_chance = n * (n - 1) > 24 * whole.range() || n == whole.range();
  const bool wide = values.rows >= 4 * convincing_rows && whole.range() > 16 * usual_range;
  return (no_chance || wide) && is_distinct(values, whole.column);
}

/// Whether half of the other columns that vary do so only where `axis` starts again, as in a grid.
bool is_grid_axis(MatrixView values, const Whole& axis) {
  std::int64_t slow = 0;
  std::int64_t fast = 0;
  for (std::int64_t c = 0; c < values.columns; ++c) {
    bool varies = false;
    bool within_run = false;
    for (std::int64_t row = 1; row < values.rows && c != axis.column && !within_run; ++row) {
      if (at(values, row, c) == at(values, row - 1, c)) continue;
      varies = true;
      const double step = at(values, row, axis.column) - at(values, row - 1, axis.column);
      within_run = axis.ups > axis.downs ? step > 0 : step < 0;
    }
    (within_run ? fast : slow) += varies;
  }
  return slow > 0 && slow >= fast;
}

/// Marks the few columns that look like an index or a clock, whatever was done to the rows.
void mark_indices(MatrixView values, std::vector<Whole> varying, std::int64_t fractional,
                  std::vector<Pattern>& patterns) {
  std::ranges::sort(varying, {}, &Whole::range);
  const double usual_range =
      std::ssize(varying) <= fractional ? 0 : varying[(varying.size() - 1) / 2].range();
  std::vector<bool> regular(values.columns);
  for (std::int64_t c = 0; c < values.columns; ++c) regular[c] = has_constant_step(values, c);
  std::erase_if(varying, [&](const Whole& w) { return !is_like_index(values, w, usual_range); });
  const bool clock = regular[0];
  for (const Whole& whole : varying) regular[whole.column] = true;
  const auto count = std::count(regular.begin(), regular.end(), true);
  const auto counting = std::ranges::count(patterns, Pattern::row_numbers);
  if (count > most_indices || 2 * (count - counting) > values.columns - counting) return;
  for (const Whole& whole : varying) {
    if (patterns[whole.column] == Pattern::measurements && !is_grid_axis(values, whole)) {
      patterns[whole.column] = Pattern::perhaps_row_numbers;
    }
  }
  if (clock && patterns[0] == Pattern::measurements) patterns[0] = Pattern::perhaps_times;
}

}  // namespace

bool counts_rows(MatrixView values, std::int64_t column) {
  return element_size(values.type) > 2 && values.rows >= convincing_rows && values.columns > 1 &&
         steps_by(values, column, 1, 0);
}

std::vector<Pattern> find_patterns(MatrixView values) {
  std::vector<Pattern> patterns(values.columns, Pattern::measurements);
  if (values.columns == 1) return patterns;
  std::vector<Whole> wholes = find_wholes(values);
  const std::int64_t fractional = values.columns - std::ssize(wholes);
  std::erase_if(wholes, [](const Whole& whole) { return whole.low == whole.high; });
  const auto varying = std::ssize(wholes);
  const auto counts = [values](const Whole& whole) { return steps_by(values, whole.column, 1, 0); };
  const auto counting = std::ranges::count_if(wholes, counts);
  const bool convincing = values.rows >= convincing_rows;
  for (std::int64_t i = 0; i < varying; ++i) {
    const std::int64_t c = wholes[i].column;
    const bool at_edge = c == i || c == values.columns - varying + i;
    const bool conspicuous = (c == 0 && values.rows > 2) || (varying == 1 && fractional > 1);
    if (counts_rows(values, c)) {
      patterns[c] = Pattern::row_numbers;
    } else if (counts(wholes[i]) && conspicuous && (wholes[i].low == 0 || wholes[i].low == 1)) {
      patterns[c] = Pattern::perhaps_row_numbers;
    } else if (at_edge && convincing && varying - counting <= fractional) {
      patterns[c] = Pattern::perhaps_labels;
    }
  }
  if (convincing) mark_indices(values, std::move(wholes), fractional, patterns);
  return patterns;
}

}  // namespace hullscope::readers
