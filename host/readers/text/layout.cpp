// Finds a table's dialect, header and kinds of column from its first lines.

#include <algorithm>
#include <cmath>
#include <set>

#include "host/readers/formats.hpp"
#include "host/readers/text/table.hpp"

namespace hullscope::readers {
namespace {

using enum CellKind;

/// One of the first lines, split and classified. A comment's cells follow its '#'.
struct Line {
  explicit Line(Records& records) : start(records), comment(records.is_comment()) {
    Records rest(start.line().substr(comment ? start.line().find('#') + 1 : 0), start.dialect);
    cells = (comment ? rest : records).take();
    if (comment) records.skip_line();
    for (const std::string& cell : cells) {
      const CellKind kind = values.emplace_back(classify(cell, start.dialect.decimal)).kind;
      numbers += kind >= integer;
      words += kind == text;
      if (kind != empty) filled = values.size();
    }
  }

  Records start;
  bool comment;
  std::vector<std::string> cells;
  std::vector<Cell> values;
  std::size_t numbers = 0, words = 0, filled = 0;
};

/// Reads the first lines in the dialect that makes numbers of the largest share of their digits.
std::vector<Line> first_lines(Records start, char separator, std::optional<char> decimal) {
  std::vector<Line> best;
  double most = -1;
  for (const char* marks : {",.", "\t.", ";.", "|.", " .", ";,", "\t,", "|,", " ,", ",,"}) {
    if (decimal.value_or(marks[1]) != marks[1] || most == 1) continue;
    Records records = start;
    records.dialect = {separator != 0 ? separator : marks[0], marks[1]};
    std::vector<Line> lines;
    double read = 0, all = 0, weight = 1;
    for (int rows = 0; !records.done() && rows < 100 && lines.size() < 10'000;) {
      const std::size_t most_bytes = rows > 16 ? 1 << 16 : 1 << 22;
      if (rows > 1 && start.bytes_left() - records.bytes_left() > most_bytes) break;
      const Line& line = lines.emplace_back(records);
      if (line.comment) continue;
      ++rows;
      for (std::size_t c = 0; c < line.filled; ++c) {
        const std::string& cell = line.cells[c];
        const auto digits = static_cast<double>(std::ranges::count_if(cell, is_digit));
        // A leading zero shows that "1,05" is one number, and a whole line is no bare vector.
        const CellKind kind = line.values[c].kind;
        const bool number = is_number(kind) && !(cell[0] == '0' && is_digit(cell[1]));
        const bool bracketed = cell.starts_with('[') || cell.find("([") < 8;
        const bool list = bracketed ? kind > text : kind == vector && line.filled > 1;
        read += number || list ? digits : 0;
        all += digits;
      }
      // Blanks also split a cell such as "image 12", so in an uneven table they must do far better.
      const bool even = line.words == 0 && line.filled == lines[0].filled;
      if (marks[0] == ' ' && line.numbers > 0) weight = even ? 1 : 0.6;
    }
    const double share = weight * read / std::max(all, 1.0);
    if (share > most) std::tie(best, most) = std::pair(std::move(lines), share);
  }
  if (most < 0) refuse("cannot be read with a decimal mark other than '.' or ','");
  return best;
}

/// Refuses numbers that all look like 12,345, if that mark is unusual or their column mixes forms.
void refuse_thousands(std::span<const Line> lines) {
  const auto [separator, mark] = lines[0].start.dialect;
  std::string example;
  for (const Line& line : lines) {
    for (std::size_t c = 0; c < line.filled; ++c) {
      const auto [kind, value] = line.values[c];
      if (kind != real) continue;
      const bool three_places = line.cells[c].size() - line.cells[c].find(mark) == 4;
      if (!three_places || std::abs(value) < 1 || std::abs(value) >= 1000) return;
      const Line& below = &line == &lines.back() ? line : (&line)[1];
      const bool mixed = c < below.filled && below.values[c].kind == integer;
      if (!example.empty() || (!mixed && (separator == ';') == (mark == ','))) continue;
      example = fmt::format("{} in line {}", quote(line.cells[c]), line.start.line_number());
    }
  }
  if (example.empty()) return;
  refuse("has {}, where the mark may group thousands; if it marks decimals, give --decimal '{}'",
         example, mark);
}

/// A column holds what most of its cells do, so a stray word among numbers is an error later.
std::vector<Cell> find_columns(std::vector<Line> rows) {
  std::erase_if(rows, [](const Line& line) { return line.comment || line.filled == 0; });
  if (rows.empty()) refuse("has no rows of numbers in its first lines");
  const auto first = std::ranges::find_if(rows, &Line::numbers);
  if (first != rows.end()) rows.erase(rows.begin(), first);
  // The first may be a header, with a word above an empty column.
  if (rows.size() > 2) std::ranges::replace(rows[0].values, text, Cell{}, &Cell::kind);
  std::ranges::sort(rows, {}, [](const Line& row) { return row.cells.size(); });
  std::vector<Cell> columns(rows[rows.size() / 2].cells.size());
  for (std::size_t c = 0; c < columns.size(); ++c) {
    int words = 0;
    for (const Line& row : rows) {
      Cell cell = row.cells.size() == columns.size() ? row.values[c] : Cell{};
      words += cell.kind == text ? 1 : cell.kind > text ? -1 : 0;
      if (cell.kind == empty) continue;
      if (cell.kind != vector) cell.kind = cell.value == std::trunc(cell.value) ? integer : real;
      if (cell.kind > columns[c].kind) columns[c] = cell;
    }
    if (words > 0) columns[c] = {text};
  }
  return columns;
}

/// The forms that columns' names take when they are numbers, a bit for each.
enum Form : std::uint8_t { integers = 1, evenly_spaced = 2, long_rise = 4, from_zero = 8 };

/// The forms of the last `count` numbers of `line`.
unsigned forms(const Line& line, std::size_t count) {
  std::vector<Cell> x = line.values;
  std::erase_if(x, [](Cell cell) { return !is_number(cell.kind); });
  if (x.size() < count || count == 0) return 0;
  x.erase(x.begin(), x.end() - static_cast<std::ptrdiff_t>(count));
  unsigned found =
      integers | from_zero | (count < 3 ? 0 : evenly_spaced) | (count < 8 ? 0 : long_rise);
  for (std::size_t i = 0; i < count; ++i) {
    const double step = i > 0 ? x[i].value - x[i - 1].value : 1;
    if (x[i].kind != integer) found &= ~(integers | from_zero);
    if (x[i].value != static_cast<double>(i)) found &= ~from_zero;
    if (step <= 0) found &= ~long_rise;
    if (i > 1 && !(std::abs(step / (x[1].value - x[0].value) - 1) < 1e-6)) found &= ~evenly_spaced;
  }
  return found;
}

std::size_t count_distinct(std::vector<std::string> names) {
  std::erase(names, "");
  return std::set(names.begin(), names.end()).size();
}

/// Whether a line with numbers is a header. It is `marked` by a word or a gap that no row has.
bool is_header(const Line& line, std::span<const Line> below, bool marked, bool lower_level) {
  const unsigned own = forms(line, line.numbers);
  unsigned apart = own;
  // The next two lines may be further levels of the header.
  for (const Line& row : below.subspan(below.size() > 4 ? 2 : 0))
    apart &= row.cells == line.cells ? own : ~forms(row, line.numbers);
  const bool counts = (own & from_zero) != 0;
  if (marked) return counts || apart != 0 || lower_level || line.words > line.numbers;
  // The rows may be the orders of a few distinct values, as a polytope's vertices are.
  const bool distinct = count_distinct(line.cells) == line.filled && !below.empty();
  if (distinct && std::ranges::is_permutation(line.cells, below[0].cells)) return false;
  if (counts && (line.numbers >= 4 || (apart & integers) != 0)) return true;
  const bool odd =
      apart != 0 && std::ssize(below) >= convincing_rows && count_distinct(line.cells) > 1;
  if (!counts && !odd && !lower_level) return false;
  refuse("has numbers in line {}, which may be a header or a row; give --header yes or --header no",
         line.start.line_number());
}

/// A name for each column, if `line` fits the table as a header would.
std::vector<std::string> names_in(const Line& line, const Layout& layout) {
  std::vector<std::string> names = line.cells;
  // R writes no cell above its row names, and a spreadsheet pads a title with empty cells.
  const bool row_names =
      names.size() + 1 == layout.filled && layout.columns[0].kind != real && !line.comment;
  if (row_names) names.insert(names.begin(), "");
  const bool sparse = 2 * (line.filled + row_names) <= layout.filled;
  if (sparse || names.size() < layout.filled || line.filled > layout.columns.size()) return {};
  names.resize(layout.columns.size());
  return names;
}

/// Finds the header, and returns the number of lines above the first row.
std::size_t find_header(std::span<const Line> lines, std::optional<bool> option, Layout& layout) {
  const std::size_t numeric =
      std::ranges::count_if(layout.columns, [](Cell column) { return column.kind > text; });
  std::size_t levels = 0, most_names = 0;
  // pandas writes a line for each level of the columns' names, and repeats the upper ones.
  std::vector<std::string> full_names(layout.columns.size());
  bool repeats = false;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    const Line& line = lines[i];
    const std::vector<std::string> names = names_in(line, layout);
    bool word = false;  // Whether one stands above numbers.
    for (std::size_t c = 0; c < line.filled; ++c) {
      word |= line.values[c].kind == text && (c >= layout.filled || layout.columns[c].kind > text);
    }
    bool above = false;
    if (line.comment) {  // A row's name may begin with '#' too.
      above = layout.columns[0].kind != text || line.numbers < numeric || line.numbers == 0;
    } else if (line.numbers == 0) {
      const bool gaps = std::ranges::count(line.values, missing, &Cell::kind) > 0;
      above = word || (levels == 0 && !gaps) || (levels > 1 && line.filled == 1);
    } else if (names.empty()) {
      above = levels == 0 && line.words > 0 &&
              2 * line.numbers < std::max<std::size_t>(numeric, 3) &&
              std::ranges::count(line.values, vector, &Cell::kind) == 0;
    } else if (levels == 0 ? word || layout.names.empty()
                           : repeats && (forms(line, line.numbers) & integers) != 0) {
      const bool gap = names[0].empty() && layout.columns[0].kind != empty;
      above = option ? *option : is_header(line, lines.subspan(i + 1), word || gap, levels > 0);
    }
    if (!above) return i;
    if (names.empty() || (line.comment && line.numbers > 0)) continue;
    if (!line.comment) std::ranges::transform(full_names, names, full_names.begin(), std::plus());
    repeats = count_distinct(full_names) + std::ranges::count(full_names, "") < names.size();
    if (!line.comment && levels++ == 0) most_names = 0;
    if (count_distinct(names) < most_names || (line.comment && levels > 0)) continue;
    most_names = count_distinct(names);
    std::tie(layout.names, layout.header_line) = std::pair(names, line.start.line());
  }
  return lines.size();
}

}  // namespace

Layout find_layout(std::string_view bytes, const ReadOptions& options, char separator) {
  Records records(bytes);
  const std::string_view declared = records.line().substr(records.line().starts_with('"'));
  if (declared.size() > 4 && is_among(declared.substr(0, 4), "|sep=|")) {
    separator = declared[4];
    records.skip_line();
  }
  const std::vector<Line> lines = first_lines(records, separator, options.decimal);
  Layout layout{records, find_columns(lines)};
  if (!options.decimal) refuse_thousands(lines);
  layout.filled = layout.columns.size();
  while (layout.filled > 0 && layout.columns[layout.filled - 1].kind == empty) --layout.filled;
  // word2vec's format begins with the counts of rows and values, and each row with its token.
  const bool pair = lines[0].filled == 2 && forms(lines[0], 2) != 0 && layout.filled > 2;
  const bool tokens = pair && lines[0].cells[1] == std::to_string(layout.filled - 1);
  const bool counts = tokens || (pair && lines[0].cells[1] == std::to_string(layout.filled));
  if (tokens) layout.columns[0] = {text};
  const std::size_t above = counts ? 1 : find_header(lines, options.header, layout);
  if (above == lines.size()) refuse("has a header or a title, but no rows");
  layout.body = lines[above].start;
  // A trailing separator makes no column.
  while (layout.names.size() > layout.filled && layout.names.back().empty())
    layout.names.pop_back();
  layout.columns.resize(std::max(layout.filled, layout.names.size()));
  for (const Line& line : std::span(lines).first(above)) {
    const bool header = counts || line.start.line().data() == layout.header_line.data();
    const char* reason = header ? "the header" : "text above the table";
    if (line.filled > 0) add_line(layout.left_out, line.start.line_number(), reason);
  }
  return layout;
}

}  // namespace hullscope::readers
