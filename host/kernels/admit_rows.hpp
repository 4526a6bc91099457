#pragma once

#include "host/kernels/scan_lists.hpp"
#include "host/kernels/working_set.hpp"

namespace hullscope::detail {

/// Item i answers the i-th pricing request from one block of rows: it scores the scan's
/// candidates in float64, raises the request's bound, and copies them into the working set.
struct AdmitRows {
  WorkingSetLayout layout;
  StateArray states;
  const int* items;
  /// The block's coordinates. The scan's bias makes its ceilings true bounds on their scores.
  const float* values;
  int count;
  std::int64_t first;
  ScanLists candidates;

  [[nodiscard]] std::size_t scratch_bytes() const {
    return (sizeof(double) + 4 * sizeof(int)) * candidates.keep + layout.capacity;
  }

  struct Batch {
    double* scores;
    int* rows;
    /// The slot that holds each candidate, or -1.
    int* slots;
    /// The candidates that are not in the set, and the slots that they will take.
    int* fresh;
    int* vacancies;
    /// Nonzero for slots whose rows the scan listed again.
    std::uint8_t* listed;
    int size;
  };

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    std::byte* state = states.at(items[item]);
    auto* stored = reinterpret_cast<float*>(state + states.field_bytes);
    const WorkingSet set(layout, state, stored);
    const int keep = candidates.keep;
    auto* scores = reinterpret_cast<double*>(scratch);
    auto* lists = reinterpret_cast<int*>(scores + keep);
    Batch batch{scores,
                lists,
                lists + keep,
                lists + 2 * keep,
                lists + 3 * keep,
                reinterpret_cast<std::uint8_t*>(lists + 4 * keep),
                candidates.counts[item]};

    team.each(batch.size, [&](int i) { batch.rows[i] = candidates.rows[item * keep + i]; });
    score(
        team, set, batch.size, [&](int i) { return batch.rows[i]; },
        [&](int i, double value) { batch.scores[i] = value; });
    Maximum<double> top = team.maximum(batch.scores, batch.size);
    double ceiling = candidates.ceilings[item];
    const WorkingSetHeader before = set.header();
    if (larger(top.value, before.top) <= before.target && ceiling > before.target) {
      score_every_row(team, set, batch);
      top = team.maximum(batch.scores, batch.size);
      ceiling = top.value;
    }

    place(team, set, batch, stored);
    team.once([&] {
      WorkingSetHeader& header = set.header();
      header.bound = larger(header.bound, larger(top.value, ceiling));
      if (top.value > header.top) {
        header.top = top.value;
        header.top_slot = batch.slots[top.index];
      }
    });
  }

  template <class Team, class RowAt, class Store>
  HULLSCOPE_PORTABLE void score(Team& team, const WorkingSet& set, int size, RowAt row_at,
                                Store store) const {
    const std::int64_t excluded = set.header().excluded_row - first;
    team.row_sums(
        size, layout.width,
        [&](int i) {
          return [row = values + std::int64_t{row_at(i)} * layout.width,
                  direction = set.direction()](int c) {
            return Factors{row[c], direction[c]};
          };
        },
        [&](int i, double total) { store(i, row_at(i) == excluded ? -infinity : total); });
  }

  /// The scan could neither find a row above the target nor rule one out, so float64 decides.
  /// Candidate i becomes the best of the rows congruent to i.
  template <class Team>
  HULLSCOPE_PORTABLE void score_every_row(Team& team, const WorkingSet& set, Batch& batch) const {
    batch.size = smaller(candidates.keep, count);
    for (int start = 0; start < count; start += batch.size) {
      const int size = smaller(batch.size, count - start);
      const auto keep_best = [&](int i, double value) {
        const bool better = start == 0 || value > batch.scores[i];
        batch.scores[i] = better ? value : batch.scores[i];
        batch.rows[i] = better ? start + i : batch.rows[i];
      };
      if (layout.width < 3 * partial_sums && size % 4 == 0) {
        score_narrow(team, set, start, size, keep_best);
      } else {
        score(
            team, set, size, [&](int i) { return start + i; }, keep_best);
      }
    }
  }

  /// Consecutive rows, four to a member: `row_sums` would mostly be adding up its partial sums.
  template <class Team, class Store>
  HULLSCOPE_PORTABLE void score_narrow(Team& team, const WorkingSet& set, int start, int size,
                                       Store store) const {
    const std::int64_t excluded = set.header().excluded_row - first - start;
    const int width = layout.width;
    const double* direction = set.direction();
    team.each(size / 4, [&](int group) {
      const float* rows = values + std::int64_t{start + 4 * group} * width;
      double totals[4] = {};
      for (int c = 0; c < width; ++c) {
        for (int i = 0; i < 4; ++i) totals[i] += rows[i * width + c] * direction[c];
      }
      for (int i = 0; i < 4; ++i) {
        store(4 * group + i, 4 * group + i == excluded ? -infinity : totals[i]);
      }
    });
  }

  /// Gives each candidate a slot: its own, an empty one, or the oldest that nothing needs.
  template <class Team>
  HULLSCOPE_PORTABLE void place(Team& team, const WorkingSet& set, const Batch& batch,
                                float* stored) const {
    const WorkingSetHeader before = set.header();
    const int capacity = layout.capacity;
    std::int64_t* numbers = set.row_numbers();
    team.each(capacity, [&](int slot) { batch.listed[slot] = 0; });
    team.each(batch.size, [&](int i) {
      const std::int64_t number = first + batch.rows[i];
      std::int64_t found = 0;
      for (int slot = 0; slot < before.size; ++slot)
        found += numbers[slot] == number ? slot + 1 : 0;
      batch.slots[i] = static_cast<int>(found) - 1;
      if (found > 0) batch.listed[found - 1] = 1;
    });
    const int fresh = team.compact(
        batch.size, [&](int i) { return batch.slots[i] < 0 && batch.scores[i] > -infinity; },
        [&](int position, int i) { batch.fresh[position] = i; });
    if (fresh == 0) return;

    const auto slot_at = [&](int step) {
      const int slot = before.cursor + step;
      return slot < capacity ? slot : slot - capacity;
    };
    // The capacity leaves room for the pinned rows, the best row so far and a full list.
    team.compact(
        capacity,
        [&](int step) {
          const int slot = slot_at(step);
          return (set.pinned()[slot] | batch.listed[slot]) == 0 && slot != before.top_slot;
        },
        [&](int position, int step) {
          if (position < fresh) batch.vacancies[position] = slot_at(step);
        });
    team.each(fresh, [&](int position) {
      const int i = batch.fresh[position];
      const int slot = batch.vacancies[position];
      batch.slots[i] = slot;
      numbers[slot] = first + batch.rows[i];
      set.scores()[slot] = batch.scores[i];
      batch.fresh[position] = batch.rows[i];
    });
    team.each_cell(layout.width, fresh, [&](int c, int position) {
      stored[c * capacity + batch.vacancies[position]] =
          values[std::int64_t{batch.fresh[position]} * layout.width + c];
    });
    const int size = smaller(before.size + fresh, capacity);
    if (size > before.size) {
      // SIMD teams read up to the next multiple of the padding.
      const int padding = round_up(size, float_vector_padding) - size;
      if (padding > 0) {
        team.each_cell(layout.width, padding,
                       [&](int c, int i) { stored[c * capacity + size + i] = 0; });
      }
    }
    team.once([&] {
      set.header().size = size;
      set.header().cursor = (batch.vacancies[fresh - 1] + 1) % capacity;
    });
  }
};

}  // namespace hullscope::detail
