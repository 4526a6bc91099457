#pragma once

// An interpolant's sites in the coordinates of one query's solver (locate.hpp). Site x becomes the
// row (z, |z|^2 + perturbation / unit^2), where z = (x - query) / unit. The optimal basis does not
// depend on the origin or the unit, and this choice makes rounding errors small relative to the
// sites near the query.

#include "host/kernels/admit_rows.hpp"

namespace hullscope::detail {

/// `Sites`, in back-end memory.
struct SiteArrays {
  const double* coordinates;
  const double* perturbations;
  double perturbation_share;
  int rank;
};

/// The part of a solver's state that says how its coordinates relate to the sites' and the scan's.
struct LocalFrame {
  const double* query;
  /// The unit is a power of two.
  double inverse_unit;
  /// If a row's score in the scan is at most s, its score in the solver is at most
  /// gain * s + offset.
  double gain;
  double offset;
  /// A site outside the basis that scores above this may tie with it.
  double tie;
};

struct LocalSites {
  SiteArrays sites;
  const double* query;
  double inverse_unit;

  /// Writes site_at(i) to slot slot_at(i) of working rows that are stored by column.
  template <class Team, class SiteAt, class SlotAt>
  HULLSCOPE_PORTABLE void store(Team& team, double* stored, int capacity, int count, SiteAt site_at,
                                SlotAt slot_at) const {
    team.each(count, [&](int i) {
      const std::int64_t site = site_at(i);
      double* to = stored + slot_at(i);
      double cost = sites.perturbations[site] * inverse_unit * inverse_unit;
      for (int c = 0; c < sites.rank; ++c) {
        const double z = (sites.coordinates[site * sites.rank + c] - query[c]) * inverse_unit;
        to[c * capacity] = z;
        cost += z * z;
      }
      to[sites.rank * capacity] = cost;
    });
  }

  [[nodiscard]] HULLSCOPE_PORTABLE double score(std::int64_t site, const double* direction) const {
    const double lift = direction[sites.rank];
    double total = lift * sites.perturbations[site] * inverse_unit * inverse_unit;
    for (int c = 0; c < sites.rank; ++c) {
      const double z = (sites.coordinates[site * sites.rank + c] - query[c]) * inverse_unit;
      total += z * (direction[c] + lift * z);
    }
    return total;
  }
};

/// The form of `AdmitRows` for these solvers. It takes only row numbers from the block, and
/// computes the coordinates from the sites. It leaves out the sites of the basis, so that the bound
/// tells whether any other site ties with them.
struct AdmitSites {
  AdmitRows request;
  SiteArrays sites;
  Field<LocalFrame> frame_field;
  Field<int> basic_slots;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    std::byte* state = request.states.at(request.items[item]);
    auto* stored = reinterpret_cast<double*>(state + request.states.field_bytes);
    const BasicWorkingSet<double> set(request.layout, state, stored);
    const LocalFrame frame = *frame_field.in(state);
    const LocalSites local{sites, frame.query, frame.inverse_unit};
    const PricedBlock& block = request.block;
    const ScanLists& lists = request.candidates;
    const WorkingSetHeader before = set.header();

    const auto is_basic = [&, slots = basic_slots.in(state)](int row) {
      bool found = false;
      for (int r = 0; r <= sites.rank; ++r) {
        found = found || (slots[r] >= 0 && set.row_numbers()[slots[r]] == block.number(row));
      }
      return found;
    };

    AdmitRows::Candidates listed = request.candidates_in(scratch, lists.counts[item]);
    team.each(listed.size, [&](int i) {
      listed.rows[i] = lists.rows[item * lists.keep + i];
      listed.scores[i] = local.score(block.number(listed.rows[i]), set.direction());
    });
    // A site of the basis has a gain of zero, so only candidates with about that score need the
    // slow test for membership of the basis.
    team.each(listed.size, [&](int i) {
      const double score = listed.scores[i];
      if (score > frame.tie && score <= before.target && is_basic(listed.rows[i])) {
        listed.scores[i] = -infinity;
      }
    });
    Maximum<double> top = team.maximum(listed.scores, listed.size);
    double ceiling = frame.gain * lists.ceilings[item] + frame.offset;
    if (larger(top.value, before.top) <= before.target && ceiling > frame.tie) {
      // The scan could not rule out a tie, so every site is scored in float64. As in
      // `ScoredCandidates`, candidate i becomes the best of the rows i, i + size, i + 2 size and so
      // on.
      listed.size = smaller(lists.keep, block.count);
      for (int start = 0; start < block.count; start += listed.size) {
        team.each(smaller(listed.size, block.count - start), [&](int i) {
          const double score = local.score(block.number(start + i), set.direction());
          if (start > 0 && score <= listed.scores[i]) return;
          const bool basic = is_basic(start + i);
          if (start > 0 && basic) return;
          listed.scores[i] = basic ? -infinity : score;
          listed.rows[i] = start + i;
        });
      }
      top = team.maximum(listed.scores, listed.size);
      ceiling = top.value;
    }

    request.assign_slots(team, set, listed, stored, [&](int fresh) {
      local.store(
          team, stored, request.layout.capacity, fresh,
          [&](int i) { return block.number(listed.fresh[i]); },
          [&](int i) { return listed.vacancies[i]; });
    });
    team.once([&] { listed.record(set.header(), top, larger(top.value, ceiling)); });
  }
};

}  // namespace hullscope::detail
