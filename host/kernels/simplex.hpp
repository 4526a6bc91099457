#pragma once

// The revised simplex method with an explicit inverse, by column generation:
//
//     minimise sum(cost_j w_j)  subject to  sum(w_j row_j) = target, w >= 0  [and sum(w_j) = 1].
//
// Every cost is 1, or a row's last coordinate is its cost. Running prices are float32 and only
// choose pivots; the pivots themselves and the test of optimality are float64.

#include "host/kernels/simplex_state.hpp"

namespace hullscope::detail {

template <class Team>
class Simplex {
 public:
  /// With `fresh`, the state is uninitialised and becomes an empty solver.
  HULLSCOPE_PORTABLE Simplex(Team& team, const SimplexLayout& layout, std::byte* fields,
                             const float* rows, bool fresh)
      : team_(team),
        layout_(layout),
        fields_(fields),
        set_(layout.working, fields, rows),
        count_(layout.problem.constraints()),
        progress_(fresh ? SimplexProgress{} : *at(layout.progress)) {
    if (fresh) set_.clear(team_, -1);
  }

  /// Stores the solver so that a later `Simplex` on the same state continues it.
  HULLSCOPE_PORTABLE void save() {
    team_.once([&] { *at(layout_.progress) = progress_; });
  }

  [[nodiscard]] HULLSCOPE_PORTABLE const WorkingSet& working_set() const { return set_; }
  /// The optimum's gradient with respect to the target.
  [[nodiscard]] HULLSCOPE_PORTABLE double* duals() const { return at(layout_.duals); }
  [[nodiscard]] HULLSCOPE_PORTABLE double* weights() const { return at(layout_.weights); }
  /// The working-set slot of each weight; -1 for an artificial column.
  [[nodiscard]] HULLSCOPE_PORTABLE int* basic_slots() const { return at(layout_.basic_slots); }

  HULLSCOPE_PORTABLE double objective() { return team_.dot(duals(), at(layout_.target), count_); }

  /// Begins a problem. The last optimal basis is its starting point: it is still dual feasible.
  HULLSCOPE_PORTABLE void set_target(const double* target) {
    const int dimension = layout_.problem.dimension;
    team_.each(layout_.stride, [&](int c) {
      at(layout_.target)[c] = c < dimension ? target[c] : static_cast<double>(c < count_);
    });
    progress_ = {0, false, false, progress_.has_basis, progress_.proven, progress_.unique, 0};
    if (!progress_.proven) return;
    team_.multiply(weights(), inverse_row(0), count_, layout_.stride, at(layout_.target));
    progress_.proven = team_.sum(count_, [&](int r) { return smaller(weights()[r], 0.0); }) == 0;
  }

  /// Whether the basis is optimal for the target, so that `solve` has nothing to do.
  [[nodiscard]] HULLSCOPE_PORTABLE bool is_solved() const { return progress_.proven; }

  /// Whether the optimal basis is the only one, for any target that its rows reach.
  [[nodiscard]] HULLSCOPE_PORTABLE bool is_unique() const { return progress_.unique; }

  /// Solves as far as the working set allows. After `needs_pricing`, call `request_pricing`.
  HULLSCOPE_PORTABLE SimplexStatus solve() {
    if (progress_.proven) return SimplexStatus::optimal;
    if (progress_.priced && set_.target_holds()) return conclude();
    bool sound = progress_.feasible || progress_.has_basis;
    bool fresh_scores = progress_.priced;
    // A stale working set is not worth solving to the end, and on a GPU a round waits for its
    // longest item.
    primal_budget_ = set_.complete() ? -1 : count_ + 4;
    while (true) {
      if (!sound) {
        if (++progress_.restarts > most_restarts) {
          progress_.has_basis = false;
          return SimplexStatus::failed;
        }
        start_from_artificials();
      }
      const bool accurate = fresh_scores ? load_gains() : refresh();
      fresh_scores = false;
      if (accurate && progress_.feasible &&
          (primal_budget_ == 0 || best_gain() <= layout_.problem.tolerance))
        break;
      sound = accurate && iterate();
    }
    progress_.priced = true;
    return set_.complete() ? conclude() : SimplexStatus::needs_pricing;
  }

  /// Also asks for the rows that come within `slack` of improving the solution: they tend to be
  /// the next to do so.
  HULLSCOPE_PORTABLE void request_pricing(const PricingQueue& queue, int item, double slack) {
    const double length = direction_length();
    const double target = (level() + 2 * layout_.problem.tolerance) / length;
    set_.request(team_, queue, item, {(level() - slack) / length, target, target});
  }

 private:
  /// Nearly equal rows can spoil the inverse; each restart meets a better working set.
  static constexpr int most_restarts = 8;

  template <class T>
  [[nodiscard]] HULLSCOPE_PORTABLE T* at(Field<T> field) const {
    return field.in(fields_);
  }

  [[nodiscard]] HULLSCOPE_PORTABLE double* inverse_row(int r) const {
    return at(layout_.inverse) + r * layout_.stride;
  }

  /// A row's gain, which is minus its reduced cost, is its score * direction_length() - level().
  HULLSCOPE_PORTABLE double direction_length() {
    const double squared = team_.dot(duals(), duals(), layout_.problem.dimension);
    return std::sqrt(squared + (layout_.problem.has_costs ? 1 : 1e-200));
  }

  [[nodiscard]] HULLSCOPE_PORTABLE double level() const {
    const SimplexProblem& problem = layout_.problem;
    return (problem.has_costs ? 0 : 1) - (problem.sum_to_one ? duals()[problem.dimension] : 0);
  }

  /// Any row that ties with the optimal basis is among those that the last pricing brought.
  HULLSCOPE_PORTABLE SimplexStatus conclude() {
    const double tie = (level() - 10 * layout_.problem.tolerance) / direction_length();
    const int rival = best_unpinned(
        [=, scores = set_.scores()](int slot) { return static_cast<float>(scores[slot] - tie); });
    const double artificials =
        team_.sum(count_, [&](int r) { return basic_slots()[r] < 0 ? 1.0 : 0.0; });
    progress_.unique = rival < 0 && artificials == 0;
    progress_.proven = true;
    return SimplexStatus::optimal;
  }

  HULLSCOPE_PORTABLE void start_from_artificials() {
    const double* target = at(layout_.target);
    team_.each(layout_.working.capacity, [&](int slot) { set_.pinned()[slot] = 0; });
    team_.each_cell(count_, layout_.stride, [&](int r, int c) {
      inverse_row(r)[c] = r == c ? std::copysign(1.0, target[r]) : 0;
    });
    team_.each(count_, [&](int r) {
      basic_slots()[r] = -1;
      at(layout_.basic_costs)[r] = layout_.problem.artificial_cost;
    });
    progress_.pivots = 0;
    progress_.feasible = progress_.has_basis = true;
  }

  /// Recomputes the weights, duals and gains in float64. Returns whether the inverse is accurate.
  HULLSCOPE_PORTABLE bool refresh() {
    const int stride = layout_.stride;
    team_.multiply(weights(), inverse_row(0), count_, stride, at(layout_.target));
    team_.combine(duals(), inverse_row(0), count_, stride, at(layout_.basic_costs), stride);
    const double inverse_length = 1 / direction_length();
    team_.each(layout_.working.width, [&](int c) {
      set_.direction()[c] = (c < layout_.problem.dimension ? duals()[c] : -1) * inverse_length;
    });
    set_.price(team_);
    return load_gains();
  }

  /// Turns the working set's scores into gains. Those of the basis must come out as zero.
  HULLSCOPE_PORTABLE bool load_gains() {
    const double length = direction_length();
    const double offset = level();
    const double* scores = set_.scores();
    float* gains = at(layout_.gains);
    float* references = at(layout_.references);
    team_.each(set_.size(), [=](int slot) {
      gains[slot] = static_cast<float>(scores[slot] * length - offset);
      references[slot] = 1;
    });
    const double drift = team_.sum(count_, [&](int r) {
      return basic_slots()[r] < 0 ? 0.0 : std::fabs(gains[basic_slots()[r]]);
    });
    return drift <= layout_.problem.tolerance / 8 + 1e-11 * length;
  }

  HULLSCOPE_PORTABLE double best_gain() {
    return team_.maximum(at(layout_.gains), set_.size()).value;
  }

  /// Dual pivots until the weights are feasible, then primal ones until the running gains are
  /// spent. Returns false if that breaks down.
  HULLSCOPE_PORTABLE bool iterate() {
    const int limit = 100 * count_ + 1000;
    while (++progress_.pivots < limit) {
      int leaving = -1;
      int slot = -1;
      if (!progress_.feasible) {
        leaving = most_infeasible_row();
        // Ties among the gains can stall the dual method; the primal one is not affected.
        if (progress_.pivots > 5 * count_ + 20) return false;
        progress_.feasible = leaving < 0;
      }
      if (progress_.feasible) {
        slot = primal_budget_ == 0 ? -1 : most_gainful_slot();
        if (slot < 0) return true;
        --primal_budget_;
      } else {
        load_alphas(leaving);
        slot = dual_ratio_test();
      }
      const double gain = slot < 0 ? load_artificial(leaving) : load_column(slot);
      if (progress_.feasible) {
        if (gain <= layout_.problem.tolerance / 2) {
          team_.once([&] { at(layout_.gains)[slot] = 0; });
          continue;
        }
        leaving = primal_ratio_test();
        if (leaving < 0) return false;
        load_alphas(leaving);
      } else if (!(at(layout_.column)[leaving] < 0)) {
        return false;
      }
      pivot(leaving, slot, gain);
    }
    return false;
  }

  /// Dual steepest edge; -1 if no weight is negative.
  HULLSCOPE_PORTABLE int most_infeasible_row() {
    double* ratios = at(layout_.ratios);
    team_.squared_norms(ratios, inverse_row(0), count_, layout_.stride);
    team_.each(count_, [=, current = weights()](int r) {
      ratios[r] = square(smaller(current[r], 0.0)) / ratios[r];
    });
    const Maximum<double> worst = team_.maximum(ratios, count_);
    return worst.value > 1e-24 ? worst.index : -1;
  }

  /// Devex pricing; -1 if no gain is left.
  HULLSCOPE_PORTABLE int most_gainful_slot() {
    const auto tolerance = static_cast<float>(layout_.problem.tolerance);
    return best_unpinned(
        [=, gains = at(layout_.gains), references = at(layout_.references)](int s) {
          const float merit = square(gains[s]) / references[s];
          return gains[s] >= tolerance ? merit : 0;
        });
  }

  /// The small addend favours large pivots among near ties, as Harris's test does.
  HULLSCOPE_PORTABLE int dual_ratio_test() {
    return best_unpinned([gains = at(layout_.gains), alphas = at(layout_.alphas)](int s) {
      const float merit = -alphas[s] / (larger(-gains[s], 0.0F) + 1e-6F);
      return alphas[s] < -1e-4F ? merit : 0;
    });
  }

  template <class Merit>
  HULLSCOPE_PORTABLE int best_unpinned(Merit merit) {
    float* merits = at(layout_.merits);
    team_.each(set_.size(), [=, pinned = set_.pinned()](int slot) {
      const float value = merit(slot);
      merits[slot] = pinned[slot] != 0 ? 0 : value;
    });
    const Maximum<float> best = team_.maximum(merits, set_.size());
    return best.value > 0 ? best.index : -1;
  }

  HULLSCOPE_PORTABLE int primal_ratio_test() {
    double* ratios = at(layout_.ratios);
    team_.each(count_, [=, column = at(layout_.column), current = weights()](int r) {
      const double ratio = column[r] / (larger(current[r], 0.0) + 1e-13);
      ratios[r] = column[r] > 1e-9 ? ratio : 0;
    });
    const Maximum<double> tightest = team_.maximum(ratios, count_);
    return tightest.value > 0 ? tightest.index : -1;
  }

  [[nodiscard]] HULLSCOPE_PORTABLE double cost(int slot) const {
    if (slot < 0) return layout_.problem.artificial_cost;
    return layout_.problem.has_costs ? set_.value(slot, layout_.problem.dimension) : 1;
  }

  /// Expresses a slot's row in the basis, and returns its gain in float64.
  HULLSCOPE_PORTABLE double load_column(int slot) {
    double* entering = at(layout_.entering);
    team_.each(layout_.stride, [&](int c) {
      entering[c] =
          c < layout_.problem.dimension ? set_.value(slot, c) : static_cast<double>(c < count_);
    });
    team_.multiply(at(layout_.column), inverse_row(0), count_, layout_.stride, entering);
    return team_.dot(duals(), entering, layout_.stride) - cost(slot);
  }

  /// The same for the artificial column that the dual ratio test picks. One enters when the working
  /// set's cone misses the target, and the next pricing finds the rows that replace it.
  HULLSCOPE_PORTABLE double load_artificial(int leaving) {
    const double* row = inverse_row(leaving);
    const auto gain = [&](int c) {
      return (row[c] < 0 ? duals()[c] : -duals()[c]) - layout_.problem.artificial_cost;
    };
    double* ratios = at(layout_.ratios);
    team_.each(count_,
               [&](int c) { ratios[c] = std::fabs(row[c]) / (larger(-gain(c), 0.0) + 1e-6); });
    const int axis = team_.maximum(ratios, count_).index;
    team_.each(count_, [&, sign = row[axis] < 0 ? 1.0 : -1.0](int r) {
      at(layout_.column)[r] = sign * inverse_row(r)[axis];
    });
    return gain(axis);
  }

  /// One row of the tableau, over the working set.
  HULLSCOPE_PORTABLE void load_alphas(int r) {
    const int dimension = layout_.problem.dimension;
    float* rounded = at(layout_.rounded_row);
    float* alphas = at(layout_.alphas);
    team_.each(layout_.stride,
               [=, row = inverse_row(r)](int c) { rounded[c] = static_cast<float>(row[c]); });
    team_.combine(alphas, set_.rows(), dimension, layout_.working.capacity, rounded, set_.size());
    if (layout_.problem.sum_to_one) {
      team_.each(set_.size(), [=](int slot) { alphas[slot] += rounded[dimension]; });
    }
  }

  HULLSCOPE_PORTABLE void pivot(int leaving, int slot, double gain) {
    double* column = at(layout_.column);
    double* pivot_row = at(layout_.pivot_row);
    float* references = at(layout_.references);
    const double reciprocal = 1 / column[leaving];
    const double primal_step = larger(weights()[leaving] * reciprocal, 0.0);
    const auto dual_step = static_cast<float>(gain * reciprocal);
    const float reference =
        progress_.feasible ? references[slot] * static_cast<float>(square(reciprocal)) : 0;

    team_.each(set_.size(), [=, gains = at(layout_.gains), alphas = at(layout_.alphas)](int s) {
      gains[s] -= dual_step * alphas[s];
      references[s] = larger(references[s], smaller(square(alphas[s]) * reference, 1e8F));
    });
    team_.each(layout_.stride, [=, row = inverse_row(leaving), dual = duals()](int c) {
      pivot_row[c] = row[c] * reciprocal;
      dual[c] -= gain * pivot_row[c];
      row[c] = 0;
    });
    team_.each(count_, [=, current = weights()](int r) {
      current[r] = r == leaving ? primal_step : current[r] - primal_step * column[r];
      // The leaving row was zeroed, so the update below writes the pivot row into it.
      column[r] = r == leaving ? -1 : column[r];
    });
    team_.subtract_outer(inverse_row(0), count_, layout_.stride, column, pivot_row);
    team_.once([&] {
      const int old = basic_slots()[leaving];
      if (old >= 0) set_.pinned()[old] = 0;
      if (slot >= 0) set_.pinned()[slot] = 1;
      basic_slots()[leaving] = slot;
      at(layout_.basic_costs)[leaving] = cost(slot);
    });
  }

  Team& team_;
  const SimplexLayout& layout_;
  std::byte* fields_;
  WorkingSet set_;
  int count_;
  int primal_budget_ = 0;
  SimplexProgress progress_;
};

}  // namespace hullscope::detail
