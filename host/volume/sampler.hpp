#pragma once

// The host's handle on a batch of particles. Each method launches one kind of step for all of them;
// schedule.hpp decides which steps to take.

#include <exception>
#include <functional>
#include <vector>

#include "host/hull/pricing_loop.hpp"
#include "host/kernels/facet_annealing.hpp"
#include "host/kernels/particle.hpp"

namespace hullscope::detail {

/// A hull as the sampler needs it.
struct ConvexBody {
  const PricedRows& rows;
  /// The hull contains the ball of this radius about the origin.
  double inner_radius;
  /// The relative error by which a computed ray may be too short.
  double ray_tolerance;
};

/// Thrown when the solver has failed on so many rays that the estimate could be biased.
struct RaysFailed : std::exception {};

/// Each particle's unit direction and the normal of its facet, in rows.
struct Rays {
  std::vector<double> directions;
  std::vector<double> normals;
};

/// `count` populations of particles, which advance together on one back end.
class Sampler {
 public:
  Sampler(const ConvexBody& body, Populations populations, int count);

  static std::size_t bytes_per_particle(const ConvexBody& body);

  /// Draws uniform directions, or gives every particle this one. Throws `RaysFailed`.
  void draw(const std::vector<double>& direction = {});
  /// If set, `progress` is told about what share of the moves is done. Throws `RaysFailed`.
  void move(const HamiltonianMoves& moves, const std::function<void(double)>& progress = {});
  /// Raises the temperature by one step, while each particle moves within its facet.
  void anneal_on_facets(const AnnealingStep& step);
  /// Adds each population's mean weight to its estimate, and resamples. `move` selects the random
  /// numbers.
  void resample(std::uint32_t move);
  /// Adds the last weights, and returns each population's estimate of the log of the mean of
  /// r^(temperature * dimension).
  std::vector<double> finish();

  [[nodiscard]] std::vector<ParticleReport> reports() const { return reports_.download(); }
  void append_rays(Rays& rays) const;

 private:
  void advance(const HamiltonianMoves& moves, const double* direction,
               const std::function<void(double)>& progress);
  void collect_weights(std::uint32_t move);

  Backend& backend_;
  Populations populations_;
  int particles_;
  /// The rounds of pricing that a ray took in the last run of moves, for estimating progress.
  double rounds_per_ray_ = 1;
  /// How many more moves may be refused because the solver failed.
  double spare_failures_;
  PricingPlan plan_;
  TrajectoryLayout layout_;
  PricingLoop loop_;
  ParticleStateLayout state_layout_;
  Buffer<std::byte> state_memory_;
  Buffer<ParticleReport> reports_;
  Buffer<double> log_totals_;
  Buffer<int> parents_;
};

}  // namespace hullscope::detail
