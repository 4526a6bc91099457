// The scan's inner tile: a float32 product with the selection fused onto it.

#include <algorithm>
#include <bit>
#include <limits>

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
  const int width = panels.width;
  const float* query[Queries];
  for (int i = 0; i < Queries; ++i) query[i] = lists.queries[active[i]];
  const float* values = panels.values + std::ptrdiff_t{first} * width;
  for (int position = first; position < last; position += panel_rows) {
    Vector left[Queries];
    Vector right[Queries];
    for (int i = 0; i < Queries; ++i) {
      left[i] = hn::LoadU(tag, panels.bias + position);
      right[i] = hn::LoadU(tag, panels.bias + position + lanes);
    }
#pragma GCC unroll 2
    for (int c = 0; c < width; ++c, values += panel_rows) {
      const Vector left_rows = hn::Load(tag, values);
      const Vector right_rows = hn::Load(tag, values + lanes);
      for (int i = 0; i < Queries; ++i) {
        const Vector factor = hn::Set(tag, query[i][c]);
        left[i] = hn::MulAdd(factor, left_rows, left[i]);
        right[i] = hn::MulAdd(factor, right_rows, right[i]);
      }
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

ScanKernels kernels() { return {panel_rows, &sweep<false>, &sweep<true>, &within_reach}; }

}  // namespace hullscope::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hullscope::detail {

ScanKernels scan_kernels(SimdPath path) { return HULLSCOPE_CHOOSE_SIMD(path, kernels)(); }

}  // namespace hullscope::detail
#endif
