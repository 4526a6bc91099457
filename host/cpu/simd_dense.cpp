// The float64 loops behind covariances, changes of coordinates and factorisations. The product
// packs its operands and keeps a tile of the result in registers, as in Goto and van de Geijn,
// "Anatomy of high-performance matrix multiplication" (2008).

#include <algorithm>
#include <memory>

#include "host/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/simd_dense.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hullscope::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, 8>;
constexpr int lanes = hn::MaxLanes(Doubles());
constexpr int tile_rows = 6;
/// A tile of this many vectors a row fills the registers.
constexpr int tile_vectors = lanes == 8 ? 4 : 2;
/// A strip of this many rows of b stays in the first-level cache while all the rows of `a` are
/// multiplied by it.
constexpr int strip_length = 128;

/// Copies `count` columns of `from`, times `sign`, into rows of `Width` that are padded with zeros.
template <int Width>
void pack(Strided from, int rows, int count, double sign, double* HWY_RESTRICT to) {
  for (int k = 0; k < rows; ++k, to += Width) {
    const double* HWY_RESTRICT row = from.data + k * from.row_step;
    if (count == Width && from.column_step == 1) {
      for (int c = 0; c < Width; ++c) to[c] = sign * row[c];
    } else {
      for (int c = 0; c < count; ++c) to[c] = sign * row[c * from.column_step];
      for (int c = count; c < Width; ++c) to[c] = 0;
    }
  }
}

/// Adds `length` products to a tile of `out`, or to zero unless it is to `resume`.
template <int Vectors>
HWY_INLINE void multiply_tile(const double* const (&a)[tile_rows], std::ptrdiff_t a_step,
                              const double* strip, int length, double* const (&out)[tile_rows],
                              bool resume) {
  const Doubles tag;
  hn::Vec<Doubles> sums[tile_rows][Vectors];
  HWY_UNROLL(6)
  for (int i = 0; i < tile_rows; ++i) {
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) {
      sums[i][v] = resume ? hn::LoadU(tag, out[i] + v * lanes) : hn::Zero(tag);
    }
  }
  for (int k = 0; k < length; ++k, strip += Vectors * lanes) {
    HWY_UNROLL(6)
    for (int i = 0; i < tile_rows; ++i) {
      const auto factor = hn::Set(tag, a[i][k * a_step]);
      HWY_UNROLL(4)
      for (int v = 0; v < Vectors; ++v) {
        sums[i][v] = hn::MulAdd(factor, hn::Load(tag, strip + v * lanes), sums[i][v]);
      }
    }
  }
  HWY_UNROLL(6)
  for (int i = 0; i < tile_rows; ++i) {
    HWY_UNROLL(4)
    for (int v = 0; v < Vectors; ++v) hn::StoreU(sums[i][v], tag, out[i] + v * lanes);
  }
}

/// Computes the first columns of a product that is at most one strip long. `packed`, if not null,
/// holds `a` tile by tile.
template <int Vectors>
void multiply_strip(const DenseProduct& p, const double* packed, bool resume) {
  constexpr int width = Vectors * lanes;
  const int count = std::min(width, p.width);
  HWY_ALIGN double strip[strip_length * width];
  pack<width>(p.b, p.inner, count, p.update == Update::subtract ? -1 : 1, strip);
  // A tile that overhangs the result is computed here.
  double edge[tile_rows][width] = {};
  for (int row = 0; row < p.rows; row += tile_rows) {
    const int rows = std::min(tile_rows, p.rows - row);
    const double* a[tile_rows];
    double* out[tile_rows];
    double* const corner = p.out + row * p.out_stride;
    for (int i = 0; i < tile_rows; ++i) {
      a[i] = packed != nullptr ? packed + row * p.inner + i
                               : p.a.from(row + std::min(i, rows - 1), 0).data;
      out[i] = i < rows && count == width ? corner + i * p.out_stride : edge[i];
      if (resume && i < rows && count < width)
        std::copy_n(corner + i * p.out_stride, count, edge[i]);
      if (row + tile_rows + i >= p.rows) continue;
      for (int c = 0; c < count; c += 8)
        __builtin_prefetch(corner + (tile_rows + i) * p.out_stride + c);
    }
    multiply_tile<Vectors>(a, packed != nullptr ? tile_rows : p.a.column_step, strip, p.inner, out,
                           resume);
    for (int i = 0; i < rows && count < width; ++i) {
      std::copy_n(edge[i], count, corner + i * p.out_stride);
    }
  }
}

void multiply_tiles(const DenseProduct& product) {
  // Packing `a` pays if several strips use it.
  std::unique_ptr<double[]> packed;
  if (product.width > 2 * tile_vectors * lanes) {
    packed = std::make_unique_for_overwrite<double[]>(std::size_t{strip_length} *
                                                      (product.rows + tile_rows));
  }
  for (int first = 0; first == 0 || first < product.inner; first += strip_length) {
    DenseProduct part = product;
    part.inner = std::min(strip_length, product.inner - first);
    part.a = product.a.from(0, first);
    part.b = product.b.from(first, 0);
    for (int row = 0; packed && row < part.rows; row += tile_rows) {
      pack<tile_rows>(part.a.from(row, 0).transposed(), part.inner,
                      std::min(tile_rows, part.rows - row), 1, packed.get() + row * part.inner);
    }
    const bool resume = product.update != Update::assign || first > 0;
    while (part.width > 0) {
      const int vectors = part.width > 3 * lanes ? tile_vectors : part.width > lanes ? 2 : 1;
      auto* multiply = multiply_strip<tile_vectors>;
      if (vectors == 2) multiply = multiply_strip<2>;
      if (vectors == 1) multiply = multiply_strip<1>;
      multiply(part, packed.get(), resume);
      const int done = std::min(vectors * lanes, part.width);
      part.b = part.b.from(0, done);
      part.out += done;
      part.width -= done;
    }
  }
}

void reflect_left(const DenseBlock& block, const double* v, double tau) {
  const Doubles tag;
  const int rows = block.rows;
  const int whole = rows / lanes * lanes;
  for (int c = 0; c < block.columns; ++c) {
    double* x = block.data + c * block.stride;
    auto sums = hn::Zero(tag);
    for (int r = 0; r < whole; r += lanes) {
      sums = hn::MulAdd(hn::LoadU(tag, x + r), hn::LoadU(tag, v + r), sums);
    }
    double along = hn::GetLane(hn::SumOfLanes(tag, sums));
    for (int r = whole; r < rows; ++r) along += x[r] * v[r];
    along *= -tau;
    for (int r = 0; r < whole; r += lanes) {
      hn::StoreU(hn::MulAdd(hn::Set(tag, along), hn::LoadU(tag, v + r), hn::LoadU(tag, x + r)), tag,
                 x + r);
    }
    for (int r = whole; r < rows; ++r) x[r] += along * v[r];
  }
}

/// Reflects `Vectors` vectors' worth of the block's rows, starting at `x`.
template <int Vectors, class Tag>
HWY_INLINE void reflect_rows(Tag tag, double* x, std::ptrdiff_t stride, int columns,
                             const double* v, double tau) {
  const std::ptrdiff_t size = hn::Lanes(tag);
  hn::Vec<Tag> along[Vectors];
  for (auto& sum : along) sum = hn::Zero(tag);
  for (int c = 0; c < columns; ++c) {
    for (int i = 0; i < Vectors; ++i) {
      along[i] =
          hn::MulAdd(hn::Set(tag, v[c]), hn::LoadU(tag, x + c * stride + i * size), along[i]);
    }
  }
  for (int c = 0; c < columns; ++c) {
    const auto factor = hn::Set(tag, -tau * v[c]);
    for (int i = 0; i < Vectors; ++i) {
      double* place = x + c * stride + i * size;
      hn::StoreU(hn::MulAdd(factor, along[i], hn::LoadU(tag, place)), tag, place);
    }
  }
}

void reflect_right(const DenseBlock& block, const double* v, double tau) {
  const auto [data, stride, rows, columns] = block;
  int row = 0;
  for (; row + 4 * lanes <= rows; row += 4 * lanes) {
    reflect_rows<4>(Doubles(), data + row, stride, columns, v, tau);
  }
  for (; row + lanes <= rows; row += lanes) {
    reflect_rows<1>(Doubles(), data + row, stride, columns, v, tau);
  }
  for (; row < rows; ++row) {
    reflect_rows<1>(hn::CappedTag<double, 1>(), data + row, stride, columns, v, tau);
  }
}

void rotate(const DenseBlock& block, const double* cosines, const double* sines) {
  const auto [data, stride, rows, columns] = block;
  for (int i = 0; i + 1 < columns; ++i) {
    double* HWY_RESTRICT x = data + i * stride;
    double* HWY_RESTRICT y = x + stride;
    const double c = cosines[i];
    const double s = sines[i];
    const auto turn = [&](auto tag, int r) {
      const auto first = hn::LoadU(tag, x + r);
      const auto second = hn::LoadU(tag, y + r);
      hn::StoreU(hn::MulAdd(hn::Set(tag, c), first, hn::Mul(hn::Set(tag, s), second)), tag, x + r);
      hn::StoreU(hn::NegMulAdd(hn::Set(tag, s), first, hn::Mul(hn::Set(tag, c), second)), tag,
                 y + r);
    };
    int r = 0;
    for (; r + lanes <= rows; r += lanes) turn(Doubles(), r);
    for (; r < rows; ++r) turn(hn::CappedTag<double, 1>(), r);
  }
}

DenseKernels dense_loops() { return {multiply_tiles, reflect_left, reflect_right, rotate}; }

}  // namespace hullscope::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hullscope::detail {

DenseKernels dense_kernels(SimdPath path) { return HULLSCOPE_CHOOSE_SIMD(path, dense_loops)(); }

}  // namespace hullscope::detail
#endif
