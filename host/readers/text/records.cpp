#include "host/readers/text/records.hpp"

#include <csv.h>
#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>
#include <new>

#include "hullscope/errors.hpp"

namespace hullscope::readers {
namespace {

constexpr std::size_t most_cells = 1 << 18;
/// Bounds the text that a stray quote can take for one cell.
constexpr int most_lines_in_a_record = 1000;

/// Returns the end of the number at `first`, or null. One out of range becomes 0 or infinity.
const char* scan_number(const char* first, const char* last, char decimal, double& value) {
  if (first == last) return nullptr;
  // Signs are random, so a branch on them would be mispredicted half of the time.
  const auto negative = static_cast<std::uint64_t>(*first == '-');
  first += negative | static_cast<std::uint64_t>(*first == '+');
  if (first == last || *first == '-') return nullptr;
  double size = 0;
  const auto parsed = fast_float::from_chars_advanced(
      first, last, size, fast_float::parse_options(fast_float::chars_format::general, decimal));
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | negative << 63);
  return parsed.ec == std::errc::invalid_argument ? nullptr : parsed.ptr;
}

/// "#N/A" and "#DIV/0!" are cells, not comments.
bool starts_with_spreadsheet_error(std::string_view text) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!",
                                              "#NAME?", "#NULL!"},
      [text](std::string_view error) { return text.starts_with(error); });
}

/// Digits with nothing but marks, signs of currency and such around them, or a list. Dates, times
/// and names such as "12a" are not quantities.
bool is_quantity(std::string_view text) {
  if (std::ranges::none_of(text, is_digit)) return false;
  const std::size_t start = text.find_first_not_of("[( -");
  if (text.front() == '[' && is_digit(text[start])) return true;
  if (text.starts_with("tensor(") || text.starts_with("np.float")) return true;
  // In UTF-8, minus signs, currencies, other spaces and wide digits begin with C2, E2 or EF.
  const auto is_mark = [](char c) {
    return (c & 0xc0) == 0x80 ||
           std::string_view(".,' %$+()\xc2\xe2\xef").find(c) != std::string_view::npos;
  };
  return std::ranges::all_of(text.substr(start, text.find_last_not_of('-') + 1 - start),
                             [&](char c) { return is_digit(c) || is_mark(c); });
}

/// GloVe and word2vec quote nothing, and a token may be or hold a quotation mark. One that does not
/// pair up, with only numbers after its token, becomes an apostrophe.
void disarm_quote_in_token(std::string& line) {
  const std::size_t end = line.find(' ');
  if (end == std::string::npos ||
      line.find_first_not_of("0123456789+-.eE ", end) != std::string::npos)
    return;
  if (std::ranges::count(line, '"') % 2 != 0) std::ranges::replace(line, '"', '\'');
}

/// Collects the cells that libcsv passes to its callbacks.
struct Splitter {
  std::vector<std::string> cells;
  bool drops_empty = false;
  bool ended = false;

  static void on_cell(void* text, std::size_t size, void* data) {
    auto& self = *static_cast<Splitter*>(data);
    if ((text == nullptr && self.drops_empty) || self.cells.size() > most_cells) return;
    std::string_view cell(static_cast<const char*>(text), size);
    cell.remove_prefix(std::min(cell.find_first_not_of(' '), size));
    self.cells.emplace_back(cell.substr(0, cell.find_last_not_of(' ') + 1));
  }

  static void on_end(int /*terminator*/, void* data) { static_cast<Splitter*>(data)->ended = true; }
};

}  // namespace

std::int64_t Record::filled() const {
  std::int64_t count = std::ssize(cells);
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

Records::Records(std::string_view text) : rest_(text) {
  if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
  // Old Macintosh programs end a line with a carriage return alone.
  newline_ = rest_.find('\n') >= rest_.size() - 1 && rest_.find('\r') != std::string_view::npos
                 ? '\r'
                 : '\n';
  find_line();
  if (line_.find_first_not_of(" \t") == std::string_view::npos) skip_line();
}

void Records::find_line() {
  line_ = rest_.substr(0, rest_.find(newline_));
  // 0x1a ends a DOS file.
  line_ = line_.substr(0, line_.find_last_not_of("\r\n\x1a") + 1);
}

void Records::next_line() {
  const std::size_t end = rest_.find(newline_, line_.size());
  rest_.remove_prefix(end == std::string_view::npos ? rest_.size() : end + 1);
  ++number_;
  find_line();
}

std::size_t Records::most_lines() const {
  std::size_t count = 1;
  for (std::size_t at = 0; (at = rest_.find(newline_, at)) != std::string_view::npos; ++at) ++count;
  return count;
}

void Records::skip_line() {
  line_of_tabs_ = 0;
  for (next_line(); !done() && line_.find_first_not_of(" \t") == std::string_view::npos;
       next_line()) {
    if (line_of_tabs_ == 0 && line_.starts_with('\t')) line_of_tabs_ = number_;
  }
}

Record Records::take(char separator) {
  Record record{number_};
  const std::size_t start = line_.find_first_not_of(" \t");
  record.comment = line_[start] == '#' && !starts_with_spreadsheet_error(line_.substr(start));

  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_EMPTY_IS_NULL);
  const std::unique_ptr<csv_parser, decltype(&csv_free)> guard(&parser, &csv_free);
  csv_set_delim(&parser, separator);
  csv_set_blk_size(&parser, std::max<std::size_t>(line_.size(), 1024));
  Splitter splitter{{}, separator == ' '};
  Records end = *this;
  for (int lines = 1;; ++lines) {
    std::string text(end.line_.substr(record.comment ? start + 1 : 0));
    if (separator == ' ') std::ranges::replace(text, '\t', ' ');
    if (separator == ' ' && lines == 1) disarm_quote_in_token(text);
    if (text.find('\r') != std::string::npos && text.find('"') == std::string::npos && lines == 1) {
      throw InvalidInput(fmt::format("mixes two kinds of line ending at line {}", number_));
    }
    text += '\n';
    const std::size_t parsed = csv_parse(&parser, text.data(), text.size(), &Splitter::on_cell,
                                         &Splitter::on_end, &splitter);
    if (csv_error(&parser) == CSV_ENOMEM) throw std::bad_alloc();
    if (parsed == text.size() && splitter.ended) break;
    end.next_line();
    if (parsed < text.size() || record.comment || end.done() || lines == most_lines_in_a_record) {
      record.malformed = true;
      splitter.cells = {std::string(line_)};
      end = *this;
      break;
    }
  }
  if (splitter.cells.size() > most_cells) {
    throw InvalidInput(fmt::format("has more than {} cells in line {}", most_cells, number_));
  }
  record.cells = std::move(splitter.cells);
  *this = end;
  skip_line();
  return record;
}

Cell classify(std::string_view text, char decimal) {
  if (text.empty()) return {};
  double value = 0;
  const char* last = text.data() + text.size();
  if (scan_number(text.data(), last, decimal, value) == last) {
    if (std::isnan(value)) return {CellKind::missing};
    const bool digits = std::all_of(text.begin() + (text[0] == '-'), text.end(), is_digit);
    return {digits ? CellKind::integer : CellKind::real, value};
  }
  if (starts_with_spreadsheet_error(text) ||
      is_among(lower_case(text), "|na|n/a|<na>|null|none|-|--|?|.|")) {
    return {CellKind::missing};
  }
  return {is_quantity(text) ? CellKind::garbled : CellKind::text};
}

[[gnu::flatten]] bool parse_plain_line(std::string_view line, Dialect dialect,
                                       std::span<const int> slots, double* row) {
  const char* at = line.data();
  const char* const end = at + line.size();
  const bool blanks = dialect.separator == ' ';
  const auto is_blank = [blanks](char c) { return c == ' ' || (blanks && c == '\t'); };
  const auto ends_cell = [&](char c) { return c == dialect.separator || (blanks && c == '\t'); };
  // The number would run on into the next cell, and a comment is for the caller to judge.
  if (dialect.separator == dialect.decimal || line[line.find_first_not_of(" \t")] == '#') {
    return false;
  }
  for (std::size_t c = 0; c < slots.size(); ++c) {
    while (at != end && is_blank(*at)) ++at;
    if (slots[c] >= 0) {
      double& value = row[slots[c]];
      at = scan_number(at, end, dialect.decimal, value);
      if (at == nullptr || !std::isfinite(value)) return false;
    } else {
      const char* first = at;
      at = std::find_if(at, end, ends_cell);
      if (std::count(first, at, '"') % 2 != 0 || std::count(first, at, '\r') > 0) return false;
      if (blanks && at == first) return false;
    }
    if (at == end) return c + 1 == slots.size();
    if (!ends_cell(*at++)) return false;
  }
  return std::all_of(at, end, is_blank);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

bool is_among(std::string_view word, std::string_view words) {
  return word.find('|') == std::string_view::npos &&
         words.find('|' + std::string(word) + '|') != std::string_view::npos;
}

}  // namespace hullscope::readers
