#pragma once

#include <cstdint>
#include <vector>

namespace hullscope::test {

/// The value of each binary16 number by its bits, from the definition of the format.
extern const std::vector<float> float16_values;

/// One tensor-core operation on 16 x 16 values of A and 16 x N of B.
template <int N>
struct TensorOperation {
  float a[16][16];
  float b[16][N];
  float sums[16][N];

  /// sums += a b, as inexactly as any tensor core is known to: the products are exact, but a sum's
  /// 17 terms are each cut towards zero at the 24th bit of the largest, and so is their total.
  void accumulate();
};

}  // namespace hullscope::test
