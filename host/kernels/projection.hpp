#pragma once

// Projects a query onto the hull by Wolfe's method ("Finding the nearest point in a polytope",
// 1976), with column generation (working_set.hpp). The weights prove that a query is inside, and
// the direction from the nearest point to the query gives a hyperplane that proves it outside.
//
// The problem is solved as non-negative least squares (corral.hpp). With p = row - query, the
// nearest point has the weights w / sum(w), for the w >= 0 that minimises
// |sum(w p) / lift|^2 + (sum(w) - 1)^2. Any positive `lift` gives the same point; it only balances
// the sizes of the two terms.

#include "host/kernels/corral.hpp"
#include "host/kernels/working_set.hpp"

namespace hullscope::detail {

enum class Outcome : int {
  /// Still running, or stopped by the time limit.
  open = 0,
  /// The weights come within `inside_radius` of the query.
  inside,
  /// The same, but the query is not proven to be `depth` inside the corral's simplex.
  near,
  /// A hyperplane is proven to meet the goal.
  separated,
  /// The corral is too small; solve it again with a larger one.
  overflow,
  /// Rounding stopped all progress.
  stalled,
};

/// When a projection may stop.
struct ProjectionGoal {
  double inside_radius = 0;
  /// If positive, the first hyperplane with this margin is enough. If zero, the distance is wanted.
  double margin = 0;
  /// The rows' typical length, and the largest.
  double typical_norm = 0;
  double largest_norm = 0;
  /// If positive, how far rounding may have moved the rows. A query that is deeper than this in a
  /// simplex of the rounded rows is inside the true rows' simplex too.
  double depth = 0;
};

/// Sets of rows, each with a bit for every row.
struct RowSets {
  const std::uint32_t* bits = nullptr;
  /// The words of one set.
  std::int64_t words = 0;

  [[nodiscard]] HULLSCOPE_PORTABLE bool contains(std::int64_t set, int row) const {
    return (bits[set * words + row / 32] >> row % 32 & 1U) != 0;
  }
};

/// Where finished projections write their results, by query. Null pointers are skipped.
struct ProjectionOutputs {
  Outcome* outcomes = nullptr;
  /// For a separated query: the unit normal, and a value between the rows' scores and the query's.
  double* normals = nullptr;
  double* offsets = nullptr;
  /// The corral, in rows of the layout's capacity, padded with zero weights.
  std::int64_t* support_rows = nullptr;
  double* support_weights = nullptr;
};

struct ProjectionProgress {
  int corral_size;
  int pivots;
};

struct ProjectionLayout {
  WorkingSetLayout working;
  Field<ProjectionProgress> progress;
  CorralLayout corral;
  StateArray states;

  ProjectionLayout(int width, int corral_capacity, int working_capacity, std::int64_t total_rows) {
    StatePlanner planner;
    working = WorkingSetLayout(planner, width, working_capacity, total_rows);
    progress = planner.add<ProjectionProgress>();
    corral = CorralLayout(planner, width + 1, corral_capacity);
    states = working.states(planner);
  }
};

/// Each item runs one query's projection until it ends or needs pricing.
struct AdvanceProjection {
  ProjectionLayout layout;
  ProjectionGoal goal;
  /// State i projects query picks[i]; outputs are indexed by i.
  const double* queries;
  const int* picks;
  /// If not null, the row to leave out of the hull, by query.
  const std::int64_t* excluded_rows;
  ProjectionOutputs out;
  Round round;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int index = round.state_of(item);
    layout.states.open(
        team, index, scratch,
        [&](std::byte* fields, const float* rows) {
          Solver<Team>(team, *this, index, fields, rows).advance();
        },
        round.is_first());
  }

  template <class Team>
  class Solver {
   public:
    HULLSCOPE_PORTABLE Solver(Team& team, const AdvanceProjection& kernel, int index,
                              std::byte* fields, const float* rows)
        : team_(team),
          kernel_(kernel),
          index_(index),
          width_(kernel.layout.working.width),
          query_(kernel.queries + std::int64_t{kernel.picks[index]} * width_),
          query_norm_(std::sqrt(team.dot(query_, query_, width_))),
          progress_(*kernel.layout.progress.in(fields)),
          pivots_(kernel.round.is_first() ? 0 : progress_.pivots),
          set_(kernel.layout.working, fields, rows),
          corral_(team, kernel.layout.corral, fields, width_,
                  kernel.round.is_first() ? 0 : progress_.corral_size) {}

    HULLSCOPE_PORTABLE void advance() {
      Outcome outcome = Outcome::open;
      if (kernel_.round.is_first()) {
        start();
      } else {
        outcome = set_.target_holds() ? Outcome::separated : major_cycles();
      }
      team_.once([&] { progress_ = {corral_.size(), pivots_}; });
      if (outcome != Outcome::open) finish(outcome);
    }

   private:
    /// The first direction is from the rows' mean, which is the origin, to the query.
    HULLSCOPE_PORTABLE void start() {
      const std::int64_t* excluded = kernel_.excluded_rows;
      set_.clear(team_, excluded != nullptr ? excluded[kernel_.picks[index_]] : -1);
      corral_.clear();
      const bool at_origin = !(query_norm_ > 1e-100);
      team_.each(width_, [&](int c) {
        set_.direction()[c] = at_origin ? static_cast<double>(c == 0) : query_[c] / query_norm_;
      });
      // A distance needs weights even if this first direction already separates the query, so it
      // sets a target that every row exceeds.
      const double target = kernel_.goal.margin > 0 ? query_norm_ - kernel_.goal.margin
                                                    : -2 * kernel_.goal.largest_norm - 1;
      set_.request(team_, kernel_.round.queue, index_, {-infinity, target, target});
    }

    /// Wolfe's major cycles: adds the best row of the working set to the corral, until the goal is
    /// met or pricing is needed.
    HULLSCOPE_PORTABLE Outcome major_cycles() {
      const ProjectionGoal& goal = kernel_.goal;
      const double lift = goal.typical_norm + query_norm_;
      Maximum<double> best = team_.maximum(set_.scores(), set_.size());
      for (int steps = 1;; ++steps) {
        if (corral_.size() == kernel_.layout.corral.capacity) return Outcome::overflow;
        team_.each(kernel_.layout.corral.stride, [&](int c) {
          corral_.column()[c] = c < width_ ? (set_.value(best.index, c) - query_[c]) / lift
                                           : static_cast<double>(c == width_);
        });
        if (++pivots_ > 200 * (width_ + 10) || !corral_.add(best.index, set_.pinned())) {
          return Outcome::stalled;
        }

        const double* residual = corral_.residual();
        const double length = std::sqrt(team_.dot(residual, residual, width_));
        const double distance = lift * length / weight_sum();
        if (distance <= goal.inside_radius && weights_reach_query()) {
          return goal.depth == 0 || is_deep(lift) ? Outcome::inside : Outcome::near;
        }
        if (!(length > 0)) return Outcome::stalled;
        team_.each(width_, [&](int c) { set_.direction()[c] = residual[c] / length; });
        set_.price(team_);
        best = team_.maximum(set_.scores(), set_.size());

        // The corral's rows all score `level`, and a row that scores more shortens the distance.
        const double query_score = team_.dot(set_.direction(), query_, width_);
        const double level = set_.scores()[corral_.slots()[0]];
        const double target =
            goal.margin > 0 ? query_score - goal.margin : level + 1e-9 * distance + 2e-14 * lift;
        // Pricing is put off until the normal is nearly optimal for the working set, because it is
        // then most likely to separate all the rows.
        const bool improves = best.value > smaller(target, level + 0.1 * distance);
        if (improves && !should_pause(steps, corral_.size(), width_)) continue;
        if (!improves && set_.complete()) {
          team_.once([&] { set_.header().bound = best.value; });
          return Outcome::separated;
        }
        set_.request(team_, kernel_.round.queue, index_, {level, target, target});
        return Outcome::open;
      }
    }

    HULLSCOPE_PORTABLE double weight_sum() {
      return team_.sum(corral_.size(), [&](int i) { return corral_.weights()[i]; });
    }

    HULLSCOPE_PORTABLE bool is_deep(double lift) {
      return corral_.size() == width_ + 1 &&
             lift * corral_.distance_to_leave() > kernel_.goal.depth;
    }

    /// Checks the weights against the rows themselves, without the factorisation.
    HULLSCOPE_PORTABLE bool weights_reach_query() {
      const double total = weight_sum();
      const double squared = team_.sum(width_, [&](int c) {
        double point = 0;
        for (int i = 0; i < corral_.size(); ++i) {
          point += corral_.weights()[i] * set_.value(corral_.slots()[i], c);
        }
        return square(point / total - query_[c]);
      });
      return squared <= square(kernel_.goal.inside_radius);
    }

    HULLSCOPE_PORTABLE void finish(Outcome outcome) {
      const ProjectionOutputs& out = kernel_.out;
      if (out.normals != nullptr && outcome == Outcome::separated) {
        double* normal = out.normals + std::int64_t{index_} * width_;
        const double query_score = team_.dot(set_.direction(), query_, width_);
        team_.each(width_, [&](int c) { normal[c] = set_.direction()[c]; });
        team_.once([&] { out.offsets[index_] = (set_.header().bound + query_score) / 2; });
      }
      if (out.support_rows != nullptr) {
        const int capacity = kernel_.layout.corral.capacity;
        const std::int64_t first = std::int64_t{index_} * capacity;
        const double total = weight_sum();
        team_.each(capacity, [&](int i) {
          const bool used = i < corral_.size();
          out.support_rows[first + i] = used ? set_.row_numbers()[corral_.slots()[i]] : -1;
          out.support_weights[first + i] = used ? corral_.weights()[i] / total : 0;
        });
      }
      team_.once([&] { out.outcomes[index_] = outcome; });
    }

    Team& team_;
    const AdvanceProjection& kernel_;
    int index_;
    int width_;
    const double* query_;
    double query_norm_;
    ProjectionProgress& progress_;
    int pivots_;
    WorkingSet set_;
    Corral<Team> corral_;
  };
};

}  // namespace hullscope::detail
