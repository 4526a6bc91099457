#include "host/readers/text/records.hpp"

#include <fast_float/fast_float.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/readers/formats.hpp"

namespace hullscope::readers {
namespace {

constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t most_cells = 1 << 18;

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

std::string_view trim(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Digits among signs, currencies and marks. Unlike a date's, its marks are three digits apart.
bool is_quantity(std::string_view text) {
  const std::size_t first = text.find_first_of("0123456789");
  if (first == npos) return false;
  const std::string_view core = text.substr(0, text.find_last_of("0123456789")).substr(first);
  const std::size_t mark = core.find_first_of(". "), next = core.find_first_of(". ", mark + 1);
  // In UTF-8, minus signs, currencies and other spaces begin with C2, E2 or EF.
  const auto fits = [](char c) {
    return is_digit(c) || (c & 0xc0) == 0x80 ||
           std::ranges::count(std::string_view(".,' %$+-()\xc2\xe2\xef"), c) > 0;
  };
  return std::ranges::all_of(text, fits) && core.find('-') == npos &&
         (next == npos || next > mark + 3);
}

}  // namespace

[[gnu::flatten]] CellKind parse_vector(std::string_view text, std::vector<double>& values) {
  if (text.empty()) return CellKind::text;
  const bool call = text.ends_with(')') && text.find("([") < text.find(' ');
  const bool bracketed = call || is_among(std::string{text.front(), text.back()}, "|[]|{}|()|");
  if (call) text.remove_prefix(text.find('('));
  if (call) text = text.substr(0, text.rfind(']'));
  const auto parts = [](char c) {
    return !is_digit(c) && std::string_view(", \r\n;|()[]{}").find(c) != npos;
  };
  std::size_t words = !bracketed && (text.find('[') != npos || text.find('(') != npos);
  std::size_t fractions = 0;
  const char* const last = text.data() + text.size();
  for (const char* at = text.data(); (at = std::find_if_not(at, last, parts)) != last;) {
    double value = 0;
    const char* end = scan_number(at, last, '.', value);
    if (end != nullptr && (end == last || parts(*end))) {
      values.push_back(value);
      fractions += fractions < 2 && std::find(at, end - 1, '.') != end - 1;
    } else {
      end = std::find_if(at, last, parts);
      words += end == last || *end != '(';  // NumPy writes an item as np.float32(0.5).
    }
    at = end;
  }
  // Without brackets, a few whole numbers may be a date or one number in groups.
  if (bracketed ? values.size() < 2 : fractions < 2 && values.size() < 8) return CellKind::text;
  if (words == 0) return CellKind::vector;
  return 4 * words <= values.size() ? CellKind::garbled : CellKind::text;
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
  if (is_among(text, "|true|false|")) return {CellKind::integer, text.size() == 4 ? 1.0 : 0.0};
  if (is_among(text, "|na|n/a|<na>|null|none|-|--|?|.|#n/a|#div/0!|#value!|#ref!|#num!|#name?|")) {
    return {CellKind::missing};
  }
  std::vector<double> values;
  const CellKind kind = parse_vector(text, values);
  if (kind == CellKind::vector) return {kind, static_cast<double>(values.size())};
  const bool wrapped = text.starts_with("tensor(") || text.starts_with("np.float");
  return {wrapped || is_quantity(text) ? CellKind::garbled : kind};
}

bool is_among(std::string_view word, std::string_view words) {
  std::string key = '|' + std::string(word) + '|';
  for (char& c : key) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return word.find('|') == npos && words.find(key) != npos;
}

Records::Records(std::string_view text, Dialect dialect) : dialect(dialect), rest_(text) {
  if (rest_.starts_with("\xef\xbb\xbf")) rest_.remove_prefix(3);
  // Old Macintosh programs end a line with a carriage return alone.
  if (rest_.find('\n') >= rest_.size() - 1 && rest_.find('\r') != npos) newline_ = '\r';
  skip_line();
}

void Records::next_line() {
  rest_.remove_prefix(line_bytes_);
  line_bytes_ = std::min(rest_.find(newline_), rest_.size() - 1) + 1;
  line_ = rest_.substr(0, line_bytes_);
  line_ = line_.substr(0, line_.find_last_not_of("\r\n\x1a") + 1);  // 0x1a ends a DOS file.
  cell_ = line_.data();
  more_ = true;
  ++number_;
}

void Records::skip_line() {
  next_line();
  while (!done() && after_blanks(cell_) == line_end()) next_line();
}

std::size_t Records::most_lines() const {
  std::size_t count = 1;
  for (std::size_t at = 0; (at = rest_.find(newline_, at)) != npos; ++at) ++count;
  return count;
}

bool Records::is_comment() const {
  if (!trim(line_).starts_with('#')) return false;
  return classify(Records(*this).take_cell(), '.').kind != CellKind::missing;  // As "#N/A" is.
}

const char* Records::after_blanks(const char* at) const {
  while (at != line_end() && (*at == ' ' || (*at == '\t' && dialect.separator != '\t'))) ++at;
  return at;
}

/// Moves on to the next cell, if this one can end at `at`.
bool Records::end_cell(const char* at) {
  const char* next = after_blanks(at);
  const bool last = next == line_end();
  if (!last && (dialect.separator == ' ' ? next == at : *next++ != dialect.separator)) return false;
  cell_ = next;
  more_ = !last;
  return true;
}

std::string_view Records::take_cell() {
  const bool blanks = dialect.separator == ' ';
  const std::string_view text(after_blanks(cell_), line_end());
  // A quote that no cell's end closes is a plain character, as in a word vector's token.
  if (text.starts_with('"')) {
    const std::string_view all = blanks ? text : rest_.substr(text.data() - rest_.data());
    std::size_t close = all.find('"', 1);
    while (close != npos && all.substr(close).starts_with("\"\"")) close = all.find('"', close + 2);
    Records after = *this;
    while (close != npos && after.line_end() <= &all[close]) after.next_line();
    if (close != npos && after.end_cell(all.data() + close + 1)) {
      *this = after;
      return trim(all.substr(1, close - 1));
    }
  }
  // Brackets keep a list of numbers in one cell.
  std::size_t size = text.starts_with('[') ? text.find_first_not_of("0123456789+-.eE, ", 1) : npos;
  if (size == npos || text[size] != ']') size = 0;
  size = blanks ? text.find_first_of(" \t", size) : text.find(dialect.separator, size);
  end_cell(text.data() + std::min(size, text.size()));
  return trim(text.substr(0, size));
}

[[gnu::flatten]] std::size_t Records::take_numbers(std::span<const int> slots, double* row) {
  const auto [separator, decimal] = dialect;
  const char *at = after_blanks(cell_), *const last = line_end();
  std::size_t c = 0;
  for (; c < slots.size() && slots[c] >= 0 && separator != decimal; ++c) {
    const char* end = scan_number(at, last, decimal, row[slots[c]]);
    if (end == nullptr || !std::isfinite(row[slots[c]])) break;
    const bool plain = last - end > 1 && *end == separator && end[1] > ' ';
    if (!plain && !end_cell(end)) break;
    at = plain ? end + 1 : after_blanks(cell_);
  }
  cell_ = at;
  return c;
}

std::vector<std::string> Records::take() {
  std::vector<std::string> cells;
  while (more_) {
    if (cells.size() == most_cells)
      refuse("has more than {} cells in line {}", most_cells, number_);
    std::string& cell = cells.emplace_back();
    bool doubled = false;
    for (const char c : take_cell()) {
      if (c != '"' || !doubled) cell += c;
      doubled = c == '"' && !doubled;
    }
  }
  skip_line();
  return cells;
}

}  // namespace hullscope::readers
