#pragma once

// The step of column generation (working_set.hpp) that follows a scan: the rows that the scan
// listed enter the working sets of the solvers that asked for pricing.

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

  /// One request's candidates, in scratch memory.
  struct Candidates {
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

    /// Records the best candidate, and a bound on the block's scores, in the request's header.
    HULLSCOPE_PORTABLE void record(WorkingSetHeader& header, Maximum<double> top,
                                   double bound) const {
      header.bound = larger(header.bound, bound);
      if (top.value > header.top) {
        header.top = top.value;
        header.top_slot = slots[top.index];
      }
    }
  };

  HULLSCOPE_PORTABLE Candidates candidates_in(std::byte* scratch, int size) const {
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
    Candidates found = candidates_in(scratch, 0);
    const ScoredCandidates<Team> scored(team, block, set.direction(), set.header(), candidates,
                                        item, found.scores, found.rows);
    found.size = scored.size;
    assign_slots(team, set, found, stored, [&](int fresh) {
      block.visit<Team>([&](auto values_of) {
        team.each_cell(layout.width, fresh, [&](int c, int position) {
          stored[c * layout.capacity + found.vacancies[position]] =
              values_of(found.fresh[position])[c];
        });
      });
    });
    team.once([&] {
      found.record(set.header(), scored.top,
                   bounds != nullptr ? larger(scored.bound, bounds[item]) : scored.bound);
    });
  }

  /// Gives each candidate a slot in the working set: the one that already holds it, an empty one,
  /// or the oldest that is neither pinned nor listed again. `copy(count)` must store row fresh[i]
  /// of the block in slot vacancies[i], for each i below count.
  template <class Team, class Real, class Copy>
  HULLSCOPE_PORTABLE void assign_slots(Team& team, const BasicWorkingSet<Real>& set,
                                       const Candidates& found, Real* stored, Copy copy) const {
    const WorkingSetHeader before = set.header();
    const int capacity = layout.capacity;
    std::int64_t* numbers = set.row_numbers();
    team.each(capacity, [&](int slot) { found.listed[slot] = 0; });
    team.each(found.size, [&](int i) {
      const std::int64_t number = block.number(found.rows[i]);
      std::int64_t match = 0;
      for (int slot = 0; slot < before.size; ++slot)
        match += numbers[slot] == number ? slot + 1 : 0;
      found.slots[i] = static_cast<int>(match) - 1;
      if (match > 0) found.listed[match - 1] = 1;
    });
    const int fresh = team.compact(
        found.size, [&](int i) { return found.slots[i] < 0 && found.scores[i] > -infinity; },
        [&](int position, int i) { found.fresh[position] = i; });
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
          return (set.pinned()[slot] | found.listed[slot]) == 0 && slot != before.top_slot;
        },
        [&](int position, int step) {
          if (position < fresh) found.vacancies[position] = slot_at(step);
        });
    team.each(fresh, [&](int position) {
      const int i = found.fresh[position];
      const int slot = found.vacancies[position];
      found.slots[i] = slot;
      numbers[slot] = block.number(found.rows[i]);
      set.scores()[slot] = found.scores[i];
      found.fresh[position] = found.rows[i];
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
      set.header().cursor = (found.vacancies[fresh - 1] + 1) % capacity;
    });
  }
};

}  // namespace hullscope::detail
