#pragma once

// An interpolant's sites as one query's solver sees them: site x is the row
// (z, |z|^2 + its perturbation / unit^2), where z = (x - query) / unit. The optimal basis does not
// depend on the origin or the unit, but rounding is now relative to the query's surroundings.

#include "host/kernels/admit_rows.hpp"

namespace hullscope::detail {

/// `Sites`, in back-end memory.
struct SiteArrays {
  const double* coordinates;
  const double* perturbations;
  double perturbation_share;
  int rank;
};

/// The part of a solver's state that ties its rows to the sites.
struct Viewpoint {
  const double* query;
  /// 1 over the unit, which is a power of two.
  double zoom;
  /// No row scores above gain * (a bound on its score in the scan) + offset.
  double gain;
  double offset;
  /// A site outside the basis that scores above this may tie with it.
  double tie;
};

struct LocalSites {
  SiteArrays sites;
  const double* query;
  double zoom;

  /// Writes site_at(i) to slot slot_at(i) of working rows that are stored by column.
  template <class Team, class SiteAt, class SlotAt>
  HULLSCOPE_PORTABLE void store(Team& team, double* stored, int capacity, int count, SiteAt site_at,
                                SlotAt slot_at) const {
    team.each(count, [&](int i) {
      const std::int64_t site = site_at(i);
      double* to = stored + slot_at(i);
      double cost = sites.perturbations[site] * zoom * zoom;
      for (int c = 0; c < sites.rank; ++c) {
        const double z = (sites.coordinates[site * sites.rank + c] - query[c]) * zoom;
        to[c * capacity] = z;
        cost += z * z;
      }
      to[sites.rank * capacity] = cost;
    });
  }

  [[nodiscard]] HULLSCOPE_PORTABLE double score(std::int64_t site, const double* direction) const {
    const double lift = direction[sites.rank];
    double total = lift * sites.perturbations[site] * zoom * zoom;
    for (int c = 0; c < sites.rank; ++c) {
      const double z = (sites.coordinates[site * sites.rank + c] - query[c]) * zoom;
      total += z * (direction[c] + lift * z);
    }
    return total;
  }
};

/// `AdmitRows` for such solvers. The block only numbers the sites. The basis's own sites are left
/// out, so that the bound tells whether any other site ties with them.
struct AdmitSites {
  AdmitRows request;
  SiteArrays sites;
  Field<Viewpoint> viewpoint;
  Field<int> basic_slots;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    std::byte* state = request.states.at(request.items[item]);
    auto* stored = reinterpret_cast<double*>(state + request.states.field_bytes);
    const BasicWorkingSet<double> set(request.layout, state, stored);
    const Viewpoint view = *viewpoint.in(state);
    const LocalSites local{sites, view.query, view.zoom};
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

    AdmitRows::Batch batch = request.batch_in(scratch, lists.counts[item]);
    team.each(batch.size, [&](int i) {
      batch.rows[i] = lists.rows[item * lists.keep + i];
      batch.scores[i] = local.score(block.number(batch.rows[i]), set.direction());
    });
    // A site of the basis gains nothing, so most candidates score too high or too low to be one.
    team.each(batch.size, [&](int i) {
      const double score = batch.scores[i];
      if (score > view.tie && score <= before.target && is_basic(batch.rows[i])) {
        batch.scores[i] = -infinity;
      }
    });
    Maximum<double> top = team.maximum(batch.scores, batch.size);
    double ceiling = view.gain * lists.ceilings[item] + view.offset;
    if (larger(top.value, before.top) <= before.target && ceiling > view.tie) {
      // As in `ScoredCandidates`, candidate i becomes the best of the rows congruent to i.
      batch.size = smaller(lists.keep, block.count);
      for (int start = 0; start < block.count; start += batch.size) {
        team.each(smaller(batch.size, block.count - start), [&](int i) {
          const double score = local.score(block.number(start + i), set.direction());
          if (start > 0 && score <= batch.scores[i]) return;
          const bool basic = is_basic(start + i);
          if (start > 0 && basic) return;
          batch.scores[i] = basic ? -infinity : score;
          batch.rows[i] = start + i;
        });
      }
      top = team.maximum(batch.scores, batch.size);
      ceiling = top.value;
    }

    request.place(team, set, batch, stored, [&](int fresh) {
      local.store(
          team, stored, request.layout.capacity, fresh,
          [&](int i) { return block.number(batch.fresh[i]); },
          [&](int i) { return batch.vacancies[i]; });
    });
    team.once([&] { batch.record(set.header(), top, larger(top.value, ceiling)); });
  }
};

}  // namespace hullscope::detail
