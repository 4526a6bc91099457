// The scan's inner tile: a 16-bit product with the selection fused onto it.

#include <algorithm>
#include <bit>
#include <cmath>

#include "host/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/simd_scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace hullscope::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
constexpr int lanes = hn::MaxLanes(Floats());
constexpr int panel_rows = 2 * lanes;

using Integers = hn::RebindToSigned<Floats>;
using Words = hn::Vec<Integers>;

/// Each word of `sum` gains the dot product of the pairs in the same words of `a` and `b`.
HWY_INLINE Words add_pair_products(Words sum, Words a, Words b) {
#if HWY_TARGET == HWY_AVX3
  sum = hn::Add(sum, Words{_mm512_madd_epi16(a.raw, b.raw)});
#elif HWY_TARGET == HWY_AVX2
  // With intrinsics, GCC copies most of the sums to other registers at every step.
  __m256i products;
  asm("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0"
      : "+x"(sum.raw), "=&x"(products)
      : "x"(a.raw), "x"(b.raw));
#elif HWY_TARGET == HWY_NEON
  // Every word of `b` is the same pair.
  const int16x4_t pair = vreinterpret_s16_s32(vget_low_s32(b.raw));
  sum.raw = vmlal_lane_s16(sum.raw, vmovn_s32(a.raw), pair, 0);
  sum.raw = vmlal_lane_s16(sum.raw, vshrn_n_s32(a.raw, 16), pair, 1);
#else
  const auto low = [](Words words) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(words)); };
  sum = hn::Add(
      sum, hn::Add(hn::Mul(low(a), low(b)), hn::Mul(hn::ShiftRight<16>(a), hn::ShiftRight<16>(b))));
#endif
  return sum;
}

Quantised quantise(const float* values, int width, ColumnPair* out) {
  double parts[8] = {};
  int c = 0;
  for (; c + 8 <= width; c += 8) {
#pragma GCC unroll 1
    for (int i = 0; i < 8; ++i) parts[i] += double{values[c + i]} * values[c + i];
  }
  double squared = 0;
  for (; c < width; ++c) squared += double{values[c]} * values[c];
  for (const double part : parts) squared += part;
  // The floor keeps a product of two units a normal number.
  const auto unit = static_cast<float>(std::max(std::sqrt(squared) / units_per_length, 0x1p-60));
  const double inverse = 1.0 / unit;
  auto* whole = reinterpret_cast<std::int16_t*>(out);
  if (width % 2 != 0) whole[width] = 0;
  int total = 0;
  for (c = 0; c < width; ++c) {
    const auto rounded = static_cast<int>(std::rint(values[c] * inverse));
    whole[c] = static_cast<std::int16_t>(rounded);
    total += rounded * rounded;
  }
  return {unit, double{unit} * unit * total};
}

HWY_INLINE std::uint64_t bits_of(hn::Mask<Floats> mask) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(Floats(), mask, bytes);
  return lanes > 8 ? bytes[0] | bytes[1] << 8U : bytes[0];
}

/// Inserts without a branch per key: each becomes the median of itself, its predecessor and the
/// newcomer.
HWY_INLINE void offer(const TopLists& lists, int query, float score, int position) {
  if (!(score > lists.thresholds[query])) return;
  // The addend keeps a zero score's key from being subnormal, and is too small to move any other.
  const double widened = static_cast<double>(score) + 0x1p-300;
  const auto key = std::bit_cast<double>(std::bit_cast<std::uint64_t>(widened) | position);
  const hn::CappedTag<double, 4> tag;
  constexpr int step = hn::MaxLanes(tag);
  constexpr int run = 32;
  double* keys = lists.list(query);
  const auto newcomer = hn::Set(tag, key);
  int i = lists.keep;
  do {
    for (const int end = std::max(i - run, 0); i > end;) {
      i -= step;
      const auto capped = hn::Min(hn::LoadU(tag, keys + i - 1), newcomer);
      hn::StoreU(hn::Max(hn::LoadU(tag, keys + i), capped), tag, keys + i);
    }
  } while (keys[i - 1] < key);
  const auto last = std::bit_cast<std::uint64_t>(keys[lists.keep - 1]) & ~TopLists::position_mask;
  lists.thresholds[query] =
      std::max(lists.thresholds[query], static_cast<float>(std::bit_cast<double>(last)));
}

/// The rare path: some of one query's scores against a panel may enter lists.
template <bool BothWays>
HWY_NOINLINE void offer_panel(const PanelView& panels, int first, const TopLists& lists, int query,
                              const float* scores) {
  const Floats tag;
  std::uint64_t forward = 0;
  std::uint64_t backward = 0;
  HWY_ALIGN float reversed[panel_rows];
  for (int p = 0; p < panel_rows; p += lanes) {
    const Vector score = hn::Load(tag, scores + p);
    forward |= bits_of(hn::Gt(score, hn::Set(tag, lists.thresholds[query]))) << p;
    if constexpr (BothWays) {
      const Vector mirrored = hn::Sub(hn::Add(score, hn::Set(tag, panels.bias[query])),
                                      hn::LoadU(tag, panels.bias + first + p));
      hn::Store(mirrored, tag, reversed + p);
      backward |= bits_of(hn::Gt(mirrored, hn::LoadU(tag, lists.thresholds + first + p))) << p;
    }
  }
  for (; forward != 0; forward &= forward - 1) {
    const int p = std::countr_zero(forward);
    offer(lists, query, scores[p], first + p);
  }
  for (; backward != 0; backward &= backward - 1) {
    const int p = std::countr_zero(backward);
    offer(lists, first + p, reversed[p], query);
  }
}

template <int Queries, bool BothWays>
HWY_INLINE void sweep_tile(const PanelView& panels, int first, int last, const TopLists& lists,
                           const int* active) {
  const Floats tag;
  const int pairs = panels.pairs;
  const ColumnPair* query[Queries];
  for (int i = 0; i < Queries; ++i) query[i] = lists.queries + std::ptrdiff_t{active[i]} * pairs;
  const auto* values =
      reinterpret_cast<const std::int32_t*>(panels.values + std::ptrdiff_t{first} * pairs);
  for (int position = first; position < last; position += panel_rows) {
    Words left_sums[Queries];
    Words right_sums[Queries];
    for (int i = 0; i < Queries; ++i) left_sums[i] = right_sums[i] = hn::Zero(Integers());
    for (int c = 0; c < pairs; ++c, values += panel_rows) {
      const Words left_rows = hn::Load(Integers(), values);
      const Words right_rows = hn::Load(Integers(), values + lanes);
      for (int i = 0; i < Queries; ++i) {
        const Words factor = hn::Set(Integers(), std::bit_cast<std::int32_t>(query[i][c]));
        left_sums[i] = add_pair_products(left_sums[i], left_rows, factor);
        right_sums[i] = add_pair_products(right_sums[i], right_rows, factor);
      }
    }
    const auto score = [&](Words sum, int i, int p) {
      const Vector units =
          hn::Mul(hn::LoadU(tag, panels.units + p), hn::Set(tag, lists.units[active[i]]));
      return hn::MulAdd(hn::ConvertTo(tag, sum), units, hn::LoadU(tag, panels.bias + p));
    };
    Vector left[Queries];
    Vector right[Queries];
    for (int i = 0; i < Queries; ++i) {
      left[i] = score(left_sums[i], i, position);
      right[i] = score(right_sums[i], i, position + lanes);
    }
    unsigned hits = 0;
    HWY_ALIGN float scores[Queries][panel_rows];
    for (int i = 0; i < Queries; ++i) {
      auto hit = hn::Gt(hn::Max(left[i], right[i]), hn::Set(tag, lists.thresholds[active[i]]));
      if constexpr (BothWays) {
        const Vector own_bias = hn::Set(tag, panels.bias[active[i]]);
        for (int half = 0; half < 2; ++half) {
          const int p = position + half * lanes;
          const Vector mirrored = hn::Sub(hn::Add(half == 0 ? left[i] : right[i], own_bias),
                                          hn::LoadU(tag, panels.bias + p));
          hit = hn::Or(hit, hn::Gt(mirrored, hn::LoadU(tag, lists.thresholds + p)));
        }
      }
      hits |= (hn::AllFalse(tag, hit) ? 0U : 1U) << i;
      hn::Store(left[i], tag, scores[i]);
      hn::Store(right[i], tag, scores[i] + lanes);
    }
    for (; hits != 0; hits &= hits - 1) {
      const int i = std::countr_zero(hits);
      offer_panel<BothWays>(panels, position, lists, active[i], scores[i]);
    }
  }
}

template <bool BothWays>
void sweep(const PanelView& panels, int first, int last, const TopLists& lists, const int* active,
           int count) {
  for (; count >= 6; count -= 6, active += 6) {
    sweep_tile<6, BothWays>(panels, first, last, lists, active);
  }
  for (; count >= 3; count -= 3, active += 3) {
    sweep_tile<3, BothWays>(panels, first, last, lists, active);
  }
  for (; count >= 1; --count, ++active) sweep_tile<1, BothWays>(panels, first, last, lists, active);
}

std::uint64_t within_reach(const float* points, int axes, const float* box, const float* reach,
                           std::uint64_t active) {
  const Floats tag;
  constexpr int vectors = std::min(4, group_size / lanes);
  std::uint64_t near = 0;
  for (int first = 0; first < group_size && (active >> first) != 0; first += vectors * lanes) {
    Vector squares[vectors];
    for (Vector& sum : squares) sum = hn::Zero(tag);
    for (int axis = 0; axis < axes; ++axis) {
      const Vector low = hn::Set(tag, box[axis]);
      const Vector high = hn::Set(tag, box[box_axes + axis]);
      for (int v = 0; v < vectors; ++v) {
        const Vector point = hn::LoadU(tag, points + axis * group_size + first + v * lanes);
        const Vector gap = hn::Sub(point, hn::Min(hn::Max(point, low), high));
        squares[v] = hn::MulAdd(gap, gap, squares[v]);
      }
    }
    for (int v = 0; v < vectors; ++v) {
      const int offset = first + v * lanes;
      near |= bits_of(hn::Le(squares[v], hn::LoadU(tag, reach + offset))) << offset;
    }
  }
  return near & active;
}

ScanKernels kernels() {
  return {panel_rows, &quantise, &sweep<false>, &sweep<true>, &within_reach};
}

}  // namespace hullscope::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hullscope::detail {

ScanKernels scan_kernels(SimdPath path) { return HULLSCOPE_CHOOSE_SIMD(path, kernels)(); }

}  // namespace hullscope::detail
#endif
