#pragma once

// What a simplex solver is asked, and the layout of its state.

#include "host/kernels/working_set.hpp"

namespace hullscope::detail {

struct SimplexProblem {
  /// The number of coordinates that must meet the target.
  int dimension = 0;
  bool has_costs = false;
  bool sum_to_one = false;
  /// The cost of the artificial columns +-e_i of the first basis. It must exceed every optimal dual
  /// value, so that one stays in the optimal basis only if the problem is infeasible.
  double artificial_cost = 0;
  /// A solution is optimal when no reduced cost is below minus this.
  double tolerance = 0;

  [[nodiscard]] HULLSCOPE_PORTABLE int constraints() const {
    return dimension + (sum_to_one ? 1 : 0);
  }
};

enum class SimplexStatus { needs_pricing, optimal, failed };

struct SimplexProgress {
  int pivots;
  /// Whether the basis is primal feasible for the current target, and whether pricing was asked
  /// for.
  bool feasible;
  bool priced;
  bool has_basis;
  /// Whether the basis is proven dual feasible for all the rows.
  bool proven;
  /// Whether, besides, every other row is clearly worse, so that no other basis has these duals.
  bool unique;
  int restarts;
};

struct SimplexLayout {
  SimplexProblem problem;
  int stride = 0;
  WorkingSetLayout working;
  Field<SimplexProgress> progress;
  Field<int> basic_slots;
  Field<double> basic_costs, weights, duals, target, entering, column, pivot_row, ratios, inverse;
  Field<float> rounded_row, gains, alphas, merits, references;

  SimplexLayout() = default;

  SimplexLayout(StatePlanner& planner, const SimplexProblem& problem, int working_capacity,
                std::int64_t total_rows)
      : problem(problem),
        stride(round_up(problem.constraints(), vector_padding)),
        working(planner, problem.dimension + (problem.has_costs ? 1 : 0), working_capacity,
                total_rows),
        progress(planner.add<SimplexProgress>()),
        basic_slots(planner.add<int>(stride)),
        rounded_row(planner.add<float>(stride)) {
    for (Field<double>* vector :
         {&basic_costs, &weights, &duals, &target, &entering, &column, &pivot_row, &ratios}) {
      *vector = planner.add<double>(stride);
    }
    for (Field<float>* by_slot : {&gains, &alphas, &merits, &references}) {
      *by_slot = planner.add<float>(working.capacity);
    }
    inverse = planner.add<double>(std::size_t{1} * problem.constraints() * stride);
  }
};

}  // namespace hullscope::detail
