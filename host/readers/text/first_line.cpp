#include "host/readers/text/first_line.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace hullscope::readers {
namespace {

using Numbers = std::vector<double>;

/// The cells of `row` in the columns where `line` has numbers. Empty unless all are numbers.
Numbers numbers_under(const Sample::Row& line, const Sample::Row& row) {
  if (row.comment || row.values.size() < line.values.size()) return {};
  Numbers numbers;
  for (std::size_t c = 0; c < line.values.size(); ++c) {
    if (!is_number(line.values[c].kind)) continue;
    if (!is_number(row.values[c].kind)) return {};
    numbers.push_back(row.values[c].value);
  }
  return numbers;
}

std::vector<Numbers> table_under(const Sample::Row& line, SampleRows below) {
  std::vector<Numbers> table;
  for (const Sample::Row& row : below) {
    if (Numbers numbers = numbers_under(line, row); !numbers.empty()) {
      table.push_back(std::move(numbers));
    }
  }
  if (std::ssize(table) < convincing_rows) table.clear();
  return table;
}

bool in_integers(const Sample::Row& row) {
  return row.numbers > 0 && std::ranges::count(row.values, CellKind::real, &Cell::kind) == 0;
}

bool rises(const Numbers& numbers) {
  return std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end();
}

bool is_evenly_spaced(const Numbers& numbers) {
  const double step = numbers[1] - numbers[0];
  const auto uneven = [step](double a, double b) {
    return !(std::abs(b - a - step) < 1e-6 * std::abs(step));
  };
  return std::ranges::adjacent_find(numbers, uneven) == numbers.end();
}

/// Whether most numbers miss their column's range by more than twice its width.
bool is_far_out(const Numbers& numbers, const std::vector<Numbers>& table) {
  std::size_t far = 0;
  for (std::size_t c = 0; c < numbers.size(); ++c) {
    const auto [low, high] =
        std::ranges::minmax_element(table, {}, [c](const Numbers& row) { return row[c]; });
    const double margin = 2 * ((*high)[c] - (*low)[c]);
    far += numbers[c] < (*low)[c] - margin || numbers[c] > (*high)[c] + margin;
  }
  return 2 * far > numbers.size();
}

}  // namespace

bool is_whole_above_fractions(const Sample::Row& line, SampleRows below) {
  if (!in_integers(line) || table_under(line, below).empty()) return false;
  const Numbers numbers = numbers_under(line, line);
  if (numbers.size() > 1 && std::ranges::count(numbers, numbers[0]) == std::ssize(numbers)) {
    return false;
  }
  // The next two lines may be further levels of the header.
  return std::ranges::none_of(below.subspan(2), in_integers);
}

std::string_view oddity(const Sample::Row& line, SampleRows below) {
  const std::vector<Numbers> table = table_under(line, below);
  const Numbers numbers = numbers_under(line, line);
  if (table.empty() || numbers.empty()) return "";
  if (is_whole_above_fractions(line, below)) return "whole numbers above fractions";
  if (is_far_out(numbers, table)) return "numbers far from all others";
  const auto only_here = [&](bool (*has_shape)(const Numbers&)) {
    return has_shape(numbers) && 4 * std::ranges::count_if(table, has_shape) < std::ssize(table);
  };
  // Shorter lines take these shapes by chance.
  const bool whole = in_integers(line);
  if (numbers.size() >= (whole ? 4 : 3) && only_here(is_evenly_spaced)) {
    return "evenly spaced numbers";
  }
  return numbers.size() >= (whole ? 4 : 8) && only_here(rises) ? "rising numbers" : "";
}

}  // namespace hullscope::readers
