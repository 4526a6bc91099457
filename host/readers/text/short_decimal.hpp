#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace hullscope::detail {

/// The leading digits among eight characters.
struct DigitRun {
  std::uint64_t value = 0;
  int count = 0;

  explicit DigitRun(const char* text) {
    static_assert(std::endian::native == std::endian::little);
    constexpr std::uint64_t each = 0x0101010101010101;
    std::uint64_t bytes = 0;
    std::memcpy(&bytes, text, 8);
    bytes ^= '0' * each;
    // A byte above 9 sets its top bit. A carry can spoil only the bytes after it.
    count = std::countr_zero(((bytes + (0x80 - 10) * each) | bytes) & 0x80 * each) / 8;
    // The digits move to the end, behind zeros. Then neighbours merge: pairs, fours, all eight.
    bytes = bytes << (32 - 4 * count) << (32 - 4 * count);
    bytes = (bytes * 10 + (bytes >> 8)) & 0x00ff00ff00ff00ff;
    bytes = (bytes * 100 + (bytes >> 16)) & 0x0000ffff0000ffff;
    value = (bytes * 10000 + (bytes >> 32)) & 0xffffffff;
  }
};

/// Reads the form that most embeddings take, such as -0.1234567: one digit, the mark and up to 14
/// more. Returns its end, or null for any other form or within 20 characters of `last`.
///
/// A general parser mispredicts a branch on the length of nearly every such number; this has none.
/// The digits and the power of ten are exact in a double, so their quotient is correctly rounded.
inline const char* scan_short_decimal(const char* first, const char* last, char decimal,
                                      double& value) {
  static constexpr auto powers = [] {
    std::array<std::uint64_t, 15> table{1};
    for (std::size_t i = 1; i < table.size(); ++i) table[i] = 10 * table[i - 1];
    return table;
  }();
  if (last - first < 20) return nullptr;
  const auto negative = static_cast<std::uint64_t>(*first == '-');
  first += negative;
  const auto units = static_cast<unsigned char>(first[0] - '0');
  if (units > 9 || first[1] != decimal) return nullptr;
  const DigitRun high(first + 2);
  // It is empty unless the first run is full.
  const DigitRun low(first + 2 + high.count);
  const int places = high.count + low.count;
  const char* end = first + 2 + places;
  if (places > 14 || (*end | 0x20) == 'e') return nullptr;
  const auto digits = static_cast<std::int64_t>(units * powers[places] +
                                                high.value * powers[low.count] + low.value);
  const double size =
      static_cast<double>(digits) / static_cast<double>(static_cast<std::int64_t>(powers[places]));
  value = std::bit_cast<double>(std::bit_cast<std::uint64_t>(size) | negative << 63);
  return end;
}

}  // namespace hullscope::detail
