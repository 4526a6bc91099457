#pragma once

// The float64 half of pricing. A scan's scores are approximate, so its candidates are scored again
// here, and its ceiling bounds the rows that it did not list.

#include "host/kernels/half_rows.hpp"
#include "host/kernels/scan_lists.hpp"
#include "host/kernels/working_set.hpp"

namespace hullscope::detail {

/// Some rows' coordinates, as solvers see them.
struct PricedBlock {
  const float* values = nullptr;
  int count = 0;
  int width = 0;
  /// The rows' numbers: these, or if that is null, the run from `first`.
  const std::int64_t* numbers = nullptr;
  std::int64_t first = 0;
  /// What the coordinates come from if `values` is null, as it may be only if the team reads them.
  HalfRows halves{};

  /// Calls body(row_at), where row_at(i)[c] is coordinate c of the block's row i.
  template <class Team, class Body>
  HULLSCOPE_PORTABLE void visit(Body body) const {
    if constexpr (Team::reads_half_rows) {
      if (values == nullptr) return halves.visit(body);
    }
    body([values = values, width = width](std::int64_t row) { return values + row * width; });
  }

  [[nodiscard]] HULLSCOPE_PORTABLE std::int64_t number(int row) const {
    return numbers != nullptr ? numbers[row] : first + row;
  }
};

/// The scan's candidates from one block for one pricing request, scored in float64.
template <class Team>
class ScoredCandidates {
 public:
  /// `scores` and `rows` have room for a list. The scan's bias makes its ceilings true bounds.
  HULLSCOPE_PORTABLE ScoredCandidates(Team& team, const PricedBlock& block, const double* direction,
                                      const WorkingSetHeader& request, const ScanLists& lists,
                                      std::int64_t item, double* scores, int* rows)
      : size(lists.counts[item]),
        team_(team),
        block_(block),
        direction_(direction),
        excluded_(request.excluded_row),
        scores_(scores),
        rows_(rows) {
    team.each(size, [&](int i) { rows[i] = lists.rows[item * lists.keep + i]; });
    score(
        size, [&](int i) { return rows[i]; }, [&](int i, double value) { scores[i] = value; });
    top = team.maximum(scores, size);
    const double ceiling = lists.ceilings[item];
    bound = larger(top.value, ceiling);
    if (larger(top.value, request.top) <= request.target && ceiling > request.target) {
      score_every_row(lists.keep);
      top = team.maximum(scores, size);
      bound = top.value;
    }
  }

  int size;
  Maximum<double> top{};
  /// No row of the block scores above this.
  double bound = 0;

 private:
  template <class RowAt, class Store>
  HULLSCOPE_PORTABLE void score(int count, RowAt row_at, Store store) const {
    block_.visit<Team>([&](auto values_of) {
      team_.row_sums(
          count, block_.width,
          [&](int i) {
            return [row = values_of(row_at(i)), direction = direction_](int c) {
              return Factors{row[c], direction[c]};
            };
          },
          [&](int i, double total) { store(i, unless_excluded(row_at(i), total)); });
    });
  }

  [[nodiscard]] HULLSCOPE_PORTABLE double unless_excluded(int row, double score) const {
    return excluded_ >= 0 && block_.number(row) == excluded_ ? -infinity : score;
  }

  /// Used when the scan could neither find a row above the target nor rule one out. Every row is
  /// scored in float64, and candidate i becomes the best of the rows i, i + size, i + 2 size and so
  /// on.
  HULLSCOPE_PORTABLE void score_every_row(int keep) {
    size = smaller(keep, block_.count);
    for (int start = 0; start < block_.count; start += size) {
      const int count = smaller(size, block_.count - start);
      const auto keep_best = [start, scores = scores_, rows = rows_](int i, double value) {
        const bool better = start == 0 || value > scores[i];
        scores[i] = better ? value : scores[i];
        rows[i] = better ? start + i : rows[i];
      };
      if (block_.width < 3 * partial_sums && count % 4 == 0 && block_.values != nullptr) {
        score_narrow(start, count, keep_best);
      } else {
        score(
            count, [&](int i) { return start + i; }, keep_best);
      }
    }
  }

  /// Scores consecutive rows, four to each member of the team. On rows this narrow, `row_sums`
  /// would spend most of its time adding up its partial sums.
  template <class Store>
  HULLSCOPE_PORTABLE void score_narrow(int start, int count, Store store) const {
    const int width = block_.width;
    const double* direction = direction_;
    team_.each(count / 4, [&](int group) {
      const float* rows = block_.values + std::int64_t{start + 4 * group} * width;
      double totals[4] = {};
      for (int c = 0; c < width; ++c) {
        for (int i = 0; i < 4; ++i) totals[i] += rows[i * width + c] * direction[c];
      }
      for (int i = 0; i < 4; ++i) {
        store(4 * group + i, unless_excluded(start + 4 * group + i, totals[i]));
      }
    });
  }

  Team& team_;
  const PricedBlock& block_;
  const double* direction_;
  std::int64_t excluded_;
  double* scores_;
  int* rows_;
};

}  // namespace hullscope::detail
