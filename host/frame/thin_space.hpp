#pragma once

#include "host/frame/whitening.hpp"

namespace hullscope::detail {

/// Some directions among the varying columns, measured in units of each column's noise. Few rows
/// are flat in nearly every direction, so there it lists the other directions instead.
class ThinSpace {
 public:
  /// `noise` is each column's standard deviation in its unit. With few rows, `columns` are
  /// orthonormal in units of the noise, and the space is what they leave out. Otherwise they are
  /// the space's axes, along which the noise has the covariance I. It is a collective.
  ThinSpace(const Moments& moments, Vector noise, Matrix columns);

  [[nodiscard]] Eigen::Index dimension() const;
  /// How far a row's offset moves for a change of one unit in each column.
  [[nodiscard]] Vector gains() const;
  /// The map to a row's offset within the space. The constant columns are added to that, times
  /// their entries of the map's scale.
  [[nodiscard]] AffineMap offsets() const;
  /// Removes the directions in which some offsets, the columns, are longer than `negligible`. It is
  /// a collective.
  void remove(const Matrix& offsets, double negligible);
  /// Orthonormal axes for all the other directions, in the units of `other`, in which the rows'
  /// noise is at most `other_noise`. It is a collective.
  [[nodiscard]] Matrix complement(const Moments& other, const Vector& other_noise) const;
  /// The log volume, in the caller's units, of the unit cube of that `complement`.
  [[nodiscard]] double log_volume(const Moments& other, const Matrix& complement) const;

 private:
  [[nodiscard]] bool is_residual() const { return moments_->has_few_rows(); }

  const Moments* moments_;
  Vector noise_;
  Matrix columns_;
};

}  // namespace hullscope::detail
