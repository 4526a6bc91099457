#include "host/hull/projector.hpp"

#include <algorithm>
#include <utility>

#include "host/hull/pricing_loop.hpp"

namespace hullscope::detail {
namespace {

class Projector {
 public:
  Projector(const PricedRows& rows, const ProjectionJob& job, std::size_t total)
      : rows_(rows), backend_(rows.backend()), job_(job), total_(static_cast<double>(total)) {}

  [[nodiscard]] bool out_of_time() const { return out_of_time_; }

  /// Returns the queries whose corrals outgrew `capacity`.
  std::vector<int> run(const std::vector<int>& picks, int capacity) {
    // A list longer than the corral can prove a bound that the corral's own rows nearly reach. A
    // verdict that a small corral settles seldom needs that.
    const bool first_try = job_.margin > 0 && capacity <= 40 && capacity <= rows_.width();
    const int keep = first_try ? 32 : capacity + 12;
    const PricingPlan plan(rows_.rows(), capacity, keep, job_.margin > 0 ? keep * 3 / 4 : keep, 0);
    const ProjectionLayout layout(rows_.width(), capacity, plan.capacity, rows_.rows());
    const std::size_t output_bytes = sizeof(double) * (rows_.width() + 2 * capacity + 2);
    const int size =
        PricingLoop::batch_size(rows_, std::ssize(picks),
                                PricingLoop::bytes_per_item(rows_, plan, layout.states) +
                                    output_bytes + job_.consumer_bytes);
    PricingLoop loop(rows_, plan, layout.working, layout.states, size);
    const Buffer<int> device_picks(backend_, picks);
    ProjectionBatch batch = allocate(size, capacity);
    const ProjectionGoal goal{job_.inside_radius, job_.margin, rows_.typical_norm(),
                              rows_.largest_norm()};

    std::vector<int> overflowed;
    for (std::size_t first = 0; first < picks.size() && !out_of_time_; first += size) {
      const int count = static_cast<int>(std::min<std::size_t>(size, picks.size() - first));
      batch.picks = std::span(picks).subspan(first, count);
      batch.device_picks = device_picks.data() + first;
      batch.device_outcomes.zero();
      try {
        loop.run(AdvanceProjection{layout,
                                   goal,
                                   job_.queries,
                                   batch.device_picks,
                                   job_.excluded_rows,
                                   batch.outputs(),
                                   {}},
                 count, [&](double open) { job_.progress((done_ + count - open) / total_); });
      } catch (const TimeLimitExceeded&) {
        out_of_time_ = true;
      }
      batch.outcomes = batch.device_outcomes.download(count);
      job_.consume(batch);
      for (int i = 0; i < count; ++i) {
        if (batch.outcomes[i] == Outcome::overflow) {
          overflowed.push_back(batch.picks[i]);
        } else {
          ++done_;
        }
      }
    }
    return overflowed;
  }

 private:
  [[nodiscard]] ProjectionBatch allocate(std::size_t size, int capacity) const {
    ProjectionBatch batch;
    batch.device_outcomes = Buffer<Outcome>(backend_, size);
    if (job_.wants_normals) {
      batch.normals = Buffer<double>(backend_, size * rows_.width());
      batch.offsets = Buffer<double>(backend_, size);
    }
    if (job_.wants_support) {
      batch.support_capacity = capacity;
      batch.support_rows = Buffer<std::int64_t>(backend_, size * capacity);
      batch.support_weights = Buffer<double>(backend_, size * capacity);
    }
    return batch;
  }

  const PricedRows& rows_;
  Backend& backend_;
  const ProjectionJob& job_;
  double total_;
  double done_ = 0;
  bool out_of_time_ = false;
};

}  // namespace

void project(const PricedRows& rows, const ProjectionJob& job, std::vector<int> picks) {
  Projector projector(rows, job, picks.size());
  // Most queries outside a wide hull need only a few rows, so states start small, and smaller
  // still where they share a fast memory.
  const int largest = static_cast<int>(std::min<std::int64_t>(rows.width(), rows.rows())) + 1;
  int capacity = job.margin > 0 && rows.backend().traits().fast_bytes > 0 ? 20 : 40;
  while (!picks.empty() && !projector.out_of_time()) {
    if (2 * capacity >= largest) capacity = largest;
    picks = projector.run(picks, capacity);
    if (capacity == largest) break;
    capacity *= 4;
  }
}

std::size_t projection_query_bytes(const Dataset& queries) {
  return 2 * sizeof(double) * (queries.width() + 2);
}

}  // namespace hullscope::detail
