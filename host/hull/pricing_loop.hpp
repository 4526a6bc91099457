#pragma once

#include <algorithm>
#include <functional>

#include "host/hull/priced_rows.hpp"
#include "host/hull/pricing_requests.hpp"
#include "host/kernels/working_set.hpp"

namespace hullscope::detail {

/// How many rows pricing brings.
struct PricingPlan {
  /// The most rows that one scan lists for a solver.
  int keep = 0;
  /// A scan may stop once this many rows exceed the solver's target.
  int quota = 0;
  /// The working set's size. It holds the `pinned` rows, the best row so far and a full list.
  int capacity = 0;

  PricingPlan(std::int64_t total_rows, int pinned, int wanted_keep, int wanted_quota,
              int wanted_capacity);
};

/// A batch of solver states, and the rounds that advance them: each open solver runs until it
/// needs pricing, one scan of each block answers them all, and the finished ones drop out.
///
/// Where rows are streamed, a solver that the kept rows cannot answer waits until all the others do
/// too, so that one pass serves them all.
class PricingLoop {
 public:
  /// Launches something else in place of `AdmitRows`. The rows must then all be kept here.
  using Admission = std::function<void(const AdmitRows&, const Launch&)>;

  /// `shape` has no data yet.
  PricingLoop(const PricedRows& rows, const PricingPlan& plan, const WorkingSetLayout& layout,
              StateArray shape, int size, Admission admission = {});

  static std::size_t bytes_per_item(const PricedRows& rows, const PricingPlan& plan,
                                    const StateArray& shape);
  /// How many of `wanted` items of this size to put in each of some equal batches.
  static int batch_size(const PricedRows& rows, std::int64_t wanted, std::size_t item_bytes);

  [[nodiscard]] const StateArray& states() const { return states_; }

  /// If set, a solver that would wait is dropped instead, and this is told its state's number.
  std::function<void(int, const Requests&, std::size_t index)> on_waiting;

  /// Runs `kernel` on the first `count` states until none is open, and tells `progress` how many
  /// at most are. The time limit interrupts it. It asks the other ranks, if there are any.
  template <class Kernel>
  void run(Kernel kernel, int count, const std::function<void(double)>& progress) {
    const CallMonitor::Interruptible interruptible(backend_.monitor());
    kernel.layout.states = states_;
    waiting_items_.clear();
    for (int round = 0; count > 0; ++round) {
      progress(count + static_cast<double>(waiting_items_.size()));
      kernel.round = begin_round(round);
      backend_.launch(kernel, {count, states_.staged_bytes,
                               std::min(std::max(layout_.capacity, 4 * layout_.width), 1024),
                               round > 0 ? queued(round - 1) : nullptr});
      count = answer(kernel.round.queue, count_open(round, count), progress);
    }
  }

 private:
  Round begin_round(int round);
  /// The number of requests in a round, in back-end memory.
  [[nodiscard]] int* queued(int round) const { return counts_.data() + round % 2; }
  /// No fewer than the round's requests, of which there were at most `before` in the last.
  [[nodiscard]] int count_open(int round, int before) const;
  /// Prices the queued requests, and returns how many solvers the queue then lists.
  int answer(const PricingQueue& queue, int count, const std::function<void(double)>& progress);
  int answer_by_pricer(const PricingQueue& queue, int count,
                       const std::function<void(double)>& progress);
  [[nodiscard]] Requests read_requests(const PricingQueue& queue, int count) const;
  /// Gives each item its offer, and queues it.
  void admit(const PricingQueue& queue, const std::vector<int>& items,
             const PricedCandidates& found);

  const PricedRows& rows_;
  Backend& backend_;
  Admission admission_;
  PricingPlan plan_;
  WorkingSetLayout layout_;
  StateArray states_;
  Buffer<std::byte> memory_;
  Buffer<int> counts_;
  /// Two lists of open states: a round reads one and writes the other.
  Buffer<int> items_;
  Buffer<float> directions_;
  Buffer<float> thresholds_;
  Buffer<float> sufficient_;
  ListBuffers candidates_;
  Requests waiting_;
  std::vector<int> waiting_items_;
};

}  // namespace hullscope::detail
