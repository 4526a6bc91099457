#include "host/hull/pricing_loop.hpp"

#include <algorithm>

#include "host/kernels/admit_rows.hpp"

namespace hullscope::detail {

PricingPlan::PricingPlan(std::int64_t total_rows, int pinned, int wanted_keep, int wanted_quota,
                         int wanted_capacity)
    : keep(round_up(wanted_keep, 4)),
      capacity(round_up(std::max(wanted_capacity, pinned + 1 + keep), float_vector_padding)) {
  if (total_rows <= capacity) keep = static_cast<int>(total_rows);
  // Two, because one of the rows found may be the one that a solver excludes.
  quota = std::min(std::max(wanted_quota, 2), keep);
}

PricingLoop::PricingLoop(const PricedRows& rows, const PricingPlan& plan,
                         const WorkingSetLayout& layout, StateArray shape, int size)
    : rows_(rows),
      backend_(rows.backend()),
      plan_(plan),
      layout_(layout),
      states_(shape),
      memory_(backend_, shape.item_bytes * size),
      counts_(backend_, 2),
      items_(backend_, std::size_t{2} * size),
      directions_(backend_, std::size_t{1} * size * rows.width()),
      thresholds_(backend_, size),
      sufficient_(backend_, size),
      candidates_(backend_, size, plan.keep) {
  states_.data = memory_.data();
  states_.plan_staging(backend_.traits().fast_bytes);
}

std::size_t PricingLoop::bytes_per_item(const PricedRows& rows, const PricingPlan& plan,
                                        const StateArray& shape) {
  return shape.item_bytes + sizeof(float) * (rows.width() + 4) +
         ListBuffers::bytes_per_query(rows.backend(), rows.width(), plan.keep);
}

Round PricingLoop::begin_round(int round) {
  const auto list = [&](int index) { return items_.data() + index % 2 * thresholds_.size(); };
  backend_.zero(queued(round), sizeof(int));
  const double margin = backend_.scan_error(rows_.width()).linear_margin(rows_.largest_norm());
  return {round == 0 ? nullptr : list(round - 1),
          {queued(round), list(round), directions_.data(), thresholds_.data(), sufficient_.data(),
           2.01 * margin}};
}

// Counting makes the host wait for the device. Without it the kernels skip the finished solvers by
// themselves, and the scan prices some old directions again, which costs nothing if they are few.
int PricingLoop::count_open(int round, int before) const {
  constexpr int few = 128;
  if (before <= few && round % backend_.traits().rounds_per_count != 0) return before;
  return counts_.download(1, round % 2).front();
}

void PricingLoop::answer(const PricingQueue& queue, int count) {
  if (count == 0) return;
  const ScanRequest request{queue.directions, count,       queue.thresholds,
                            queue.sufficient, plan_.quota, candidates_.view(),
                            nullptr};
  for (const PricedRows::Block& block : rows_.blocks()) {
    block.scanner->scan(request);
    const AdmitRows admit{layout_,     states_,     queue.items,  block.values.data(),
                          block.count, block.first, request.lists};
    backend_.launch(admit, {count, admit.scratch_bytes(), 8 * plan_.keep, queue.count});
  }
}

}  // namespace hullscope::detail
