#include "host/readers/text/dialect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "host/readers/formats.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

/// The dialects that are tried. Of two that fit equally well, the earlier is taken.
constexpr Dialect dialects[] = {{',', '.'}, {'\t', '.'}, {';', '.'}, {'|', '.'}, {' ', '.'},
                                {';', ','}, {'\t', ','}, {'|', ','}, {' ', ','}, {',', ','}};

/// A spreadsheet's "sep=;" line.
std::optional<char> take_declared_separator(Records& records) {
  std::string_view line = records.line();
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || lower_case(line.substr(0, 4)) != "sep=") return std::nullopt;
  records.skip_line();
  return line[4];
}

/// The digits in cells that are numbers, and in all cells.
std::pair<std::int64_t, std::int64_t> count_digits(const Sample& sample) {
  std::int64_t in_numbers = 0;
  std::int64_t in_all = 0;
  for (const Sample::Row& row : sample.rows) {
    for (std::size_t c = 0; c < row.cells.size() && !row.comment; ++c) {
      const std::string& cell = row.cells[c];
      const auto digits = std::ranges::count_if(cell, is_digit);
      in_all += digits;
      // A leading zero shows that "1,05" is one number and not two.
      const bool padded = cell.size() > 1 && cell[0] == '0' && is_digit(cell[1]);
      // A list in a cell is refused later, and by name only if it stays whole.
      const bool list = row.values[c].kind == CellKind::garbled && cell.ends_with(']');
      if ((is_number(row.values[c].kind) && !padded) || list) in_numbers += digits;
    }
  }
  return {in_numbers, in_all};
}

/// The cells that are no numbers, in rows that have one.
std::int64_t count_words(const Sample& sample) {
  std::int64_t words = 0;
  for (const Sample::Row& row : sample.rows) {
    if (row.numbers > 0 && !row.comment) words += row.filled() - row.numbers;
  }
  return words;
}

/// Refuses a table in which every number with a mark looks like 12,345, if that mark is unusual
/// beside its separator or a column also has numbers without it.
void refuse_thousands(const Sample& sample) {
  const auto [separator, mark] = sample.dialect;
  bool doubtful = (separator == ';') != (mark == ',');
  const std::string* example = nullptr;
  std::int64_t line = 0;
  for (const Sample::Row& row : sample.rows) {
    for (std::size_t c = 0; c < row.cells.size(); ++c) {
      if (row.values[c].kind != CellKind::real) continue;
      const std::string& cell = row.cells[c];
      const double size = std::abs(row.values[c].value);
      if (cell.size() < 5 || cell[cell.size() - 4] != mark || size < 1 || size >= 1000) return;
      if (example == nullptr) std::tie(example, line) = std::pair(&cell, row.line);
      const Sample::Row& below = &row == &sample.rows.back() ? row : (&row)[1];
      doubtful = doubtful || (c < below.cells.size() && below.values[c].kind == CellKind::integer);
    }
  }
  if (example == nullptr || !doubtful) return;
  throw InvalidInput(fmt::format(
      "has {} in line {}, where the mark may group thousands; save it without grouping or, if it "
      "marks decimals, give --decimal '{}'",
      quote(*example), line, mark));
}

}  // namespace

Sample::Sample(Records records, Dialect dialect) : dialect(dialect) {
  const std::size_t size = records.bytes_left();
  for (int tabular = 0; !records.done() && tabular < 100 && rows.size() < 10'000;) {
    const std::size_t read = size - records.bytes_left();
    if (read > (tabular >= 8 ? 1 << 16 : 1 << 22) && rows.size() > 1) break;
    const Records start = records;
    Row& row = rows.emplace_back(Row{records.take(dialect.separator), {}, 0, start});
    for (const std::string& cell : row.cells) {
      row.numbers += is_number(row.values.emplace_back(classify(cell, dialect.decimal)).kind);
    }
    tabular += !row.comment;
  }
}

Sample sample_in_best_dialect(Records& records, std::optional<char> decimal) {
  const std::optional<char> separator = take_declared_separator(records);
  std::optional<Sample> best;
  std::int64_t most = -1;
  for (Dialect dialect : dialects) {
    if (decimal && dialect.decimal != *decimal) continue;
    if (separator) dialect.separator = *separator;
    Sample sample(records, dialect);
    const auto [in_numbers, in_all] = count_digits(sample);
    // Samples differ in length where quotes pair up differently.
    std::int64_t share = (in_numbers << 20) / std::max<std::int64_t>(in_all, 1);
    // Blanks also split a cell such as "image 12", so where a word remains they must do far better.
    if (dialect.separator == ' ' && best && count_words(sample) >= count_words(*best)) {
      share = share * 3 / 5;
    }
    if (share > most) std::tie(best, most) = std::pair(std::move(sample), share);
    if (in_numbers == in_all && in_all > 0) break;
  }
  if (!best) throw InvalidInput("cannot be read with a decimal mark other than '.' or ','");
  if (!decimal) refuse_thousands(*best);
  return std::move(*best);
}

}  // namespace hullscope::readers
