#pragma once

#include <functional>
#include <vector>

#include "host/hull/pricing_loop.hpp"
#include "host/kernels/particle.hpp"

namespace hullscope::detail {

/// Populations of particles on a back end, all in flight together. The rows must be rounded as
/// `round_hull` leaves them.
class Sampler {
 public:
  /// The rays may be too short by `ray_tolerance`, relatively.
  Sampler(const PricedRows& rows, double ray_tolerance, Populations populations, int count);

  static std::size_t bytes_per_particle(const PricedRows& rows);

  /// Draws uniform directions.
  void draw() { move({}); }
  /// If set, `progress` is told about what share of the moves is done.
  void move(const Moves& moves, const std::function<void(double)>& progress = {});
  /// Raises the temperature by `rise`, before the move with the given number.
  void resample(double rise, std::uint32_t next_move);

  [[nodiscard]] std::vector<ParticleReport> reports() const { return reports_.download(); }
  /// Each population's estimate of the log of the mean of r^(temperature * dimension).
  [[nodiscard]] std::vector<double> log_totals() const { return log_totals_.download(); }

 private:
  Backend& backend_;
  Populations populations_;
  int particles_;
  /// As the last moves took.
  double rounds_per_ray_ = 1;
  PricingPlan plan_;
  ParticleLayout layout_;
  PricingLoop loop_;
  Buffer<ParticleReport> reports_;
  Buffer<double> log_totals_;
  Buffer<int> parents_;
};

}  // namespace hullscope::detail
