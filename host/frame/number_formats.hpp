#pragma once

#include <vector>

#include "host/data/dataset.hpp"

namespace hullscope::detail {

/// The grid to which a column's values were last rounded. It is judged from the values, so that
/// widening them to float64, or printing them as text, does not hide it.
struct NumberFormat {
  /// The significant bits: 8 for bfloat16, 11 for float16, 24 or 53.
  int bits = 53;
  /// The value of the last decimal place, after printing as by %.4f; otherwise 0.
  double last_place = 0;
  /// The significant decimal digits, after printing as by %.6g; otherwise 0.
  int digits = 0;
  /// Whether the values may be float32 ones that were printed, with too few digits to tell.
  bool maybe_float32 = false;

  /// The spacing of the binary format at a value, over the value. It is 0 at 0.
  [[nodiscard]] double binary_share(double value) const;
  /// The same for the significant decimal digits.
  [[nodiscard]] double decimal_share(double value) const;
  /// The spacing of the binary format near 0, which matters only in float16.
  [[nodiscard]] double least_step() const { return bits == 11 ? 0x1p-24 : 0; }
  /// The roundoff of the arithmetic that is likely to have produced the values.
  [[nodiscard]] double arithmetic_roundoff() const {
    return bits <= 24 || maybe_float32 ? float32_roundoff : float64_roundoff;
  }
};

/// Each column's format. A column of integers is exact, and so has the finest format.
std::vector<NumberFormat> find_number_formats(const Dataset& data);

}  // namespace hullscope::detail
