#include "host/hull/projector.hpp"

#include <algorithm>
#include <utility>

#include "host/hull/pricer.hpp"
#include "host/hull/pricing_loop.hpp"

namespace hullscope::detail {
namespace {

class Projector {
 public:
  Projector(const PricedRows& rows, const ProjectionJob& job, std::size_t total)
      : rows_(rows), backend_(rows.backend()), job_(job), total_(static_cast<double>(total)) {}

  /// With `presume`, a hyperplane that separates the kept rows is set aside for `verify`.
  void solve(std::vector<int> picks, bool presume) {
    // Most queries outside a wide hull need only a few rows, so states start small, and smaller
    // still where they share a fast memory.
    const int largest = static_cast<int>(std::min<std::int64_t>(rows_.width(), rows_.rows())) + 1;
    int capacity = job_.margin > 0 && backend_.traits().fast_bytes > 0 ? 20 : 40;
    while (!picks.empty() && !out_of_time_) {
      if (2 * capacity >= largest) capacity = largest;
      picks = run(picks, capacity, presume);
      if (capacity == largest) break;
      capacity *= 4;
    }
  }

  /// Tests the presumed hyperplanes on all the rows, and returns the queries of those that fail. A
  /// hyperplane is far smaller than a solver's state, so one pass serves many batches.
  std::vector<int> verify() {
    std::vector<int> refuted;
    if (presumed_picks_.empty() || out_of_time_) return refuted;
    Pricer& pricer = *rows_.pricer();
    const std::size_t size = PricingLoop::batch_size(rows_, std::ssize(presumed_picks_),
                                                     pricer.request_bytes(presumed_.keep));
    for (std::size_t first = 0; first < presumed_picks_.size(); first += size) {
      const auto picks =
          std::span(presumed_picks_).subspan(first, std::min(size, presumed_picks_.size() - first));
      const Requests requests = presumed_.part(first, size);
      PricedCandidates found;
      try {
        const CallMonitor::Interruptible interruptible(backend_.monitor());
        backend_.monitor().poll();
        found = pricer.price(requests, [&](double share) {
          job_.progress((done_ + 0.85 * share * static_cast<double>(picks.size())) / total_);
        });
      } catch (const TimeLimitExceeded&) {
        out_of_time_ = true;
        break;
      }
      deliver_proven(picks, requests, found, refuted);
    }
    return refuted;
  }

 private:
  void deliver_proven(std::span<const int> picks, const Requests& requests,
                      const PricedCandidates& found, std::vector<int>& refuted) {
    ProjectionBatch batch = allocate_batch(rows_, job_, picks.size(), 0);
    batch.picks = picks;
    std::vector<double> offsets;
    for (std::size_t i = 0; i < picks.size(); ++i) {
      const double target = requests.each[i].target;
      const bool proven = found.bounds[i] <= target;
      batch.outcomes.push_back(proven ? Outcome::separated : Outcome::open);
      offsets.push_back((found.bounds[i] + target + job_.margin) / 2);
      done_ += proven ? 1 : 0;
      if (!proven) refuted.push_back(picks[i]);
    }
    if (job_.wants_normals) {
      batch.normals.upload(requests.directions);
      batch.offsets.upload(offsets);
    }
    job_.consume(batch);
  }

  /// Returns the queries whose corrals outgrew `capacity`.
  std::vector<int> run(const std::vector<int>& picks, int capacity, bool presume) {
    // A list longer than the corral can prove a bound that the corral's own rows nearly reach. A
    // verdict that a small corral settles seldom needs that.
    const bool first_try = job_.margin > 0 && capacity <= 40 && capacity <= rows_.width();
    const int keep = first_try ? 32 : capacity + 12;
    const PricingPlan plan(rows_.rows(), capacity, keep, job_.margin > 0 ? keep * 3 / 4 : keep, 0);
    const ProjectionLayout layout(rows_.width(), capacity, plan.capacity, rows_.rows());
    const std::size_t output_bytes = sizeof(double) * (rows_.width() + 2 * capacity + 2);
    const std::size_t bytes = PricingLoop::bytes_per_item(rows_, plan, layout.states) +
                              output_bytes + job_.consumer_bytes;
    // Solvers that all fit may as well wait.
    presume =
        presume && PricingLoop::batch_size(rows_, std::ssize(picks), bytes) < std::ssize(picks);
    const int size = presume ? backend_.batch_size(std::ssize(picks), bytes)
                             : PricingLoop::batch_size(rows_, std::ssize(picks), bytes);
    PricingLoop loop(rows_, plan, layout.working, layout.states, size);
    const Buffer<int> device_picks(backend_, picks);
    ProjectionBatch batch = allocate_batch(rows_, job_, size, capacity);
    const ProjectionGoal goal{job_.inside_radius, job_.margin, rows_.typical_norm(),
                              rows_.largest_norm(), job_.depth};
    const auto set_aside = [&](int item, const Requests& requests, std::size_t index) {
      presumed_.add(requests, index);
      presumed_picks_.push_back(batch.picks[item]);
    };
    if (presume) loop.on_waiting = set_aside;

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
                 count, [&](double open) {
                   job_.progress((done_ + (presume ? 0 : count - open)) / total_);
                 });
      } catch (const TimeLimitExceeded&) {
        out_of_time_ = true;
      }
      batch.outcomes = batch.device_outcomes.download(count);
      job_.consume(batch);
      for (int i = 0; i < count; ++i) {
        if (batch.outcomes[i] == Outcome::overflow) {
          overflowed.push_back(batch.picks[i]);
        } else if (batch.outcomes[i] != Outcome::open) {
          ++done_;
        }
      }
    }
    return overflowed;
  }

  const PricedRows& rows_;
  Backend& backend_;
  const ProjectionJob& job_;
  double total_;
  double done_ = 0;
  bool out_of_time_ = false;
  /// The pass offers a few rows for each, which are kept for the second attempt.
  Requests presumed_{rows_.width(), 32, 24, true};
  std::vector<int> presumed_picks_;
};

}  // namespace

Certificate Supports::witness(std::size_t position) const {
  Certificate witness;
  for (std::size_t i = position * capacity_; i < (position + 1) * capacity_ && rows_[i] >= 0; ++i) {
    if (!(weights_[i] > 0)) continue;
    witness.indices.push_back(rows_[i]);
    witness.weights.push_back(weights_[i]);
  }
  return witness;
}

ProjectionBatch allocate_batch(const PricedRows& rows, const ProjectionJob& job, std::size_t size,
                               int capacity) {
  Backend& backend = rows.backend();
  ProjectionBatch batch;
  batch.device_outcomes = Buffer<Outcome>(backend, size);
  if (job.wants_normals) {
    batch.normals = Buffer<double>(backend, size * rows.width());
    batch.offsets = Buffer<double>(backend, size);
  }
  if (job.wants_support) {
    batch.support_capacity = capacity;
    batch.support_rows = Buffer<std::int64_t>(backend, size * capacity);
    batch.support_weights = Buffer<double>(backend, size * capacity);
  }
  return batch;
}

void project(const PricedRows& rows, const ProjectionJob& job, std::vector<int> picks) {
  Projector projector(rows, job, picks.size());
  // The nearest point of the kept rows' hull is seldom that of the whole.
  const bool presume = job.margin > 0 && rows.pricer() != nullptr && rows.pricer()->streams();
  projector.solve(std::move(picks), presume);
  projector.solve(projector.verify(), false);
}

std::size_t projection_query_bytes(const Dataset& queries) {
  return 2 * sizeof(double) * (queries.width() + 2);
}

}  // namespace hullscope::detail
