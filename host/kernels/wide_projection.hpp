#pragma once

// Finds the nearest point of the hull to a query that is well outside it, by Wolfe's method with
// column generation, as projection.hpp does. This form is for wide rows that are all in memory. It
// copies no rows, so a scan can list hundreds, and it solves each list to the end before it asks
// for another (gram_corral.hpp).
//
// The result proves itself. The weights give a point of the hull, the direction from there to the
// query is computed from the rows, and no row scores more along it than that point does, to within
// a tolerance. A query for which that fails is left to projection.hpp. If only a verdict is wanted,
// the first direction along which the query clearly outscores every row ends the search.

#include "host/kernels/coordinates.hpp"
#include "host/kernels/gram_corral.hpp"
#include "host/kernels/priced_block.hpp"
#include "host/kernels/projection.hpp"

namespace hullscope::detail {

struct WideProgress {
  int corral_size;
  int steps;
  double distance;
};

struct WideProjectionLayout {
  Field<WideProgress> progress;
  Field<double> direction;
  GramCorralLayout corral;
  StateArray states;

  WideProjectionLayout(int width, int capacity) {
    StatePlanner planner;
    progress = planner.add<WideProgress>();
    direction = planner.add<double>(width);
    corral = GramCorralLayout(planner, capacity);
    states = {nullptr, planner.bytes(), planner.bytes(), 0};
  }
};

/// What the lists that a round of `AdvanceWideProjection` receives are.
enum class Listed {
  /// There are none yet. The round asks for the rows nearest to each query.
  nothing,
  /// There are none yet. The round asks for the best rows along each query.
  nothing_along,
  /// Rows to start from, the likeliest first, without scores.
  guesses,
  /// The best of some of the rows, along each solver's direction.
  best_of_sample,
  /// The best of all the rows, so that the ceiling can end a projection.
  best_of_all,
};

/// Item i solves one query's projection on list i, and then ends it or asks for another scan.
struct AdvanceWideProjection {
  WideProjectionLayout layout;
  /// All the rows, and the block whose rows the lists name.
  PricedBlock block;
  PricedBlock listed_block;
  /// A query that comes this near the hull ends as `Outcome::near`.
  double least_distance;
  /// As in `ProjectionGoal`. If it is positive, it is at most half of `least_distance`.
  double margin;
  double typical_norm;
  /// No row is longer than this.
  double largest_norm;
  /// As in `AdvanceProjection`.
  const double* queries;
  const int* picks;
  const std::int64_t* excluded_rows;
  /// If there are any, an entry of `excluded_rows` names one of these instead of a row.
  RowSets excluded_sets;
  ProjectionOutputs out;
  Listed listed;
  ScanLists lists;
  /// Only the queue's count, items and directions are used.
  Round round;

  [[nodiscard]] std::size_t scratch_bytes() const {
    return layout.states.staged_bytes +
           sizeof(double) * (layout.corral.scratch_size() + 2 * block.width + lists.keep) +
           sizeof(int) * (lists.keep + entering_rows);
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    auto* spare = reinterpret_cast<double*>(scratch + layout.states.staged_bytes);
    layout.states.open(
        team, round.state_of(item), scratch,
        [&](std::byte* fields, const float* /*rows*/) {
          Solver<Team>(team, *this, item, fields, spare).advance();
        },
        listed < Listed::guesses);
  }

  template <class Team>
  class Solver {
   public:
    HULLSCOPE_PORTABLE Solver(Team& team, const AdvanceWideProjection& kernel, std::int64_t item,
                              std::byte* fields, double* scratch)
        : team_(team),
          kernel_(kernel),
          item_(item),
          index_(kernel.round.state_of(item)),
          width_(kernel.block.width),
          query_(kernel.queries + std::int64_t{kernel.picks[index_]} * width_),
          fields_(fields),
          progress_(kernel.listed <= Listed::guesses ? WideProgress{}
                                                     : *kernel.layout.progress.in(fields_)),
          direction_(kernel.layout.direction.in(fields_)),
          scanned_(scratch + kernel.layout.corral.scratch_size()),
          spare_(scanned_ + width_),
          scores_(spare_ + width_),
          rows_(reinterpret_cast<int*>(scores_ + kernel.lists.keep)),
          entering_(rows_ + kernel.lists.keep),
          corral_(team, kernel.layout.corral, fields_, kernel.block, progress_.corral_size,
                  scratch) {}

    HULLSCOPE_PORTABLE void advance() {
      if (kernel_.listed == Listed::nothing) return request(query_);
      Outcome outcome = Outcome::open;
      if (kernel_.listed == Listed::nothing_along) {
        aim_at_query();
      } else {
        outcome = is_separated() ? Outcome::separated : major_cycles();
      }
      if (outcome != Outcome::open) return finish(outcome);
      progress_.corral_size = corral_.size();
      team_.once([&] { *kernel_.layout.progress.in(fields_) = progress_; });
      request(direction_);
    }

   private:
    /// The first direction is from the rows' mean, which is the origin, to the query.
    HULLSCOPE_PORTABLE void aim_at_query() {
      const double length = std::sqrt(team_.dot(query_, query_, width_));
      const bool usable = length > 1e-100 && length < infinity;
      team_.each(width_, [&](int c) {
        direction_[c] = usable ? query_[c] / length : static_cast<double>(c == 0);
      });
    }

    /// Whether the scan alone settles a verdict. Its scores are upper bounds.
    HULLSCOPE_PORTABLE bool is_separated() {
      if (!(kernel_.margin > 0) || kernel_.listed != Listed::best_of_all) return false;
      bound_ = kernel_.lists.ceilings[item_];
      if (kernel_.lists.counts[item_] > 0)
        bound_ = larger<double>(bound_, kernel_.lists.scores[item_ * kernel_.lists.keep]);
      return bound_ <= team_.dot(direction_, query_, width_) - kernel_.margin;
    }

    /// Adds the best listed rows to the corral, until none of them would shorten the distance.
    HULLSCOPE_PORTABLE Outcome major_cycles() {
      const int capacity = kernel_.layout.corral.capacity;
      const int steps_before = progress_.steps;
      const double lift = kernel_.typical_norm + std::sqrt(team_.dot(query_, query_, width_));
      read_list();
      while (true) {
        // The corral's rows all score the query's score less the distance, up to rounding.
        const double distance = progress_.distance;
        const double target = corral_.size() == 0
                                  ? -infinity
                                  : team_.dot(direction_, query_, width_) - distance +
                                        1e-9 * distance + 4e-15 * lift * (lift / distance);
        const int room = capacity - corral_.size();
        // A verdict is likely to follow from a direction that is only nearly the best.
        const double wanted =
            kernel_.margin > 0 && progress_.steps > steps_before ? target + 0.1 * distance : target;
        const int count = choose(price(wanted), wanted, smaller(larger(room, 1), entering_rows));
        if (count == 0) {
          if (corral_.size() == 0) return Outcome::stalled;
          if (kernel_.listed != Listed::best_of_all) return Outcome::open;
          bound_ = wanted;
          if (most_now(kernel_.lists.ceilings[item_]) <= wanted) return Outcome::separated;
          // If nothing has changed, only a longer list can get past the rows that nearly tie.
          return progress_.steps > steps_before ? Outcome::open : Outcome::overflow;
        }
        if (room == 0) return Outcome::overflow;
        if (++progress_.steps > 4 * capacity ||
            !corral_.add(entering_, count, query_, kernel_.typical_norm)) {
          return Outcome::stalled;
        }
        if (!aim()) return Outcome::near;
        if (should_pause(progress_.steps - steps_before, corral_.size(), width_))
          return Outcome::open;
      }
    }

    HULLSCOPE_PORTABLE void read_list() {
      const int* list = kernel_.lists.rows + item_ * kernel_.lists.keep;
      team_.each(kernel_.lists.counts[item_],
                 [&](int i) { rows_[i] = static_cast<int>(kernel_.listed_block.number(list[i])); });
      if (kernel_.listed == Listed::guesses) return;
      team_.each(width_, [&](int c) { scanned_[c] = direction_[c]; });
    }

    /// The most that a row can score now, if it scored at most `before` in the scan.
    [[nodiscard]] HULLSCOPE_PORTABLE double most_now(double before) const {
      return cosine_ > 0 ? cosine_ * before + sine_ * kernel_.largest_norm : infinity;
    }

    /// Scores the listed rows that may exceed the target, which come first, and counts them.
    HULLSCOPE_PORTABLE int price(double target) {
      int count = kernel_.lists.counts[item_];
      if (kernel_.listed != Listed::guesses) {
        const float* before = kernel_.lists.scores + item_ * kernel_.lists.keep;
        count = team_.count(count, [&](int i) { return most_now(before[i]) > target; });
      }
      const std::int64_t* excluded = kernel_.excluded_rows;
      const auto store = [&, left_out = excluded != nullptr ? excluded[kernel_.picks[index_]] : -1](
                             int i, int, double score) {
        const RowSets& sets = kernel_.excluded_sets;
        const bool is_out =
            sets.words > 0 ? sets.contains(left_out, rows_[i]) : rows_[i] == left_out;
        scores_[i] = is_out ? -infinity : score;
      };
      if (corral_.size() == 0) {
        team_.each(count, [&](int i) { store(i, 0, -i); });
      } else {
        kernel_.block.template visit<Team>([&](auto values_of) {
          team_.products(
              count, 1, width_, [&](int i) { return values_of(rows_[i]); },
              [&](int) { return direction_; }, store);
        });
      }
      return count;
    }

    /// Picks at most `most` of the best rows that exceed the target, and counts them.
    HULLSCOPE_PORTABLE int choose(int priced, double target, int most) {
      int count = 0;
      for (; count < most; ++count) {
        const Maximum<double> best = team_.maximum(scores_, priced);
        if (!(best.value > target)) break;
        team_.once([&] {
          entering_[count] = rows_[best.index];
          scores_[best.index] = -infinity;
        });
      }
      return count;
    }

    /// Points the direction from the corral's point to the query, unless they are too close.
    HULLSCOPE_PORTABLE bool aim() {
      team_.each(width_, [&](int c) { spare_[c] = query_[c]; });
      kernel_.block.template visit<Team>([&](auto values_of) {
        team_.subtract_rows(spare_, corral_.size(), width_, corral_.weights(),
                            [&](int i) { return values_of(corral_.rows()[i]); });
      });
      progress_.distance = std::sqrt(team_.dot(spare_, spare_, width_));
      if (!(progress_.distance > kernel_.least_distance && progress_.distance < infinity))
        return false;
      team_.each(width_, [&, inverse = 1 / progress_.distance](int c) {
        direction_[c] = spare_[c] * inverse;
      });
      if (kernel_.listed == Listed::guesses) return true;
      // The chord between two unit vectors gives a small angle more accurately than their product.
      team_.each(width_, [&](int c) { spare_[c] = direction_[c] - scanned_[c]; });
      const double squared_chord = team_.dot(spare_, spare_, width_);
      cosine_ = 1 - squared_chord / 2;
      sine_ = std::sqrt(squared_chord * larger(1 - squared_chord / 4, 0.0));
      return true;
    }

    HULLSCOPE_PORTABLE void request(const double* vector) {
      const PricingQueue& queue = kernel_.round.queue;
      team_.once([&] {
        entering_[0] = take_ticket(*queue.count);
        queue.items[entering_[0]] = index_;
      });
      float* out = queue.directions + std::int64_t{entering_[0]} * width_;
      team_.each(width_, [&](int c) { out[c] = StoreCoordinates::clamped(vector[c]); });
    }

    HULLSCOPE_PORTABLE void finish(Outcome outcome) {
      const ProjectionOutputs& out = kernel_.out;
      if (outcome == Outcome::separated && out.normals != nullptr) {
        double* normal = out.normals + std::int64_t{index_} * width_;
        team_.each(width_, [&](int c) { normal[c] = direction_[c]; });
        const double query_score = team_.dot(direction_, query_, width_);
        team_.once([&] { out.offsets[index_] = (bound_ + query_score) / 2; });
      }
      const int capacity = kernel_.layout.corral.capacity;
      const std::int64_t first = std::int64_t{index_} * capacity;
      team_.each(capacity, [&](int i) {
        const bool used = i < corral_.size();
        out.support_rows[first + i] = used ? corral_.rows()[i] : -1;
        out.support_weights[first + i] = used ? corral_.weights()[i] : 0;
      });
      team_.once([&] { out.outcomes[index_] = outcome; });
    }

    Team& team_;
    const AdvanceWideProjection& kernel_;
    std::int64_t item_;
    int index_;
    int width_;
    const double* query_;
    std::byte* fields_;
    WideProgress progress_;
    double* direction_;
    /// The direction of the scan, and the cosine and sine of the angle from it to `direction_`.
    double* scanned_;
    double cosine_ = 1;
    double sine_ = 0;
    /// Once the query is separated, no row scores more than this.
    double bound_ = 0;
    double* spare_;
    /// The listed rows' scores and numbers, and the numbers of those that enter the corral next.
    double* scores_;
    int* rows_;
    int* entering_;
    GramCorral<Team> corral_;
  };
};

}  // namespace hullscope::detail
