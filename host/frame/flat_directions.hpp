#pragma once

#include <optional>
#include <vector>

#include "host/frame/number_formats.hpp"
#include "host/frame/subspace.hpp"
#include "host/frame/whitening.hpp"

namespace hullscope::detail {

/// Decides which directions of a set are flat: those whose spread the rounding of its values
/// explains.
class FlatnessTest {
 public:
  /// A `rank_tolerance` above 0 also flattens what varies by less than that share of the columns'
  /// spread. `moments` must outlive this.
  FlatnessTest(const Moments& moments, std::vector<NumberFormat> formats, double rank_tolerance);

  /// For each varying column, in its unit, a spread that rounding cannot reach. A direction that is
  /// thicker than these is real, and no more work is needed to show it.
  [[nodiscard]] const Vector& clear_spreads() const { return clear_spreads_; }

  struct Found {
    /// Orthonormal axes that span the directions which are not flat, in the units of the moments.
    /// It may be unset if those are all.
    std::optional<Matrix> basis;
    /// The log volume, in the caller's units, of its unit cube.
    double log_basis_volume = 0;
    /// Unset if there are neither flat axes nor constant columns.
    std::optional<FlatSpace> space;
    /// `Subspace::noise`.
    std::vector<double> noise;
  };

  /// It is a collective.
  [[nodiscard]] Found find() const;

 private:
  const Moments& moments_;
  std::vector<NumberFormat> formats_;
  double rank_tolerance_;
  Vector clear_spreads_;
};

}  // namespace hullscope::detail
