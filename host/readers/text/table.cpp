#include "host/readers/text/table.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/readers/column_names.hpp"
#include "host/readers/formats.hpp"

namespace hullscope::readers {
namespace {

/// Why its name or its first cells rule a column out; empty if they do not.
std::string reason_to_leave(const Layout& layout, std::int64_t c, const ReadOptions& options) {
  const CellKind kind = layout.columns[c].kind;
  if (kind == CellKind::empty) return "empty";
  if (kind == CellKind::vector) return "";
  const std::string reason = reason_by_name(layout.names, c, kind != CellKind::real, options);
  return reason.empty() && kind == CellKind::text ? "text" : reason;
}

/// Sets `table.positions`, and lists the other columns as left out.
void choose_columns(Table& table, const ReadOptions& options) {
  auto& [file, layout, positions] = table;
  const auto width = std::ssize(layout.columns);
  if (!options.columns.empty()) {
    positions = select_columns(options.columns, width, layout.names);
    return list_unselected(file, positions, width, layout.names);
  }
  const auto vector = std::ranges::find(layout.columns, CellKind::vector, &Cell::kind);
  std::string listed;
  for (std::int64_t c = 0; c < width; ++c) {
    std::string reason = reason_to_leave(layout, c, options);
    const std::string column = describe_column(c, layout.names);
    if (layout.columns[c].kind == CellKind::vector) {
      listed += (listed.empty() ? "" : ", ") + column;
    } else if (vector != layout.columns.end() && reason.empty()) {
      reason = "beside the vectors";
    }
    reason.empty() ? positions.push_back(c) : file.left_out.push_back({column, reason});
  }
  if (positions.empty()) refuse("has no rows of numbers, only text, labels or an index");
  const auto beside = std::ranges::count(file.left_out, "beside the vectors", &LeftOut::reason);
  if (listed.empty() || (positions.size() == 1 && beside <= std::lround(vector->value))) return;
  refuse("has vectors in {} among other numbers; pick with --columns", listed);
}

/// Narrows values that were float32, written with the fewest digits that identify them, as pandas
/// does. That restores their bits, and tells the estimators how they were rounded.
void restore_float32(MatrixFile& file) {
  const MatrixView x = file.view;
  const std::span values(static_cast<const double*>(x.data), x.rows * x.columns);
  int long_ones = 0;  // Those with 8 or 9 digits; 7 or fewer could be any number.
  for (std::int64_t row = 0; row < x.rows; row += std::max<std::int64_t>(x.rows / 64, 1)) {
    for (const double value : values.subspan(row * x.columns, x.columns)) {
      if (classify(fmt::to_string(static_cast<float>(value)), '.').value != value) return;
      long_ones += long_ones < 16 && classify(fmt::format("{:.6e}", value), '.').value != value;
    }
  }
  if (long_ones < 16) return;
  const std::shared_ptr<void> storage = allocate_values(values.size() * sizeof(float));
  auto* narrowed = static_cast<float*>(storage.get());
  int lost = 0;  // A row that was not sampled may be beyond float32's range.
  for (std::size_t i = 0; i < values.size(); ++i) {
    narrowed[i] = static_cast<float>(values[i]);
    lost |= static_cast<int>(!(std::abs(narrowed[i] - values[i]) <= 0x1p-24 * std::abs(values[i])));
  }
  if (lost != 0) return;
  file.view = MatrixView(narrowed, x.rows, x.columns);
  file.storage = storage;
}

/// Copies a cell to `to`, if it holds what its column does. Otherwise it says what the cell holds.
std::string read_cell(std::string_view text, Cell column, char decimal, double* to) {
  if (std::vector<double> list; column.kind == CellKind::vector) {
    if (parse_vector(text, list) != column.kind || std::ssize(list) != std::lround(column.value))
      return fmt::format("{}, which is no vector of {} numbers,", quote(text), column.value);
    std::ranges::copy(list, to);
    const bool finite = std::ranges::all_of(list, [](double x) { return std::isfinite(x); });
    return finite ? "" : "NaN or infinity";
  }
  const auto [kind, value] = classify(text, decimal);
  if (to == nullptr) return kind > CellKind::text ? "a number below missing values" : "";
  *to = value;
  if (is_number(kind)) return std::isfinite(value) ? "" : "infinity";
  if (kind > CellKind::missing) return quote(text) + ", which is not a plain number,";
  return text.empty() ? "a missing value" : "a missing value, " + quote(text) + ',';
}

/// Reads a line, and returns what is wrong with it. Column c goes to `row[slots[c]]`, unless that
/// slot is negative. With `all`, a column that seemed empty must stay so.
std::string read_row(Records& records, const Layout& layout, std::span<const int> slots, bool all,
                     double* row) {
  const std::int64_t line = records.line_number();
  std::string problem;
  std::size_t c = 0, cells = 0;
  for (; records.more(); ++c) {
    const std::size_t taken = records.take_numbers(slots.subspan(std::min(c, slots.size())), row);
    if (taken > 0) cells = c += taken;
    if (!records.more()) break;
    const std::string_view text = records.take_cell();
    if (c < layout.filled || !text.empty()) cells = c + 1;
    if (c >= slots.size() || !problem.empty()) continue;
    const Cell column = layout.columns[c];
    const int slot = column.kind == CellKind::vector ? -2 - slots[c] : slots[c];
    if (slot < 0 && !(all && column.kind == CellKind::empty)) continue;
    problem = read_cell(text, column, records.dialect.decimal, slot < 0 ? nullptr : row + slot);
    if (problem.empty()) continue;
    problem = fmt::format("has {} in line {}, {}; correct it, or choose columns with --columns",
                          problem, line, describe_column(c, layout.names));
  }
  if (cells >= layout.filled && cells <= slots.size()) return problem;
  return fmt::format("has rows of {} cells, but line {} has {}", layout.filled, line, cells);
}

/// Whether the last row has a summary's name, and about the sum or the mean of the last column.
bool is_summary(std::string_view name, MatrixView x) {
  if (!is_among(name, "|total|totals|total:|grand total|sum|mean|average|")) return false;
  const double last = value_at(x, x.rows - 1, x.columns - 1), n = static_cast<double>(x.rows - 1);
  double sum = -last;
  for (std::int64_t row = 0; row < x.rows; ++row) sum += value_at(x, row, x.columns - 1);
  return std::min(std::abs(last - sum), std::abs(last - sum / n)) <= std::abs(last) / 20;
}

/// What a column holds in evenly spaced rows. All but the first are whole numbers.
enum class Holds { fractions, one_value, few_values, many_values, no_repeats };

Holds find_holds(MatrixView x, std::int64_t column) {
  const std::int64_t rows = std::min<std::int64_t>(x.rows, 251);
  std::set<double> seen;
  for (std::int64_t i = 0; i < rows; ++i) {
    const double value = value_at(x, i * x.rows / rows, column);
    if (value != std::trunc(value) || std::abs(value) >= 0x1p53) return Holds::fractions;
    seen.insert(value);
  }
  if (seen.size() <= 20) return seen.size() == 1 ? Holds::one_value : Holds::few_values;
  return std::ssize(seen) == rows ? Holds::no_repeats : Holds::many_values;
}

/// Refuses a first or last column of whole numbers, with no name, that is unlike most others.
void refuse_edge(const Layout& layout, std::span<const std::int64_t> kept,
                 std::span<const Holds> holds) {
  const auto width = std::ssize(holds), fractions = std::ranges::count(holds, Holds::fractions);
  const auto first = std::ranges::find(holds, Holds::fractions) - holds.begin();
  const auto together = std::ranges::count(holds.subspan(first, fractions), Holds::fractions);
  const bool block = together == fractions && 2 * fractions >= width;
  for (const std::int64_t i : {std::int64_t{0}, width - 1}) {
    if (!layout.names.empty() && !std::ranges::all_of(layout.names[kept[i]], is_digit)) continue;
    const bool rare =
        holds[i] != Holds::many_values && 2 * std::ranges::count(holds, holds[i]) < width;
    if (holds[i] <= Holds::one_value || !(block || rare)) continue;
    const auto rest = block ? kept.subspan(first, fractions) : kept.subspan(i == 0, width - 1);
    refuse(
        "has whole numbers in column {}, which may be an index or labels; give --columns {} "
        "without it or --columns {} with it",
        kept[i], list_columns(rest), list_columns(kept));
  }
}

}  // namespace

Table read_table(std::string_view text, const ReadOptions& options) {
  Table table{{.format = "text"}, find_layout(text, options)};
  auto& [file, layout, positions] = table;
  file.left_out = layout.left_out;
  choose_columns(table, options);
  // A vector's slot s is stored as -2 - s, so that no plain number is taken for one.
  std::vector<int> slots(layout.columns.size(), -1);
  int width = 0;
  for (const std::int64_t c : positions) {
    const bool vector = layout.columns[c].kind == CellKind::vector;
    slots[c] = vector ? -2 - width : width;
    width += vector ? static_cast<int>(layout.columns[c].value) : 1;
    if (!layout.names.empty()) file.column_names.push_back(layout.names[c]);
  }
  if (width != std::ssize(positions)) file.column_names.clear();
  Records records = layout.body, last = records;
  // A value takes two bytes or more. The next row overwrites a line that is skipped.
  const std::size_t most = std::min(records.most_lines(), records.bytes_left() / 2 / width + 2);
  const std::shared_ptr<void> storage = allocate_values(most * width * sizeof(double));
  auto* const values = static_cast<double*>(storage.get());
  std::int64_t rows = 0, gap = 0;
  for (; !records.done(); records.skip_line()) {
    const Records start = records;
    const bool header = start.line() == layout.header_line, comment = start.is_comment();
    const std::string problem =
        read_row(records, layout, slots, options.columns.empty(), values + rows * width);
    // A row's name may begin with '#' too.
    if (!header && problem.empty() && (!comment || layout.columns[0].kind == CellKind::text)) {
      // Skipping an empty row would shift every later row's results.
      if (gap > 0) refuse("has only missing values in line {}", gap);
      last = start;
      ++rows;
      continue;
    }
    records = start;
    if (!header && !comment) {
      gap = start.line_number();
      if (std::ranges::any_of(Records(start).take(), &std::string::size)) refuse("{}", problem);
    }
    const char* reason = comment ? "comments" : "only empty cells";
    add_line(file.left_out, start.line_number(), header ? "the header again" : reason);
  }
  if (rows == 0) refuse("has a header or a title, but no rows");
  file.view = MatrixView(values, rows, width);
  file.storage = storage;
  if (rows < 3 || !is_summary(last.take_cell(), file.view)) return table;
  refuse("ends with a summary in line {}; remove it", last.line_number());
}

MatrixFile choose_measurements(Table table, const ReadOptions& options) {
  auto& [file, layout, positions] = table;
  restore_float32(file);
  const MatrixView x = file.view;
  // Every value of a vector is measured.
  if (x.columns != std::ssize(positions)) return file;
  std::vector<Holds> holds, held;
  for (std::int64_t i = 0; i < x.columns; ++i) holds.push_back(find_holds(x, i));
  const bool one_whole = std::ranges::count(holds, Holds::fractions) + 1 == x.columns;
  Positions kept, places;
  for (std::int64_t i = 0; i < x.columns; ++i) {
    const std::string name = layout.names.empty() ? "" : layout.names[positions[i]];
    std::string reason = reason_to_leave(layout, positions[i], options);
    if (counts_rows(x, i) && is_counter_name(name)) reason = "row numbers";
    const bool classes =
        holds[i] != Holds::fractions && (one_whole || holds[i] <= Holds::few_values);
    if (classes && !options.targets && is_label_name(name, layout.names)) reason = "labels";
    const std::string column = describe_column(positions[i], layout.names);
    if (reason.empty()) {
      held.push_back(holds[i]);
      kept.push_back(i);
      places.push_back(positions[i]);
    } else if (options.columns.empty()) {
      file.left_out.push_back({column, reason});
    } else {
      file.note += (file.note.empty() ? "" : "; ") + column +
                   " is measured as selected, but looks like " + reason;
    }
  }
  if (!options.columns.empty()) return file;
  if (kept.empty()) refuse("has only labels or row numbers; --columns selects them");
  // In a few rows, only a first column that counts is a sign of anything.
  if (x.rows >= convincing_rows || counts_rows(x, 0, 2)) refuse_edge(layout, places, held);
  keep_columns(file, kept);
  return file;
}

}  // namespace hullscope::readers
