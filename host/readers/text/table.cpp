#include "host/readers/text/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "host/readers/selection.hpp"
#include "host/readers/text/body.hpp"
#include "host/readers/text/columns.hpp"
#include "host/readers/text/patterns.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

/// Whether the values were float32, written with the fewest digits that identify them, as pandas
/// does. Narrowing then restores their bits, and tells the estimators how they were rounded.
bool were_float32(MatrixView view) {
  const auto* values = static_cast<const double*>(view.data);
  // A float32 with 8 or 9 digits; 7 or fewer could be any number.
  std::int64_t long_ones = 0;
  const std::int64_t step = std::max<std::int64_t>(view.rows / 64, 1);
  for (std::int64_t row = 0; row < view.rows; row += step) {
    for (const double value : std::span(values + row * view.columns, view.columns)) {
      if (std::abs(value) > std::numeric_limits<float>::max()) return false;
      std::array<char, 32> digits{};
      char* end = std::to_chars(digits.data(), digits.data() + digits.size(),
                                static_cast<float>(std::abs(value)), std::chars_format::scientific)
                      .ptr;
      double again = 0;
      std::from_chars(digits.data(), end, again);
      if (again != std::abs(value)) return false;
      long_ones += end - digits.data() >= std::ssize(std::string_view("1.2345678e+00"));
    }
  }
  return long_ones >= 16;
}

void store_as_float32(MatrixFile& file) {
  const MatrixView view = file.view;
  const std::span values(static_cast<const double*>(view.data), view.rows * view.columns);
  const std::shared_ptr<void> storage = allocate_values(values.size() * sizeof(float));
  auto* narrowed = static_cast<float*>(storage.get());
  int lost = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    narrowed[i] = static_cast<float>(values[i]);
    lost |= static_cast<int>(!(std::abs(narrowed[i] - values[i]) <= 0x1p-24 * std::abs(values[i])));
  }
  // Beyond float32's range, in a row that was not sampled.
  if (lost != 0) return;
  file.view = MatrixView(narrowed, view.rows, view.columns);
  file.storage = storage;
}

/// A list for --columns of the measurements, and of the column at `also`.
std::string suggest(const Positions& positions, const std::vector<Pattern>& patterns,
                    std::int64_t also) {
  std::vector<std::pair<std::int64_t, std::int64_t>> runs;
  for (std::int64_t i = 0; i < std::ssize(patterns); ++i) {
    if (patterns[i] != Pattern::measurements && i != also) continue;
    if (runs.empty() || runs.back().second != positions[i]) runs.emplace_back(positions[i], 0);
    runs.back().second = positions[i] + 1;
  }
  std::string list;
  for (const auto& [first, end] : runs) {
    list += fmt::format("{}{}:{}", list.empty() ? "" : ",", first, end);
  }
  return list;
}

/// What a column with a doubtful `pattern` holds, and what it may be.
std::pair<std::string_view, std::string_view> explain_pattern(Pattern pattern) {
  if (pattern == Pattern::perhaps_times) return {"evenly spaced numbers", "times or an index"};
  if (pattern == Pattern::perhaps_target) return {"fractions", "a target or a coordinate"};
  return {"whole numbers",
          pattern == Pattern::perhaps_labels ? "an index or labels" : "row numbers"};
}

bool numbers_rows(Pattern pattern) {
  return pattern == Pattern::row_numbers || pattern == Pattern::perhaps_row_numbers;
}

/// Leaves out row numbers, and refuses what may be an index or labels.
void apply_patterns(MatrixFile& file, const std::vector<Pattern>& patterns,
                    const Positions& positions, const Layout& layout) {
  Positions kept;
  for (std::int64_t i = 0; i < std::ssize(patterns); ++i) {
    if (patterns[i] == Pattern::measurements) {
      kept.push_back(i);
      continue;
    }
    const std::string column = describe_column(positions[i], layout.names);
    if (patterns[i] == Pattern::row_numbers) {
      file.left_out.push_back({column, "row numbers"});
      continue;
    }
    const auto [holds, may_be] = explain_pattern(patterns[i]);
    throw InvalidInput(fmt::format(
        "has {} in {}, which may be {}; say which columns to measure, as in --columns "
        "{} without it or --columns {} with it",
        holds, column, may_be, suggest(positions, patterns, -1), suggest(positions, patterns, i)));
  }
  if (kept.empty()) throw InvalidInput("has only row numbers; --columns selects them regardless");
  keep_columns(file, kept);
}

}  // namespace

Table read_table(std::string_view text, const ReadOptions& options) {
  const Layout layout = find_layout(text, options);
  const std::vector<std::string_view> reasons = reasons_by_layout(layout, options);
  const auto width = std::ssize(reasons);
  const bool automatic = options.columns.empty();
  MatrixFile file{.format = "text", .left_out = layout.left_out};
  Positions positions;
  if (automatic) {
    for (std::int64_t c = 0; c < width; ++c) {
      if (reasons[c].empty()) {
        positions.push_back(c);
      } else if (reasons[c] == index_reason && layout.kinds[c] == ColumnKind::fractional) {
        throw InvalidInput(fmt::format(
            "has fractions under an empty header cell in column {}, which may be an index; "
            "say which columns to measure, as in --columns {}: without it",
            c, c + 1));
      } else if (c < layout.filled || (!layout.names.empty() && !layout.names[c].empty())) {
        file.left_out.push_back({describe_column(c, layout.names), std::string(reasons[c])});
      }
    }
    if (positions.empty()) {
      throw InvalidInput("has only text, labels or an index; --columns selects numbers regardless");
    }
  } else {
    // A trailing separator makes no column.
    std::vector<std::string> names = layout.names;
    if (!names.empty()) names.resize(layout.filled);
    positions = select_columns(options.columns, layout.filled, names);
    list_unselected(file, positions, layout.filled, layout.names);
  }

  Rows rows = read_body(layout, positions, automatic, file.left_out);
  file.view = rows.view;
  file.storage = std::move(rows.storage);
  if (file.view.rows == 0) throw InvalidInput("has a header or a title, but no rows");
  if (!layout.names.empty()) {
    for (const std::int64_t c : positions) file.column_names.push_back(layout.names[c]);
  }
  return {std::move(file), layout, std::move(positions)};
}

MatrixFile choose_measurements(Table table, const ReadOptions& options) {
  MatrixFile file = std::move(table.file);
  const Layout& layout = table.layout;
  const Positions& positions = table.positions;
  std::vector<Pattern> patterns = find_patterns(file.view);
  if (were_float32(file.view)) store_as_float32(file);
  if (options.columns.empty()) {
    if (options.targets && file.view.columns == 1) return file;
    for (std::size_t i = 0; i < file.column_names.size() && !options.targets; ++i) {
      const std::string& name = file.column_names[i];
      if (is_y(name) && is_label_name(name, layout.names)) patterns[i] = Pattern::perhaps_target;
    }
    for (std::size_t i = 0; i < file.column_names.size(); ++i) {
      if (numbers_rows(patterns[i]) && is_measurement_name(file.column_names[i]))
        patterns[i] = Pattern::measurements;
    }
    apply_patterns(file, patterns, positions, layout);
    return file;
  }
  const std::vector<std::string_view> reasons = reasons_by_layout(layout, options);
  for (std::int64_t i = 0; i < file.view.columns; ++i) {
    const bool counter = numbers_rows(patterns[i]) &&
                         (file.column_names.empty() || !is_measurement_name(file.column_names[i]));
    const std::string_view reason = counter ? "row numbers" : reasons[positions[i]];
    if (reason.empty()) continue;
    file.note += fmt::format("{}{} is measured as selected, but looks like {}",
                             file.note.empty() ? "" : "; ",
                             describe_column(positions[i], layout.names), reason);
  }
  return file;
}

}  // namespace hullscope::readers
