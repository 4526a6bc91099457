// The float64 matrix product behind covariances and changes of coordinates. It packs a strip of b
// and keeps a tile of the result in registers, as in Goto and van de Geijn, "Anatomy of
// high-performance matrix multiplication" (2008).

#include <algorithm>

#include "host/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/simd_dense.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hullscope::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr int tile_rows = 6;
/// A strip of this many rows of b stays in the first-level cache while all the rows of `a` are
/// multiplied by it.
constexpr int strip_length = 128;

/// Each element of the result is one chain of multiply-adds in the order of k, so its bits do not
/// depend on how the rows are divided among tiles or threads.
template <int Vectors>
void multiply_strip(const DenseProduct& p, int column, int first, int last) {
  const hn::CappedTag<double, 8> tag;
  constexpr int lanes = hn::MaxLanes(tag);
  HWY_ALIGN double strip[strip_length][Vectors * lanes];
  for (int k = first; k < last; ++k) {
    std::copy_n(p.b + k * p.stride + column, Vectors * lanes, strip[k - first]);
  }
  const bool resume = p.accumulate || first > 0;
  for (int row = 0; row < p.rows; row += tile_rows) {
    hn::Vec<decltype(tag)> sums[tile_rows][Vectors];
    const double* a[tile_rows];
    double* out[tile_rows];
    for (int i = 0; i < tile_rows; ++i) {
      const int r = std::min(row + i, p.rows - 1);
      a[i] = p.a + r * p.a_row_step;
      out[i] = p.out + r * p.stride + column;
      for (int v = 0; v < Vectors; ++v) {
        sums[i][v] = resume ? hn::LoadU(tag, out[i] + v * lanes) : hn::Zero(tag);
      }
    }
    for (int k = first; k < last; ++k) {
      for (int i = 0; i < tile_rows; ++i) {
        const auto factor = hn::Set(tag, a[i][k * p.a_inner_step]);
        for (int v = 0; v < Vectors; ++v) {
          sums[i][v] = hn::MulAdd(factor, hn::Load(tag, strip[k - first] + v * lanes), sums[i][v]);
        }
      }
    }
    for (int i = 0; i < tile_rows; ++i) {
      for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[i][v], tag, out[i] + v * lanes);
    }
  }
}

void multiply_tiles(const DenseProduct& product) {
  constexpr int lanes = hn::MaxLanes(hn::CappedTag<double, 8>());
  for (int first = 0; first < product.inner; first += strip_length) {
    const int last = std::min(first + strip_length, product.inner);
    int column = 0;
    for (; column + 2 * lanes <= product.width; column += 2 * lanes) {
      multiply_strip<2>(product, column, first, last);
    }
    if (column < product.width) multiply_strip<1>(product, column, first, last);
  }
}

}  // namespace hullscope::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hullscope::detail {

void multiply_dense(SimdPath path, const DenseProduct& product) {
  HULLSCOPE_CHOOSE_SIMD(path, multiply_tiles)(product);
}

}  // namespace hullscope::detail
#endif
