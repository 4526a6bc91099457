#pragma once

#include <exception>
#include <functional>
#include <vector>

#include "host/hull/pricing_loop.hpp"
#include "host/kernels/particle.hpp"

namespace hullscope::detail {

/// A hull as the sampler needs it.
struct ConvexBody {
  const PricedRows& rows;
  /// The hull contains the ball of this radius about the origin.
  double inner_radius;
  /// The rays may be too short by this, relatively.
  double ray_tolerance;
};

/// The solver failed on more rays than an estimate can do without.
struct RaysFailed : std::exception {};

/// Each particle's unit direction and the normal of its facet, in rows.
struct Rays {
  std::vector<double> directions;
  std::vector<double> normals;
};

/// Populations of particles on a back end, all in flight together.
class Sampler {
 public:
  Sampler(const ConvexBody& body, Populations populations, int count);

  static std::size_t bytes_per_particle(const ConvexBody& body);

  /// Draws uniform directions, or gives every particle this one. Throws `RaysFailed`.
  void draw(const std::vector<double>& direction = {});
  /// If set, `progress` is told about what share of the moves is done. Throws `RaysFailed`.
  void move(const Moves& moves, const std::function<void(double)>& progress = {});
  void glide(const Glide& glide);
  /// Adds the particles' weights to the totals and makes them equal, as the move of this number.
  void resample(std::uint32_t move);
  /// Adds the last weights, and returns each population's estimate of the log of the mean of
  /// r^(temperature * dimension).
  std::vector<double> finish();

  [[nodiscard]] std::vector<ParticleReport> reports() const { return reports_.download(); }
  void append_rays(Rays& rays) const;

 private:
  void advance(const Moves& moves, const double* direction,
               const std::function<void(double)>& progress);
  void weigh(std::uint32_t move);

  Backend& backend_;
  Populations populations_;
  int particles_;
  /// As the last moves took.
  double rounds_per_ray_ = 1;
  /// How many more moves may be refused because the solver failed.
  double spare_failures_;
  PricingPlan plan_;
  ParticleLayout layout_;
  PricingLoop loop_;
  PlaceLayout places_;
  Buffer<std::byte> place_memory_;
  Buffer<ParticleReport> reports_;
  Buffer<double> log_totals_;
  Buffer<int> parents_;
};

}  // namespace hullscope::detail
