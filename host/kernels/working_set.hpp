#pragma once

// Column generation, which lets a small solver optimise over millions of rows. The solver owns
// copies of a few of them, its working set, and optimises over those. It then pauses and asks for
// pricing: it names a unit direction and a target score, where a row's score is its product with
// the direction. One scan answers the requests of all the paused solvers. Each resumes with the
// best rows added to its set, and with a proven bound on the score of every row. If that bound is
// not above the target, its solution holds for all the rows.

#include "host/base/assert.hpp"
#include "host/kernels/solver_state.hpp"

namespace hullscope::detail {

struct WorkingSetHeader {
  /// The solver wants to know whether any row scores above this.
  double target;
  /// The best score among the rows priced so far, and the slot of that row.
  double top;
  /// No row scores above this.
  double bound;
  /// A row that must not enter the set, or -1.
  std::int64_t excluded_row;
  int top_slot;
  int size;
  /// The slot at which the search for replaceable rows continues.
  int cursor;
  /// The request's index in the `PricingQueue`.
  int ticket;
};

struct WorkingSetLayout {
  int width = 0;
  int capacity = 0;
  /// The number of rows in the whole data set.
  std::int64_t total_rows = 0;
  Field<WorkingSetHeader> header;
  Field<double> direction;
  Field<double> scores;
  Field<std::int64_t> row_numbers;
  Field<std::uint8_t> pinned;

  WorkingSetLayout() = default;

  WorkingSetLayout(StatePlanner& planner, int width, int wanted_capacity, std::int64_t total_rows)
      : width(width),
        capacity(round_up(static_cast<int>(smaller<std::int64_t>(wanted_capacity, total_rows)),
                          float_vector_padding)),
        total_rows(total_rows),
        header(planner.add<WorkingSetHeader>()),
        direction(planner.add<double>(width)),
        scores(planner.add<double>(capacity)),
        row_numbers(planner.add<std::int64_t>(capacity)),
        pinned(planner.add<std::uint8_t>(capacity)) {
    HULLSCOPE_ASSERT(width > 0 && wanted_capacity > 0);
  }

  /// The shape of the states, once the planner holds all of the solver's fields.
  template <class Real = float>
  [[nodiscard]] StateArray states(const StatePlanner& planner) const {
    return {nullptr, planner.bytes(), planner.bytes() + sizeof(Real) * width * capacity, 0};
  }
};

/// The requests of the solvers that are still open, compacted as they arrive.
struct PricingQueue {
  int* count = nullptr;
  int* items = nullptr;
  float* directions = nullptr;
  /// `ScanRequest::thresholds` and `ScanRequest::sufficient`.
  float* thresholds = nullptr;
  float* sufficient = nullptr;
  /// The most by which a scan overstates a score.
  double overstatement = 0;
};

/// One round of a solver kernel: its item i is state items[i], or state i in the first round.
struct Round {
  const int* items = nullptr;
  PricingQueue queue;

  [[nodiscard]] HULLSCOPE_PORTABLE bool is_first() const { return items == nullptr; }
  [[nodiscard]] HULLSCOPE_PORTABLE int state_of(std::int64_t item) const {
    return is_first() ? static_cast<int>(item) : items[item];
  }
};

/// The three score levels of a pricing request.
struct Wanted {
  /// Rows below this are of no use.
  double threshold;
  /// Pricing must find a row above this, or prove that there is none.
  double target;
  /// Enough rows above this, which is at least the target, let a scan stop early.
  double sufficient;
};

/// A solver's view of its working set. Rows are stored by column: coordinate c of slot s is
/// rows[c * capacity + s].
template <class Real>
class BasicWorkingSet {
 public:
  HULLSCOPE_PORTABLE BasicWorkingSet(const WorkingSetLayout& layout, std::byte* fields,
                                     const Real* rows)
      : layout_(layout), fields_(fields), rows_(rows) {}

  [[nodiscard]] HULLSCOPE_PORTABLE WorkingSetHeader& header() const {
    return *layout_.header.in(fields_);
  }
  [[nodiscard]] HULLSCOPE_PORTABLE double* direction() const {
    return layout_.direction.in(fields_);
  }
  /// Each slot's score along `direction`, after `price` or an admission.
  [[nodiscard]] HULLSCOPE_PORTABLE double* scores() const { return layout_.scores.in(fields_); }
  [[nodiscard]] HULLSCOPE_PORTABLE std::int64_t* row_numbers() const {
    return layout_.row_numbers.in(fields_);
  }
  /// Nonzero for the slots that the solver is using, which admission must not replace.
  [[nodiscard]] HULLSCOPE_PORTABLE std::uint8_t* pinned() const {
    return layout_.pinned.in(fields_);
  }
  [[nodiscard]] HULLSCOPE_PORTABLE const Real* rows() const { return rows_; }
  [[nodiscard]] HULLSCOPE_PORTABLE Real value(int slot, int coordinate) const {
    return rows_[coordinate * layout_.capacity + slot];
  }
  [[nodiscard]] HULLSCOPE_PORTABLE int size() const { return header().size; }
  /// Whether every row of the data is here, so that pricing can add nothing.
  [[nodiscard]] HULLSCOPE_PORTABLE bool complete() const { return size() == layout_.total_rows; }
  /// Whether the last pricing proved that no row exceeds the target.
  [[nodiscard]] HULLSCOPE_PORTABLE bool target_holds() const {
    return header().bound <= header().target;
  }

  template <class Team>
  HULLSCOPE_PORTABLE void clear(Team& team, std::int64_t excluded_row) const {
    team.each(layout_.capacity, [&](int slot) { pinned()[slot] = 0; });
    team.once([&] { header() = {0, 0, 0, excluded_row, -1, 0, 0, 0}; });
  }

  template <class Team>
  HULLSCOPE_PORTABLE void price(Team& team) const {
    team.combine(scores(), rows_, layout_.width, layout_.capacity, direction(), size());
  }

  /// Asks for pricing along `direction`. If the scan works in other coordinates than the solver,
  /// `scanned` is the direction in those, and `wanted.threshold` and `wanted.sufficient` are scores
  /// in those too.
  template <class Team>
  HULLSCOPE_PORTABLE void request(Team& team, const PricingQueue& queue, int item, Wanted wanted,
                                  const double* scanned = nullptr) const {
    if (scanned == nullptr) scanned = direction();
    team.once([&] {
      WorkingSetHeader& own = header();
      const int position = own.ticket = take_ticket(*queue.count);
      own.target = wanted.target;
      own.top = own.bound = -infinity;
      own.top_slot = -1;
      queue.items[position] = item;
      // A set with room for all the data takes it all at once.
      const bool everything =
          layout_.total_rows <= layout_.capacity || wanted.threshold == -infinity;
      queue.thresholds[position] = everything ? -float_infinity : float_below(wanted.threshold);
      queue.sufficient[position] = float_above(wanted.sufficient + queue.overstatement);
    });
    float* out = queue.directions + std::int64_t{header().ticket} * layout_.width;
    team.each(layout_.width, [&](int c) { out[c] = static_cast<float>(scanned[c]); });
  }

 private:
  const WorkingSetLayout& layout_;
  std::byte* fields_;
  const Real* rows_;
};

using WorkingSet = BasicWorkingSet<float>;

}  // namespace hullscope::detail
