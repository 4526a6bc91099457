#pragma once

// Splits a text into lines and cells, with the quotes of RFC 4180, and tells what a cell holds.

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

/// An `integer` is written with digits alone, or as True or False. A `garbled` cell is a quantity
/// in a form that is not read, such as "1,234.5", "12%" or "[0.1 ... 0.2]".
enum class CellKind { empty, missing, text, garbled, integer, real, vector };

constexpr bool is_number(CellKind k) { return k == CellKind::integer || k == CellKind::real; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

struct Cell {
  CellKind kind = CellKind::empty;
  /// A number's value, or a vector's length.
  double value = 0;
};

Cell classify(std::string_view text, char decimal);
/// Reads "[1, 2]", "tensor([1., 2.])" or "1.5 2.5" into empty `values`, and gives the cell's kind.
CellKind parse_vector(std::string_view text, std::vector<double>& values);
/// Whether `word`, in lower case, is one of `words`, which each have a '|' on both sides.
bool is_among(std::string_view word, std::string_view words);

/// A position in a text. It passes over a byte-order mark and blank lines.
class Records {
 public:
  explicit Records(std::string_view text, Dialect dialect = {});

  [[nodiscard]] bool done() const { return rest_.empty(); }
  [[nodiscard]] std::string_view line() const { return line_; }
  [[nodiscard]] std::int64_t line_number() const { return number_; }
  [[nodiscard]] std::size_t bytes_left() const { return rest_.size(); }
  [[nodiscard]] std::size_t most_lines() const;
  [[nodiscard]] bool is_comment() const;
  /// Whether the line has another cell.
  [[nodiscard]] bool more() const { return more_; }

  void skip_line();
  /// The next cell, without quotes or blanks around it. A quoted one may span lines.
  std::string_view take_cell();
  /// Reads plain finite numbers into `row` at `slots`, up to a negative slot, and counts them.
  std::size_t take_numbers(std::span<const int> slots, double* row);
  /// Takes the remaining cells, and moves to the next line.
  std::vector<std::string> take();

  Dialect dialect;

 private:
  void next_line();
  [[nodiscard]] const char* line_end() const { return line_.data() + line_.size(); }
  [[nodiscard]] const char* after_blanks(const char* at) const;
  bool end_cell(const char* at);

  std::string_view rest_;
  std::string_view line_;
  std::size_t line_bytes_ = 0;  // With the line's ending.
  const char* cell_ = nullptr;
  bool more_ = true;
  char newline_ = '\n';
  std::int64_t number_ = 0;
};

}  // namespace hullscope::readers
