#pragma once

// Pricing for solvers that cannot admit rows at once, because the rows are streamed or are on
// another rank. The best candidates from all the blocks are collected in one list for each request,
// its offer, and only those rows are fetched.

#include "host/kernels/priced_block.hpp"

namespace hullscope::detail {

/// Item i prices request i on one block. It raises the request's `top` and `bound`, and merges the
/// block's candidates into the request's offer.
struct OfferRows {
  PricedBlock block;
  const double* directions;
  /// Here a header's `size` is the number of rows in the request's offer.
  WorkingSetHeader* requests;
  ScanLists candidates;
  /// `candidates.keep` slots for each request, keyed by minus the score.
  KeyedRow* offers;
  /// The thresholds for the next block's scan. Each is raised to the lowest score of a full offer.
  float* thresholds;

  [[nodiscard]] std::size_t scratch_bytes() const {
    return (2 * sizeof(KeyedRow) + sizeof(double) + sizeof(int)) * candidates.keep;
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int keep = candidates.keep;
    auto* best = reinterpret_cast<KeyedRow*>(scratch);
    auto* scores = reinterpret_cast<double*>(best + 2 * std::ptrdiff_t{keep});
    auto* rows = reinterpret_cast<int*>(scores + keep);
    KeyedRow* offer = offers + item * keep;
    const WorkingSetHeader before = requests[item];
    const ScoredCandidates<Team> scored(team, block, directions + item * block.width, before,
                                        candidates, item, scores, rows);

    const double least = before.size < keep ? -infinity : -offer[keep - 1].key;
    const int added = team.compact(
        scored.size, [&](int i) { return scores[i] > least; },
        [&](int position, int i) {
          best[before.size + position] = {-scores[i], block.number(rows[i])};
        });
    const int size = smaller(before.size + added, keep);
    if (added > 0) {
      team.each(before.size, [&](int i) { best[i] = offer[i]; });
      team.sort(best, before.size + added);
      team.each(size, [&](int i) { offer[i] = best[i]; });
    }
    team.once([&] {
      requests[item].size = size;
      requests[item].top = larger(before.top, scored.top.value);
      requests[item].bound = larger(before.bound, scored.bound);
      if (size == keep) {
        thresholds[item] = larger(thresholds[item], float_below(-offer[keep - 1].key));
      }
    });
  }
};

}  // namespace hullscope::detail
