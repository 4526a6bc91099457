#pragma once

// The volume sampler's schedule. The sampler is sequential Monte Carlo (Del Moral, Doucet and
// Jasra, "Sequential Monte Carlo samplers", 2006). At temperature b its particles are directions u
// with a density proportional to r(u)^(b d), where r is the ray's length. As b rises from 0 to 1,
// the product of the particles' mean weights estimates the mean of r^d, which gives the volume.
//
// Choosing the temperatures and moves from the particles themselves would bias that estimate. A
// pilot population therefore chooses them, and fresh populations follow its schedule.

#include <vector>

#include "host/volume/sampler.hpp"

namespace hullscope::detail {

/// Steps of facet annealing, then resampling and Hamiltonian moves at the temperature reached.
struct Stage {
  std::vector<AnnealingStep> steps;
  /// None in the last stage, which reaches temperature 1.
  HamiltonianMoves moves;
};

/// The stages from temperature 0 to temperature 1.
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
