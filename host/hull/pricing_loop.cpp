#include "host/hull/pricing_loop.hpp"

#include <algorithm>
#include <utility>

#include "host/data/distinct_numbers.hpp"
#include "host/hull/pricer.hpp"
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
                         const WorkingSetLayout& layout, StateArray shape, int size,
                         Admission admission)
    : rows_(rows),
      backend_(rows.backend()),
      admission_(std::move(admission)),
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
         ListBuffers::bytes_per_query(rows.backend(), rows.width(), plan.keep) +
         (rows.pricer() != nullptr ? rows.pricer()->request_bytes(plan.keep) : 0);
}

int PricingLoop::batch_size(const PricedRows& rows, std::int64_t wanted, std::size_t item_bytes) {
  Backend& backend = rows.backend();
  if (rows.pricer() == nullptr) return backend.batch_size(wanted, item_bytes);
  // Each batch costs exchanges, or passes over the rows, which outweigh the loss of cache.
  return backend.batch_size(
      wanted, item_bytes,
      rows.pricer()->streams() ? Share::streamed_solvers : Share::remote_solvers);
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
  if (rows_.pricer() == nullptr && before <= few && round % backend_.traits().rounds_per_count != 0)
    return before;
  return counts_.download(1, round % 2).front();
}

int PricingLoop::answer(const PricingQueue& queue, int count,
                        const std::function<void(double)>& progress) {
  if (rows_.pricer() != nullptr) return answer_by_pricer(queue, count, progress);
  if (count == 0) return 0;
  const ScanRequest request{queue.directions, count,       queue.thresholds,
                            queue.sufficient, plan_.quota, candidates_.view(),
                            nullptr};
  for (const PricedRows::Block& block : rows_.blocks()) {
    block.scanner->scan(request);
    const AdmitRows admit{layout_, states_, queue.items, block.view, request.lists};
    const Launch shape{count, admit.scratch_bytes(), 8 * plan_.keep, queue.count};
    admission_ ? admission_(admit, shape) : backend_.launch(admit, shape);
  }
  return count;
}

int PricingLoop::answer_by_pricer(const PricingQueue& queue, int count,
                                  const std::function<void(double)>& progress) {
  Pricer& pricer = *rows_.pricer();
  if (waiting_items_.empty()) waiting_ = {rows_.width(), plan_.keep, plan_.quota, true};
  std::vector<int> answered;
  PricedCandidates useful;
  if (count > 0) {
    const std::vector<int> items = items_.download(count, queue.items - items_.data());
    Requests requests = read_requests(queue, count);
    const PricedCandidates found = pricer.price(requests, {});
    for (std::size_t i = 0; i < items.size(); ++i) {
      const std::span<const KeyedRow> candidates = found.of(i);
      if (!pricer.streams() || found.answers(i, requests.each[i].target)) {
        answered.push_back(items[i]);
        useful.add(found.bounds[i], candidates);
        continue;
      }
      // The pass need only find rows as good as the last of these.
      float& threshold = requests.each[i].threshold;
      if (!candidates.empty()) threshold = std::max(threshold, float_below(-candidates.back().key));
      if (on_waiting) {
        on_waiting(items[i], requests, i);
      } else {
        waiting_items_.push_back(items[i]);
        waiting_.add(requests, i);
      }
    }
  }
  if (answered.empty() && !waiting_items_.empty()) {
    // Several passes are likely to follow.
    const auto open = static_cast<double>(waiting_items_.size());
    useful = pricer.price(waiting_, [&](double share) { progress(open * (1 - share / 3)); });
    answered = std::exchange(waiting_items_, {});
  }
  if (!answered.empty()) admit(queue, answered, useful);
  return static_cast<int>(answered.size());
}

Requests PricingLoop::read_requests(const PricingQueue& queue, int count) const {
  const auto of_each_state = [&]<class T>(Field<T> field, int size) {
    const Buffer<T> values(backend_, std::size_t{1} * count * size);
    backend_.launch(GatherRows{field.in(states_.data), 8, static_cast<int>(size * sizeof(T) / 8),
                               static_cast<std::int64_t>(states_.item_bytes / 8), 1, queue.items,
                               values.data()},
                    {count});
    return values.download();
  };
  Requests requests{rows_.width(), plan_.keep, plan_.quota};
  requests.directions = of_each_state(layout_.direction, rows_.width());
  const std::vector<float> thresholds = thresholds_.download(count);
  const std::vector<float> sufficient = sufficient_.download(count);
  for (std::size_t i = 0; const WorkingSetHeader& header : of_each_state(layout_.header, 1)) {
    requests.each.push_back({header.target, thresholds[i], sufficient[i], header.excluded_row});
    ++i;
  }
  return requests;
}

void PricingLoop::admit(const PricingQueue& queue, const std::vector<int>& items,
                        const PricedCandidates& found) {
  const int count = static_cast<int>(items.size());
  backend_.copy(queue.items, items.data(), sizeof(int) * count);
  backend_.copy(queue.count, &count, sizeof(int));
  const int size =
      backend_.batch_size(count, (sizeof(float) * rows_.width() + 16) * plan_.keep, Share::whole);
  for (int first = 0; first < count; first += size) {
    const int part = std::min(size, count - first);
    std::vector<std::int64_t> numbers(std::size_t{1} * part * plan_.keep, -1);
    std::vector<int> sizes;
    for (std::size_t i = first; i < std::size_t(first) + part; ++i) {
      std::ranges::transform(found.of(i), &numbers[(i - first) * plan_.keep], &KeyedRow::row);
      sizes.push_back(static_cast<int>(found.of(i).size()));
    }
    const DistinctNumbers chosen(numbers);
    const Buffer<float> values = rows_.fetch(chosen.distinct);
    const Buffer<std::int64_t> distinct(backend_, chosen.distinct);
    const Buffer<double> bounds(
        backend_, std::vector(found.bounds.begin() + first, found.bounds.begin() + first + part));
    const ScanLists lists = candidates_.view();
    backend_.copy(lists.rows, chosen.places.data(), sizeof(int) * numbers.size());
    backend_.copy(lists.counts, sizes.data(), sizeof(int) * part);
    backend_.copy(lists.ceilings, std::vector(part, -float_infinity).data(), sizeof(float) * part);
    const AdmitRows kernel{
        layout_,
        states_,
        queue.items + first,
        {values.data(), static_cast<int>(distinct.size()), rows_.width(), distinct.data()},
        lists,
        bounds.data()};
    backend_.launch(kernel, {part, kernel.scratch_bytes(), 8 * plan_.keep});
  }
}

}  // namespace hullscope::detail
