#pragma once

#include <memory>

#include "host/base/linear_algebra.hpp"
#include "host/hull/hull.hpp"
#include "host/volume/sampler.hpp"

namespace hullscope::detail {

/// The rows in coordinates where their hull, rather than their cloud, is round and centred. These
/// decide how long the sampler takes, not what it estimates.
class PreconditionedHull {
 public:
  PreconditionedHull(const Hull& hull, double ray_tolerance);

  /// Starts from an ellipsoid around the outermost rows. It is a collective, after which each
  /// process has all the rows, projected.
  void start();

  /// Takes out the shift and the stretch that random rays still show. Advances the number of the
  /// next population, and the count of rays, by those that it uses.
  void refine(std::uint64_t seed, std::uint32_t& population, std::int64_t& rays);

  [[nodiscard]] ConvexBody body() const { return {*rows_, inner_radius_, ray_tolerance_}; }
  /// The log volume, in the caller's units, of the unit cube.
  [[nodiscard]] double log_unit_volume() const { return log_unit_volume_; }

 private:
  /// x -> (x - centre) matrix, whose determinant has this log.
  void transform(const Vector& centre, const Matrix& matrix, double log_determinant);
  [[nodiscard]] double ray_length(const Vector& direction) const;

  /// The rows, projected if those fit, and without their repeats if those are many.
  Dataset data_;
  AffineMap map_;
  double log_unit_volume_;
  double inner_radius_ = 0;
  double ray_tolerance_;
  std::shared_ptr<const PricedRows> rows_;
};

}  // namespace hullscope::detail
