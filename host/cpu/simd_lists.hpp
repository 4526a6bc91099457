// The running lists of a scan. This has no include guard, because simd_scan.cpp includes it once
// for each instruction set.
//
// A list takes every score above its threshold, unsorted, and is cut back when it is full. That
// costs a few cycles a score whatever its length, where keeping it sorted would not.

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "host/base/portable.hpp"
#include "host/cpu/simd.hpp"

HWY_BEFORE_NAMESPACE();
namespace hullscope::detail::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Floats>;
using Integers = hn::RebindToSigned<Floats>;
using Words = hn::Vec<Integers>;
constexpr int lanes = hn::MaxLanes(Floats());

/// For each mask of 8 lanes, the lanes that are set, in order.
alignas(32) constexpr auto set_lanes = [] {
  std::array<std::array<std::int32_t, 8>, 256> table{};
  for (unsigned mask = 0; mask < 256; ++mask) {
    for (unsigned bits = mask, i = 0; bits != 0; bits &= bits - 1) {
      table[mask][i++] = std::countr_zero(bits);
    }
  }
  return table;
}();

HWY_INLINE unsigned bits_of(hn::Mask<Floats> mask) {
  std::uint8_t bytes[8] = {};
  hn::StoreMaskBits(Floats(), mask, bytes);
  return lanes > 8 ? bytes[0] | bytes[1] << 8U : bytes[0];
}

/// Stores the chosen lanes at place `size` of a list, with filler up to a whole vector, and
/// returns the new size.
HWY_INLINE int store_chosen(const TopLists::List& list, int size, hn::Mask<Floats> chosen,
                            Vector scores, Words positions) {
  const unsigned bits = bits_of(chosen);
  if constexpr (lanes == 8) {
    // Highway's own compression copies its table at every call.
    const auto order = hn::SetTableIndices(Floats(), set_lanes[bits].data());
    hn::StoreU(hn::TableLookupLanes(scores, order), Floats(), list.scores + size);
    hn::StoreU(
        hn::BitCast(Integers(), hn::TableLookupLanes(hn::BitCast(Floats(), positions), order)),
        Integers(), list.positions + size);
  } else {
    // Compressing straight to memory is microcoded on some processors.
    hn::StoreU(hn::Compress(scores, chosen), Floats(), list.scores + size);
    hn::StoreU(hn::Compress(positions, hn::RebindMask(Integers(), chosen)), Integers(),
               list.positions + size);
  }
  return size + std::popcount(bits);
}

/// Adds 1 in the lanes of a mask, which hold -1.
HWY_INLINE Words tally(Words counts, hn::Mask<Floats> mask) {
  return hn::Sub(counts, hn::BitCast(Integers(), hn::VecFromMask(Floats(), mask)));
}

/// Fills one vector past a list's end with minus infinity, so that the list can be read in whole
/// vectors.
HWY_INLINE void pad(const TopLists::List& list, int size) {
  hn::StoreU(hn::Set(Floats(), -float_infinity), Floats(), list.scores + size);
}

/// Finds by bisection a score that at least `keep` entries reach, and at most `most` unless scores
/// tie.
HWY_INLINE float bisect(const float* scores, int size, int keep, int most) {
  const Floats tag;
  Vector lows = hn::Set(tag, scores[0]);
  Vector highs = lows;
  for (int i = 0; i < size; i += lanes) {
    const Vector score = hn::LoadU(tag, scores + i);
    lows = hn::IfThenElse(hn::Gt(score, hn::Set(tag, -float_infinity)), hn::Min(lows, score), lows);
    highs = hn::Max(highs, score);
  }
  float low = hn::GetLane(hn::MinOfLanes(tag, lows));
  float high = float_above(hn::GetLane(hn::MaxOfLanes(tag, highs)));
  for (int reached = size; reached > most;) {
    const float middle = (low + high) / 2;
    if (!(low < middle && middle < high)) break;
    Words counts = hn::Zero(Integers());
    for (int i = 0; i < size; i += lanes) {
      counts = tally(counts, hn::Ge(hn::LoadU(tag, scores + i), hn::Set(tag, middle)));
    }
    const int count = hn::GetLane(hn::SumOfLanes(Integers(), counts));
    (count >= keep ? low : high) = middle;
    reached = count >= keep ? count : reached;
  }
  return low;
}

HWY_NOINLINE inline void tighten(const TopLists& lists, int query) {
  const Floats tag;
  const TopLists::List list = lists.list(query);
  const int size = lists.sizes[query];
  pad(list, size);
  const float least = bisect(list.scores, size, lists.keep, lists.tight_size());
  int kept = 0;
  for (int i = 0; i < size; i += lanes) {
    const Vector scores = hn::LoadU(tag, list.scores + i);
    kept = store_chosen(list, kept, hn::Ge(scores, hn::Set(tag, least)), scores,
                        hn::LoadU(Integers(), list.positions + i));
  }
  if (kept > lists.tight_size()) {
    int surplus_ties = kept - lists.keep;
    for (int i = kept - 1; surplus_ties > 0; --i) {
      if (list.scores[i] > least) continue;
      --surplus_ties, --kept;
      list.scores[i] = list.scores[kept];
      list.positions[i] = list.positions[kept];
    }
  }
  lists.sizes[query] = kept;
  lists.thresholds[query] = least;
}

/// `ScanKernels::rank`. An entry's rank is the number of entries that precede it. Counting those is
/// quadratic, but has no branches, so it beats sorting on all but long lists.
inline void rank(const TopLists& lists, int query, int* order) {
  const Floats tag;
  if (lists.sizes[query] > lists.tight_size()) tighten(lists, query);
  const float* scores = lists.list(query).scores;
  const int size = lists.sizes[query];
  constexpr int longest_to_count = 1024;
  if (size > longest_to_count) {
    std::iota(order, order + size, 0);
    return std::stable_sort(order, order + size,
                            [&](int a, int b) { return scores[a] > scores[b]; });
  }
  pad(lists.list(query), size);
  pad(lists.list(query), size + lanes);
  for (int first = 0; first < size; first += 2 * lanes) {
    const Vector own[2] = {hn::LoadU(tag, scores + first), hn::LoadU(tag, scores + first + lanes)};
    const int last = std::min(first + 2 * lanes, size);
    Words places[2] = {hn::Zero(Integers()), hn::Zero(Integers())};
    const auto count = [&](int from, int to, auto precedes) {
#pragma GCC unroll 4
      for (int i = from; i < to; ++i) {
        const Vector other = hn::Set(tag, scores[i]);
        for (int v = 0; v < 2; ++v) places[v] = tally(places[v], precedes(other, v, i));
      }
    };
    count(0, first, [&](Vector other, int v, int /*i*/) { return hn::Ge(other, own[v]); });
    count(first, last, [&](Vector other, int v, int i) {
      const auto earlier = hn::Gt(hn::Iota(Integers(), v * lanes), hn::Set(Integers(), i - first));
      return hn::Or(hn::Gt(other, own[v]),
                    hn::And(hn::RebindMask(tag, earlier), hn::Eq(other, own[v])));
    });
    count(last, size, [&](Vector other, int v, int /*i*/) { return hn::Gt(other, own[v]); });
    HWY_ALIGN int place[2 * lanes];
    for (int v = 0; v < 2; ++v) hn::Store(places[v], Integers(), place + v * lanes);
    for (int i = first; i < last; ++i) order[place[i - first]] = i;
  }
}

/// Offers one query the scores of a panel.
HWY_INLINE void offer(const TopLists& lists, int query, Vector left, Vector right, int position) {
  const TopLists::List list = lists.list(query);
  const Vector threshold = hn::Set(Floats(), lists.thresholds[query]);
  const Words positions = hn::Add(hn::Iota(Integers(), 0), hn::Set(Integers(), position));
  int size = store_chosen(list, lists.sizes[query], hn::Gt(left, threshold), left, positions);
  size = store_chosen(list, size, hn::Gt(right, threshold), right,
                      hn::Add(positions, hn::Set(Integers(), lanes)));
  lists.sizes[query] = size;
  if (size > lists.full_size) tighten(lists, query);
}

/// Adds one score that is above a query's threshold.
HWY_INLINE void append(const TopLists& lists, int query, float score, int position) {
  const TopLists::List list = lists.list(query);
  const int size = lists.sizes[query]++;
  list.scores[size] = score;
  list.positions[size] = position;
  if (size >= lists.full_size) tighten(lists, query);
}

}  // namespace hullscope::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
