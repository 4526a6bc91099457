#pragma once

#include "host/base/portable.hpp"

namespace hullscope::detail {

/// No smaller ratio of consecutive distances can set a group of near-copies apart.
inline constexpr double least_gap_ratio = 2.5;

/// A jump in the ascending distances from one row to the others.
struct Gap {
  /// The rows before the jump, with the row itself; 0 if there is no jump.
  std::int64_t size = 0;
  /// The distances on either side of it.
  double inner = 0;
  double outer = 0;
  /// The probability of so wide a jump in this place, among rows that are drawn independently.
  double chance = 1;
};

/// The widest gap after any of the distances from `first` on, which leave out the row itself.
/// Exact copies, at distance 0, make no gap.
///
/// In d dimensions the numbers j log(T_(j + 1) / T_j) are independent and exponential with mean
/// 1 / d. So the gap's number is compared with those beyond it, which needs no value of d. Where
/// few lie beyond it, the bound for d = 1 says more.
HULLSCOPE_PORTABLE Gap widest_gap(const double* distances, std::int64_t count,
                                  std::int64_t first = 0) {
  std::int64_t place = -1;
  double widest = least_gap_ratio;
  for (std::int64_t i = first; i + 1 < count; ++i) {
    if (distances[i + 1] > widest * distances[i] && distances[i] > 0) {
      widest = distances[i + 1] / distances[i];
      place = i;
    }
  }
  if (place < 0) return {};
  // Rows at one distance count once, since they may be copies of each other.
  double rank = 0;
  double own = 0;
  double beyond = 0;
  double terms = 0;
  for (std::int64_t i = 0; i + 1 < count && i <= place + 64; ++i) {
    if (distances[i] == 0 || distances[i + 1] == distances[i]) continue;
    ++rank;
    if (i == place) own = rank * std::log(widest);
    if (i <= place) continue;
    beyond += rank * std::log(distances[i + 1] / distances[i]);
    ++terms;
  }
  const double surprise = beyond > 0 ? terms * std::log(1 + own / beyond) : 0;
  return {place + 2, distances[place], distances[place + 1], std::exp(-larger(surprise, own))};
}

}  // namespace hullscope::detail
