#pragma once

#include <vector>

#include "host/volume/sampler.hpp"

namespace hullscope::detail {

/// The way from uniform directions to those of the hull's own volume.
struct Schedule {
  /// The moves at each temperature strictly between 0 and 1.
  std::vector<Moves> stages;
  /// The variance of a population's log estimate, times its size, if the moves mixed perfectly.
  double variance = 0;
  /// The pilot's own estimate of the log of the mean of r^dimension.
  double pilot_estimate = 0;

  [[nodiscard]] std::int64_t rays_per_particle() const;
};

/// Returns a log ray or a total of them. Throws if it is NaN, which marks a solver's failure.
double require_solved(double value);

inline constexpr int pilot_size = 256;

/// Fixes the schedule with a pilot population, which has `pilot_size` particles. The pilot's
/// estimate is biased by those choices, so the final one comes from other populations.
Schedule plan_schedule(Sampler& pilot, int dimension, Watch& watch);

/// Takes fresh populations through the schedule, and tells `progress` the share that is done.
void anneal(Sampler& sampler, const Schedule& schedule,
            const std::function<void(double)>& progress);

}  // namespace hullscope::detail
