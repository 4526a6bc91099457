#include "host/frame/decimal_rounding.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "host/frame/affine_map.hpp"

namespace hullscope::detail {
namespace {

/// The shortest decimal that identifies a value.
struct Decimal {
  int digits = 0;
  /// Those after the point.
  int places = 0;
};

template <class T>
Decimal shortest(T value) {
  std::array<char, 32> text{};
  char* end = std::to_chars(text.data(), text.data() + text.size() - 1, std::abs(value),
                            std::chars_format::scientific)
                  .ptr;
  const char* exponent = std::find(text.data(), end, 'e');
  const int digits = std::max(static_cast<int>(exponent - text.data()) - 1, 1);
  return {digits, digits - 1 - std::atoi(exponent + 1)};
}

}  // namespace

DecimalRounding find_decimal_rounding(const Dataset& data) {
  const HeldRows sample = data.sample(std::max(8, 256 / data.width()));
  const std::vector<double> rows = download_rows(data.backend(), sample.block);
  std::vector<Decimal> decimals;
  for (std::size_t first = 0; first < rows.size(); first += data.width()) {
    const double* values = &rows[first];
    for (int c = 0; c < data.width(); ++c) {
      const Column& column = data.columns()[c];
      if (values[c] == 0 || column.roundoff == 0 || column.deviation == 0) continue;
      const bool narrow = column.roundoff == float32_roundoff;
      decimals.push_back(narrow ? shortest(static_cast<float>(values[c])) : shortest(values[c]));
      // Most data ends here, in its first row.
      if (decimals.back().digits > (narrow ? 7 : 14)) return {};
    }
  }
  if (decimals.size() < 32) return {};
  const int digits = std::ranges::max(decimals, {}, &Decimal::digits).digits;
  const int places = std::ranges::max(decimals, {}, &Decimal::places).places;
  // Nine values in ten use all that their format allows; the tenth ends in a zero.
  const auto full_digits = std::ranges::count(decimals, digits, &Decimal::digits);
  const auto full_places = std::ranges::count(decimals, places, &Decimal::places);
  if (digits < 5 || 2 * std::max(full_digits, full_places) < std::ssize(decimals)) return {};
  if (full_places >= full_digits) return {.absolute = std::pow(10.0, -places)};
  return {.relative = std::pow(10.0, 1 - digits)};
}

}  // namespace hullscope::detail
