#pragma once

#include "host/kernels/priced_block.hpp"

namespace hullscope::detail {

/// Item i answers the i-th pricing request from one block of rows: it scores the scan's
/// candidates in float64, raises the request's bound, and copies them into the working set.
struct AdmitRows {
  WorkingSetLayout layout;
  StateArray states;
  const int* items;
  PricedBlock block;
  ScanLists candidates;
  /// If not null, each request's bound on the rows that are not in the block.
  const double* bounds = nullptr;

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

    /// Tells the request of the best candidate, and of a bound on the block's scores.
    HULLSCOPE_PORTABLE void record(WorkingSetHeader& header, Maximum<double> top,
                                   double bound) const {
      header.bound = larger(header.bound, bound);
      if (top.value > header.top) {
        header.top = top.value;
        header.top_slot = slots[top.index];
      }
    }
  };

  HULLSCOPE_PORTABLE Batch batch_in(std::byte* scratch, int size) const {
    const int keep = candidates.keep;
    auto* scores = reinterpret_cast<double*>(scratch);
    auto* lists = reinterpret_cast<int*>(scores + keep);
    return {scores,
            lists,
            lists + keep,
            lists + 2 * keep,
            lists + 3 * keep,
            reinterpret_cast<std::uint8_t*>(lists + 4 * keep),
            size};
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    std::byte* state = states.at(items[item]);
    auto* stored = reinterpret_cast<float*>(state + states.field_bytes);
    const WorkingSet set(layout, state, stored);
    Batch batch = batch_in(scratch, 0);
    const ScoredCandidates<Team> scored(team, block, set.direction(), set.header(), candidates,
                                        item, batch.scores, batch.rows);
    batch.size = scored.size;
    place(team, set, batch, stored, [&](int fresh) {
      team.each_cell(layout.width, fresh, [&](int c, int position) {
        stored[c * layout.capacity + batch.vacancies[position]] =
            block.values[std::int64_t{batch.fresh[position]} * layout.width + c];
      });
    });
    team.once([&] {
      batch.record(set.header(), scored.top,
                   bounds != nullptr ? larger(scored.bound, bounds[item]) : scored.bound);
    });
  }

  /// Gives each candidate a slot: its own, an empty one, or the oldest that nothing needs.
  /// copy(count) stores row fresh[i] of the block in slot vacancies[i], for each i below count.
  template <class Team, class Real, class Copy>
  HULLSCOPE_PORTABLE void place(Team& team, const BasicWorkingSet<Real>& set, const Batch& batch,
                                Real* stored, Copy copy) const {
    const WorkingSetHeader before = set.header();
    const int capacity = layout.capacity;
    std::int64_t* numbers = set.row_numbers();
    team.each(capacity, [&](int slot) { batch.listed[slot] = 0; });
    team.each(batch.size, [&](int i) {
      const std::int64_t number = block.number(batch.rows[i]);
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
      numbers[slot] = block.number(batch.rows[i]);
      set.scores()[slot] = batch.scores[i];
      batch.fresh[position] = batch.rows[i];
    });
    copy(fresh);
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
