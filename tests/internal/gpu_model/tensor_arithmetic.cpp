#include "tests/internal/gpu_model/tensor_arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace hullscope::test {

const std::vector<float> float16_values = [] {
  std::vector<float> values(1 << 16);
  for (int bits = 0; bits < 1 << 16; ++bits) {
    const int exponent = bits / 1024 % 32;
    const int fraction = bits % 1024;
    double value =
        exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(1024 + fraction, exponent - 25);
    if (exponent == 31) value = fraction == 0 ? HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
    values[bits] = static_cast<float>(bits < 1 << 15 ? value : -value);
  }
  return values;
}();

namespace {

/// The power of two at or below a positive number.
float leading_bit(float value) {
  return std::bit_cast<float>(std::bit_cast<std::uint32_t>(value) & 0x7f800000U);
}

/// Drops the 29 bits that a double has beyond a float.
float truncated(double value) {
  return static_cast<float>(
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) >> 29U << 29U));
}

}  // namespace

// Zeros of A change nothing, and padding makes most of them zero.
template <int N>
void TensorOperation<N>::accumulate() {
  for (int m = 0; m < 16; ++m) {
    int used[16];
    int count = 0;
    for (int k = 0; k < 16; ++k) {
      if (a[m][k] != 0) used[count++] = k;
    }
    if (count == 0) continue;

    float largest[N];
    float per_unit[N];
    std::int32_t units[N];
    // The floor is below any product but zero.
    for (int n = 0; n < N; ++n) largest[n] = std::max(std::fabs(sums[m][n]), 0x1p-100F);
    for (int i = 0; i < count; ++i) {
      const int k = used[i];
      for (int n = 0; n < N; ++n) largest[n] = std::max(largest[n], std::fabs(a[m][k] * b[k][n]));
    }
    for (int n = 0; n < N; ++n) {
      per_unit[n] = 0x1p23F / leading_bit(largest[n]);
      units[n] = static_cast<std::int32_t>(sums[m][n] * per_unit[n]);
    }
    for (int i = 0; i < count; ++i) {
      const int k = used[i];
      for (int n = 0; n < N; ++n)
        units[n] += static_cast<std::int32_t>(a[m][k] * b[k][n] * per_unit[n]);
    }
    for (int n = 0; n < N; ++n) sums[m][n] = truncated(units[n]) / per_unit[n];
  }
}

template struct TensorOperation<8>;
template struct TensorOperation<128>;

}  // namespace hullscope::test
