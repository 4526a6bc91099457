#pragma once

#include <vector>

#include "host/volume/sampler.hpp"

namespace hullscope::detail {

/// Glides, then resampling and moves at the temperature that they reach.
struct Stage {
  std::vector<Glide> glides;
  /// None in the last stage, which reaches temperature 1.
  Moves moves;
};

/// The way from uniform directions to those of the hull's own volume.
struct Schedule {
  std::vector<Stage> stages;
  /// The variance of a population's log estimate, times its size, as the pilot's weights and their
  /// correlation from stage to stage suggest.
  double variance = 0;
  /// The pilot's own estimate of the log of the mean of r^dimension.
  double pilot_estimate = 0;

  [[nodiscard]] std::int64_t rays_per_particle() const;
};

inline constexpr int pilot_size = 256;

/// Fixes the schedule with a pilot population, which has `pilot_size` particles. The pilot's
/// estimate is biased by those choices, so the final one comes from other populations.
Schedule plan_schedule(Sampler& pilot, int dimension, CallMonitor& monitor);

/// Takes fresh populations through the schedule, and tells `progress` the share that is done.
/// Returns each one's estimate of the log of the mean of r^dimension.
std::vector<double> anneal(Sampler& sampler, const Schedule& schedule,
                           const std::function<void(double)>& progress);

}  // namespace hullscope::detail
