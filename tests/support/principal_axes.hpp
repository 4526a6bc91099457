#pragma once

#include "tests/support/matrix.hpp"

namespace hullscope::test {

/// The first principal directions of a set of rows, by Jacobi's eigenvalue method.
struct PrincipalAxes {
  PrincipalAxes(const Matrix& train, int components);

  /// The coordinates of `x` along the axes, from the centre.
  [[nodiscard]] Matrix project(const Matrix& x) const { return (x - centre) * transposed(axes); }

  Matrix centre;
  /// One unit vector per row, by descending variance.
  Matrix axes;
  /// The share of the variance along `axes`.
  double explained_variance = 0;
};

}  // namespace hullscope::test
