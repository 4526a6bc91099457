// An active-set method for the nearest point of a few rows' hull, with the major and minor cycles
// of Wolfe, "Finding the nearest point in a polytope" (1976). It starts from the float32 solver's
// answer, so it needs few steps.

#include "host/interpolation/face.hpp"

#include <algorithm>

#include "host/base/assert.hpp"

namespace hullscope::detail {

Face::Face(NearestPoint& point, const double* x, const double* query, int width, double scale)
    : point_(&point), x_(x), query_(query), width_(width), scale_(scale) {
  HULLSCOPE_ASSERT(!point.rows.empty() && point.weights.size() == point.rows.size());
  move_to_nearest();
}

Vector Face::offset(const double* position) const {
  using Values = Eigen::Map<const Vector>;
  return (Values(position, width_) - Values(x_ + point_->rows[0] * width_, width_)) * scale_;
}

void Face::move_to_nearest() {
  std::vector<std::int64_t>& rows = point_->rows;
  while (true) {
    const Eigen::Index count = std::ssize(rows);
    Eigen::Map<Vector> weights(point_->weights.data(), count);
    Matrix edges(width_, count - 1);
    for (Eigen::Index i = 1; i < count; ++i) edges.col(i - 1) = edge(rows[i]);
    const auto measure = [&] {
      position_ = edges.lazyProduct(weights.tail(count - 1));
      gap_ = offset(query_) - position_;
      point_->distance = gap_.stableNorm() / scale_;
    };
    measure();
    if (count == 1) return;

    const Matrix transposed = edges.transpose();
    const Vector slope = transposed.lazyProduct(gap_);
    Vector step(count);
    step.tail(count - 1) = inverse(product(transposed, edges)).lazyProduct(slope);
    step[0] = -step.tail(count - 1).sum();
    if (!step.allFinite()) return;
    double share = 1;
    Eigen::Index blocking = -1;
    for (Eigen::Index i = 0; i < count; ++i) {
      if (weights[i] + share * step[i] >= 0) continue;
      share = weights[i] / -step[i];
      blocking = i;
    }
    weights = (weights + share * step).cwiseMax(0.0);
    weights /= weights.sum();
    if (blocking < 0) return measure();
    rows.erase(rows.begin() + blocking);
    point_->weights.erase(point_->weights.begin() + blocking);
  }
}

void Face::extend(std::span<const std::int64_t> candidates) {
  // Each step brings the point nearer, so the limit only guards against rounding.
  for (std::size_t steps = 0; steps < 2 * candidates.size(); ++steps) {
    if (std::ssize(point_->rows) > width_) return;
    double most = 0;
    std::int64_t best = -1;
    for (const std::int64_t row : candidates) {
      const Vector own = edge(row);
      const double gain = (own - position_).dot(gap_);
      const double rounding = 1e-12 * (own.cwiseAbs() + position_.cwiseAbs()).dot(gap_.cwiseAbs());
      if (gain <= std::max(most, rounding) || std::ranges::count(point_->rows, row) > 0) continue;
      most = gain;
      best = row;
    }
    if (best < 0) return;
    point_->rows.push_back(best);
    point_->weights.push_back(0);
    move_to_nearest();
  }
}

}  // namespace hullscope::detail
