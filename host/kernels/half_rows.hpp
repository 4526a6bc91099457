#pragma once

// Scans and solvers work on centred float32 coordinates. A copy of those would triple the memory of
// half-precision rows, so the CPU computes them from the caller's values whenever it reads them.

#include "host/kernels/rows.hpp"

namespace hullscope::detail {

/// One row's coordinates.
template <class Half>
struct HalfRow {
  const Half* values;
  const float* shift;
  float scale;

  HULLSCOPE_PORTABLE float operator[](int c) const {
    return static_cast<float>(values[c]) * scale + shift[c];
  }
};

/// Rows of float16 or bfloat16 values, whose coordinates are value * scale + shift[column]. The
/// scale is a power of two, so only the sum is rounded.
struct HalfRows {
  const void* data = nullptr;
  std::int64_t stride = 0;
  const float* shift = nullptr;
  float scale = 1;
  ElementType type = ElementType::bfloat16;

  /// Calls body(row_at), where row_at(i) is the `HalfRow` of row i.
  template <class Body>
  HULLSCOPE_PORTABLE void visit(Body body) const {
    const auto visit_as = [&]<class Half>(const Half* values) {
      body([&, values](std::int64_t row) {
        return HalfRow<Half>{values + row * stride, shift, scale};
      });
    };
    if (type == ElementType::float16) {
      visit_as(static_cast<const Float16*>(data));
    } else {
      visit_as(static_cast<const BFloat16*>(data));
    }
  }
};

}  // namespace hullscope::detail
