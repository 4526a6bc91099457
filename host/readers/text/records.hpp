#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hullscope::readers {

struct Dialect {
  /// A space stands for any run of spaces and tabs.
  char separator = ',';
  char decimal = '.';
};

/// A line of text, or several if a quoted cell spans them.
struct Record {
  /// Counted from 1, as in an editor.
  std::int64_t line = 0;
  /// It begins with a '#', which is not part of the first cell.
  bool comment = false;
  /// Its quotes do not pair up, so its one cell is the whole line.
  bool malformed = false;
  /// Without quotes, and without the blanks around them.
  std::vector<std::string> cells;

  /// The number of cells up to the last that is not empty.
  [[nodiscard]] std::int64_t filled() const;
};

/// A position in a text. It passes over a byte-order mark and blank lines.
class Records {
 public:
  explicit Records(std::string_view text);

  [[nodiscard]] bool done() const { return rest_.empty(); }
  /// The line at this position, without its ending.
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }
  /// A line of tabs among the blank ones just before this position, or 0.
  [[nodiscard]] std::int64_t line_of_tabs() const { return line_of_tabs_; }
  /// A bound on the lines that are left.
  [[nodiscard]] std::size_t most_lines() const;

  void skip_line();
  /// Splits the record at this position, and moves past it. Throws `InvalidInput`
  /// if it has too many cells.
  Record take(char separator);

 private:
  void find_line();
  void next_line();

  std::string_view rest_;
  std::string_view line_;
  char newline_;
  std::int64_t number_ = 1;
  std::int64_t line_of_tabs_ = 0;
};

enum class CellKind {
  empty,
  /// NA, NaN, a spreadsheet's error and the like.
  missing,
  /// Digits, perhaps with a sign.
  integer,
  /// Any other number.
  real,
  /// A quantity in a form that is not read, such as "1,234.5", "12%" or "[0.1, 0.2]".
  garbled,
  text
};

constexpr bool is_number(CellKind kind) {
  return kind == CellKind::integer || kind == CellKind::real;
}

struct Cell {
  CellKind kind = CellKind::empty;
  double value = 0;
};

Cell classify(std::string_view text, char decimal);

/// The fast path for a line of plain cells. Cell c goes to `row[slots[c]]` unless that slot is
/// negative. Returns false if the line needs `Records::take`, or a wanted cell is no finite number.
bool parse_plain_line(std::string_view line, Dialect dialect, std::span<const int> slots,
                      double* row);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

std::string lower_case(std::string_view text);

/// Whether `word` is one of `words`, which each have a '|' on both sides.
bool is_among(std::string_view word, std::string_view words);

}  // namespace hullscope::readers
