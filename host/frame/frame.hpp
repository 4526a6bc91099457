#pragma once

#include <memory>
#include <optional>

#include "host/frame/affine_map.hpp"
#include "hullscope/extent.hpp"

namespace hullscope::detail {

/// The space in which a hull is measured: the rows' affine hull, or their first principal
/// directions.
struct Subspace {
  /// Its `kept` outputs, as many as the rank, have mean 0 and covariance I. In the affine hull the
  /// other outputs are the flat directions, in units of the columns' noise.
  AffineMap whitening;
  /// Keeps lengths, up to its scale. With principal directions, its other outputs span the rest.
  AffineMap isometry;
  std::optional<int> components;
  double explained_variance = 1;
  /// The rows' root-mean-square distance from their mean, within the subspace.
  double radius = 0;
  /// The log volume, in the caller's units, of the whitened unit cube.
  double log_unit_volume = 0;
  /// The variation in each column that was taken to mean nothing.
  std::vector<double> noise;
  /// In whitened units: each column's largest magnitude, and how far whitening may move a row.
  std::vector<double> whitened_magnitudes;
  double arithmetic_rounding = 0;

  /// In whitened units, how far storing a row of the hull as `data` is stored may have moved it.
  [[nodiscard]] double input_rounding(const Dataset& data) const;

  [[nodiscard]] int rank() const { return whitening.kept; }
};

/// The rows' second moments, and their eigenvectors once something needs those.
class Frame {
 public:
  static constexpr double default_rank_tolerance = 1e-5;

  explicit Frame(const Dataset& data);
  ~Frame();

  [[nodiscard]] Subspace affine_hull(double rank_tolerance) const;
  /// `components` is below the width.
  [[nodiscard]] Subspace principal(int components, double rank_tolerance);
  /// Everything in the result but its `RunInfo`.
  [[nodiscard]] SpectrumResult spectrum();

 private:
  struct Moments;

  const Dataset& data_;
  std::unique_ptr<Moments> moments_;
};

/// The caller's value or the default. Throws `InvalidInput` if it is out of range.
double checked_rank_tolerance(std::optional<double> given);

}  // namespace hullscope::detail
