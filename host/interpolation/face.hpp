#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/base/linear_algebra.hpp"
#include "host/interpolation/nearest_points.hpp"

namespace hullscope::detail {

/// Refines a projection with the caller's own values. The solver saw float32 rows, and stopped once
/// the distance was right, which may leave the point far off along a narrow column.
class Face {
 public:
  /// `x` is row-major, and `scale` brings differences of its rows to a moderate size.
  Face(NearestPoint& point, const double* x, const double* query, int width, double scale);

  [[nodiscard]] NearestPoint& point() const { return *point_; }
  /// The query minus the point, times `scale`.
  [[nodiscard]] const Vector& gap() const { return gap_; }

  /// Takes in whichever of these rows bring the point nearer.
  void extend(std::span<const std::int64_t> candidates);

 private:
  /// A position relative to the face's first row, times `scale`.
  [[nodiscard]] Vector offset(const double* position) const;
  [[nodiscard]] Vector edge(std::int64_t row) const { return offset(x_ + row * width_); }
  /// Moves to the nearest point of the face, dropping the rows whose weights reach zero.
  void move_to_nearest();

  NearestPoint* point_;
  const double* x_;
  const double* query_;
  int width_;
  double scale_;
  /// The point, as an offset.
  Vector position_;
  Vector gap_;
};

}  // namespace hullscope::detail
