// Distances between all the pairs of two tiles of rows. Each lane of a vector holds another row, as
// in a matrix product, so a tile needs few loads and no sum across lanes.

#include <algorithm>

#include "host/cpu/simd_pairs.hpp"
#include "host/kernels/team.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/simd_pairs.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hullscope::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Doubles = hn::CappedTag<double, PairKernel::panel_rows>;
constexpr int lanes = hn::MaxLanes(Doubles());
/// The sums of this many queries, with this many vectors of rows each, stay in registers.
constexpr int held_queries = lanes == 8 ? 8 : 4;
constexpr int held_vectors = lanes == 8 ? 3 : 2;
constexpr int held = held_queries * held_vectors;

/// Sums the squared differences over `count` packed columns.
HWY_INLINE void sum_squares(const double* query, const double* const* rows, int first, int count,
                            hn::Vec<Doubles>* out) {
  const Doubles tag;
  hn::Vec<Doubles> sums[held];
#pragma GCC unroll 24
  for (auto& sum : sums) sum = hn::Zero(tag);
  const std::ptrdiff_t step = PairKernel::panel_rows;
  for (std::ptrdiff_t at = first * step; at < (first + count) * step; at += step) {
    hn::Vec<Doubles> values[held_vectors];
#pragma GCC unroll 3
    for (int v = 0; v < held_vectors; ++v) values[v] = hn::Load(tag, rows[v] + at);
#pragma GCC unroll 8
    for (int q = 0; q < held_queries; ++q) {
      const auto centre = hn::Set(tag, query[at + q]);
#pragma GCC unroll 3
      for (int v = 0; v < held_vectors; ++v) {
        const auto difference = hn::Sub(values[v], centre);
        auto& sum = sums[q * held_vectors + v];
        sum = hn::MulAdd(difference, difference, sum);
      }
    }
  }
#pragma GCC unroll 24
  for (int i = 0; i < held; ++i) out[i] = sums[i];
}

void measure_tile(const double* queries, const double* rows, int part_columns, double* out,
                  std::ptrdiff_t out_stride) {
  constexpr int panel = PairKernel::panel_rows;
  const auto place = [part_columns](int row) {
    return std::ptrdiff_t{row / panel} * panel * partial_sums * part_columns + row % panel;
  };
  for (int row = 0; row < PairKernel::tile_rows; row += held_vectors * lanes) {
    const double* vectors[held_vectors];
    for (int v = 0; v < held_vectors; ++v) vectors[v] = rows + place(row + v * lanes);
    for (int query = 0; query < PairKernel::tile_rows; query += held_queries) {
      hn::Vec<Doubles> parts[partial_sums][held];
#pragma GCC unroll 1
      for (int p = 0; p < partial_sums; ++p)
        sum_squares(queries + place(query), vectors, p * part_columns, part_columns, parts[p]);
      for (int i = 0; i < held; ++i) {
        // This is the order in which every team adds the partial sums of `row_sums`.
        const auto pair = [&](int p) HWY_ATTR { return hn::Add(parts[p][i], parts[p + 4][i]); };
        const auto total = hn::Add(hn::Add(pair(0), pair(2)), hn::Add(pair(1), pair(3)));
        hn::StoreU(hn::Sqrt(total), Doubles(),
                   out + (query + i / held_vectors) * out_stride + row + i % held_vectors * lanes);
      }
    }
  }
}

PairKernel pair_loop() {
  // Without a fused multiply-add the bits would differ from those of `row_sums`.
  constexpr bool fuses = HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128;
  return {fuses ? measure_tile : nullptr};
}

}  // namespace hullscope::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hullscope::detail {

PairKernel pair_kernel(SimdPath path) { return HULLSCOPE_CHOOSE_SIMD(path, pair_loop)(); }

}  // namespace hullscope::detail
#endif
