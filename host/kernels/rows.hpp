#pragma once

#include "host/base/portable.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope::detail {

/// An IEEE binary16 value.
struct Float16 {
  std::uint16_t bits;

  HULLSCOPE_PORTABLE explicit operator double() const { return static_cast<float>(*this); }
  HULLSCOPE_PORTABLE explicit operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    // Selecting with integers keeps the conversion vectorisable, and no float32 subnormal arises.
    const auto subnormal = bits_as<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
    const std::uint32_t normal = (magnitude << 13U) + ((magnitude >= 0x7c00U ? 224U : 112U) << 23U);
    return bits_as<float>((magnitude < 0x400U ? subnormal : normal) | (bits & 0x8000U) << 16U);
  }
};

struct BFloat16 {
  std::uint16_t bits;

  HULLSCOPE_PORTABLE explicit operator double() const { return static_cast<float>(*this); }
  HULLSCOPE_PORTABLE explicit operator float() const {
    return bits_as<float>(static_cast<std::uint32_t>(bits) << 16U);
  }
};

/// The product of a and b, rounded before any further use. The compiler may fuse a plain product
/// with a later sum on one back end and not on another, which would change the bits.
HULLSCOPE_PORTABLE double rounded_product(double a, double b) { return std::fma(a, b, 0.0); }

/// A block of the caller's rows in back-end memory, each row contiguous.
struct RowBlock {
  const void* data = nullptr;
  ElementType type = ElementType::float32;
  int count = 0;
  int width = 0;
  std::int64_t stride = 0;
  /// The number of this block's first row in the whole set.
  std::int64_t first = 0;
  /// If not null, row i stands for its values times factors[i * factor_stride]. Only the neighbour
  /// search and the estimators of dimension take such blocks.
  const double* factors = nullptr;
  std::int64_t factor_stride = 1;

  [[nodiscard]] HULLSCOPE_PORTABLE double factor(std::int64_t row) const {
    return factors != nullptr ? factors[row * factor_stride] : 1;
  }

  /// Calls body(pointer to the first element) with the pointer's real type.
  template <class Body>
  HULLSCOPE_PORTABLE void visit(Body body) const {
    if (type == ElementType::float32) {
      body(static_cast<const float*>(data));
    } else if (type == ElementType::float64) {
      body(static_cast<const double*>(data));
    } else if (type == ElementType::float16) {
      body(static_cast<const Float16*>(data));
    } else {
      body(static_cast<const BFloat16*>(data));
    }
  }
};

}  // namespace hullscope::detail
