#include "host/readers/text/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "host/readers/text/dialect.hpp"
#include "host/readers/text/first_line.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

using Row = Sample::Row;

/// The rows that show what the columns hold: those with numbers and the usual count of cells.
std::vector<const Row*> typical_rows(const Sample& sample) {
  std::vector<const Row*> rows;
  for (const Row& row : sample.rows) {
    const bool garbled = std::ranges::count(row.values, CellKind::garbled, &Cell::kind) > 0;
    if (!row.comment && (row.numbers > 0 || garbled)) rows.push_back(&row);
  }
  if (rows.empty()) throw InvalidInput("has no rows of numbers in its first lines");
  std::vector<std::size_t> widths;
  for (const Row* row : rows) widths.push_back(row->cells.size());
  std::ranges::sort(widths);
  std::erase_if(rows,
                [&](const Row* row) { return row->cells.size() != widths[widths.size() / 2]; });
  return rows;
}

/// A stray word among numbers makes an error later, and never a column of text.
ColumnKind column_kind(const std::vector<const Row*>& rows, std::size_t column) {
  int words = 0;
  int quantities = 0;
  bool empty = true;
  bool fractional = false;
  for (const Row* row : rows) {
    const auto [kind, value] = row->values[column];
    // The first may be a header.
    if (row == rows.front() && rows.size() > 1 && kind == CellKind::text) continue;
    empty = empty && kind == CellKind::empty;
    words += kind == CellKind::text;
    quantities += is_number(kind) || kind == CellKind::garbled;
    fractional = fractional || value != std::trunc(value);
  }
  if (fractional) return ColumnKind::fractional;
  if (empty) return ColumnKind::empty;
  return words > quantities ? ColumnKind::text : ColumnKind::whole;
}

bool holds_numbers(ColumnKind kind) {
  return kind == ColumnKind::whole || kind == ColumnKind::fractional;
}

bool is_mostly_words(std::string_view line) {
  return 3 * std::ranges::count_if(line, is_digit) < std::ssize(line);
}

/// Tells the lines above a table from its rows.
class Preamble {
 public:
  Preamble(const Sample& sample, const Layout& layout, std::optional<bool> header)
      : sample_(sample),
        layout_(layout),
        numeric_columns_(std::ranges::count_if(layout.kinds, holds_numbers)),
        numeric_header_(header) {}

  /// Whether `row`, the next in turn, lies above the table. It may become `header`.
  bool absorbs(const Row& row) {
    if (row.comment && is_commented_row(row)) return false;
    if (row.malformed && !row.comment) return is_mostly_words(row.cells[0]);
    const bool names = row.comment ? row.numbers == 0 || rises(row) : is_names(row);
    if (!names) return row.comment || is_title(row);
    if (rank(row) > 0 && (header == nullptr || rank(row) >= rank(*header))) header = &row;
    return true;
  }

  /// R writes no cell above its row names.
  [[nodiscard]] bool lacks_first_name(const Row& row) const {
    if (row.comment || row.filled() != layout_.filled - 1 ||
        row.filled() != std::ssize(row.cells)) {
      return false;
    }
    return has_row_names(row);
  }

  const Row* header = nullptr;

 private:
  [[nodiscard]] SampleRows below(const Row& row) const {
    return {&row + 1, std::to_address(sample_.rows.end())};
  }

  /// Whether the first column could name the rows below `row`.
  [[nodiscard]] bool has_row_names(const Row& row) const {
    std::set<std::string_view> names;
    for (const Row& next : below(row)) {
      if (next.numbers > 0 && !names.insert(next.cells[0]).second) return false;
    }
    return layout_.kinds[0] != ColumnKind::fractional;
  }

  /// How well `row` serves as the header, by its distinct names; 0 if it does not fit the table.
  [[nodiscard]] std::int64_t rank(const Row& row) const {
    std::set<std::string_view> names(row.cells.begin(), row.cells.end());
    names.erase("");
    // A spreadsheet pads a title with empty cells.
    const bool fits = row.filled() >= layout_.filled && row.filled() <= std::ssize(layout_.kinds);
    const bool nearly = std::ssize(row.cells) >= layout_.filled && row.filled() < layout_.filled &&
                        2 * std::ssize(names) > layout_.filled;
    return !row.malformed && (fits || nearly || lacks_first_name(row)) ? std::ssize(names) : 0;
  }

  /// A row whose name begins with '#'.
  [[nodiscard]] bool is_commented_row(const Row& row) const {
    return layout_.kinds[0] == ColumnKind::text && row.cells.size() == layout_.kinds.size() &&
           row.numbers >= numeric_columns_ && !rises(row);
  }

  /// The cells of `kind` where the table has numbers, or ends.
  [[nodiscard]] std::int64_t count_over_numbers(const Row& row, CellKind kind) const {
    std::int64_t count = 0;
    for (std::int64_t c = 0; c < row.filled(); ++c) {
      count += row.values[c].kind == kind &&
               (c >= std::ssize(layout_.kinds) || holds_numbers(layout_.kinds[c]));
    }
    return count;
  }

  [[nodiscard]] bool is_title(const Row& row) const {
    // word2vec's text format begins with the counts of rows and columns.
    if (row.numbers == 2 && row.cells.size() == 2 && layout_.kinds[0] == ColumnKind::text) {
      return row.values[1].value == static_cast<double>(numeric_columns_);
    }
    // Below a header, or with a row's worth of numbers, it is a row with a fault.
    if (row.numbers > 0 && header != nullptr && !header->comment) return false;
    if (row.numbers >= std::max<std::int64_t>(numeric_columns_, 3)) return false;
    const bool words = std::ranges::count(row.values, CellKind::text, &Cell::kind) > 0;
    return row.filled() == 0 || (words && row.numbers == 0 && row.filled() < layout_.filled) ||
           (count_over_numbers(row, CellKind::text) > 0 && row.filled() != layout_.filled);
  }

  /// Its numbers, if all are written as integers. Beside an index's empty cell, 1.0 will do.
  static std::vector<double> integers(const Row& row) {
    std::vector<double> values;
    for (const auto [kind, value] : row.values) {
      if (kind == CellKind::real && !(row.cells[0].empty() && value == std::trunc(value)))
        return {};
      if (is_number(kind)) values.push_back(value);
    }
    return values;
  }

  static bool rises(const Row& row) {
    const std::vector<double> values = integers(row);
    return !values.empty() &&
           std::ranges::adjacent_find(values, std::greater_equal()) == values.end();
  }

  /// Whether its numbers go up in steps of one from 0 or 1.
  static bool counts(const Row& row) {
    const std::vector<double> values = integers(row);
    return rises(row) && (values[0] == 0 || values[0] == 1) &&
           values.back() - values[0] == static_cast<double>(values.size() - 1);
  }

  /// Whether most numbers below `row` are written with a point or an exponent.
  [[nodiscard]] bool stands_out(const Row& row) const {
    std::int64_t balance = 0;
    for (const Row& next : below(row)) {
      for (std::int64_t c = 0; c < std::min(next.filled(), row.filled()); ++c) {
        if (row.values[c].kind != CellKind::integer) continue;
        balance +=
            (next.values[c].kind == CellKind::real) - (next.values[c].kind == CellKind::integer);
      }
    }
    return balance > 0;
  }

  bool is_names(const Row& row) {
    const bool words = count_over_numbers(row, CellKind::text) > 0;
    if (row.numbers == 0) return words;
    // Below a header, a word among numbers is a fault in a row.
    if (header != nullptr && !header->comment && !lacks_first_name(*header)) {
      return !words && is_lower_level(row);
    }
    if (words && (2 * row.numbers < numeric_columns_ || counts(row))) return true;
    if (words && rises(row) && stands_out(row)) return true;
    if (rank(row) == 0 || (header != nullptr && header->comment && !numeric_header_)) return false;
    if (numeric_header_) return *numeric_header_ && !std::exchange(took_numbers_, true);
    return is_numbered_header(row);
  }

  /// pandas writes a line for each level of its columns' names, and repeats the upper ones.
  [[nodiscard]] bool is_lower_level(const Row& row) const {
    if (row.cells.size() != header->cells.size()) return false;
    const bool over_index = row.cells[0].empty() && header->cells[0].empty();
    const bool whole = is_whole_above_fractions(row, below(row));
    if (over_index && layout_.kinds[0] != ColumnKind::empty && (whole || has_row_names(row))) {
      return rank(row) > 0;
    }
    std::set<std::pair<std::string_view, std::string_view>> pairs;
    for (std::size_t c = 0; c < row.cells.size(); ++c)
      pairs.emplace(header->cells[c], row.cells[c]);
    const auto named = std::ssize(header->cells) - std::ranges::count(header->cells, "");
    const bool every_pair = rank(*header) > 1 && rank(*header) * rank(row) == std::ssize(pairs) &&
                            std::ssize(pairs) == named;
    if (rank(*header) == named || !(whole || every_pair)) return false;
    if (numeric_header_) return *numeric_header_;
    throw_doubt("whole numbers below repeated names", row);
  }

  [[noreturn]] static void throw_doubt(std::string_view what, const Row& row) {
    throw InvalidInput(fmt::format(
        "has {} in line {}, which may be a header or a row; give --header yes or --header no", what,
        row.line));
  }

  /// pandas names columns 0, 1, 2 and so on. Other numbers, such as wavelengths or what a
  /// selection leaves of those names, cannot be told from a row unless they are above an index.
  [[nodiscard]] bool is_numbered_header(const Row& row) const {
    // A row of data may count up too, as among a polytope's vertices.
    if (!below(row).empty() && !stands_out(row) &&
        std::ranges::is_permutation(row.cells, below(row)[0].cells)) {
      return false;
    }
    const std::vector<double> values = integers(row);
    const auto count = std::ssize(values);
    const bool apart = count > 0 && stands_out(row);
    const bool over_index = row.cells[0].empty() || lacks_first_name(row);
    const bool from_zero = counts(row) && values[0] == 0;
    if (from_zero && (count >= 4 || apart || over_index)) return true;
    if (rises(row) && apart && over_index) return true;
    const std::string_view odd = oddity(row, below(row));
    if (row.cells[0].empty() && layout_.kinds[0] != ColumnKind::fractional) {
      const bool numbered = layout_.kinds[0] == ColumnKind::whole &&
                            std::ssize(below(row)) >= 2 * convincing_rows && has_row_names(row);
      if (numbered || (!odd.empty() && (apart || has_row_names(row)))) return true;
    }
    std::int64_t steps = 0;
    for (std::int64_t i = 1; i < count; ++i) steps += values[i] == values[i - 1] + 1;
    const bool counts_up = 2 * steps >= count && (steps >= 7 || (apart && steps >= 2));
    if (from_zero || counts_up || (rises(row) && apart && count >= 3))
      throw_doubt("rising whole numbers", row);
    if (!odd.empty()) throw_doubt(odd, row);
    return false;
  }

  const Sample& sample_;
  const Layout& layout_;
  std::int64_t numeric_columns_;
  std::optional<bool> numeric_header_;
  bool took_numbers_ = false;
};

}  // namespace

Layout find_layout(std::string_view text, const ReadOptions& options) {
  Records records(text);
  const Sample sample = sample_in_best_dialect(records, options.decimal);
  Layout layout{sample.dialect, records};
  const std::vector<const Row*> typical = typical_rows(sample);
  for (std::size_t c = 0; c < typical.front()->cells.size(); ++c) {
    layout.kinds.push_back(column_kind(typical, c));
    if (layout.kinds.back() != ColumnKind::empty) layout.filled = std::ssize(layout.kinds);
  }
  if (layout.filled == 0) throw InvalidInput("has no rows of numbers in its first lines");

  Preamble preamble(sample, layout, options.header);
  auto row = sample.rows.begin();
  std::vector<std::int64_t> above;
  for (; row != sample.rows.end() && preamble.absorbs(*row); ++row) {
    if (row->filled() > 0) above.push_back(row->line);
  }
  if (row == sample.rows.end()) throw InvalidInput("has a header or a title, but no rows");
  // Empty cells just above the first row are for the body to judge.
  while (row != sample.rows.begin() && row[-1].filled() == 0 && !row[-1].comment) --row;
  layout.body = row->start;

  if (const Row* header = preamble.header) {
    layout.names = header->cells;
    if (preamble.lacks_first_name(*header)) layout.names.insert(layout.names.begin(), "");
    layout.names.resize(layout.kinds.size());
    layout.header_line = header->start.line();
    std::erase(above, header->line);
    layout.left_out.push_back({fmt::format("line {}", header->line), "the header"});
  }
  if (!above.empty()) {
    const LeftOut titles{above.size() == 1
                             ? fmt::format("line {}", above[0])
                             : fmt::format("{} lines from line {}", above.size(), above[0]),
                         "text above the table"};
    layout.left_out.insert(layout.left_out.begin(), titles);
  }
  return layout;
}

}  // namespace hullscope::readers
