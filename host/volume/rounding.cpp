#include "host/volume/rounding.hpp"

#include <algorithm>
#include <numeric>

#include "host/frame/linear_algebra.hpp"

namespace hullscope::detail {
namespace {

std::vector<std::int64_t> longest_rows(const std::vector<double>& norms, std::int64_t count) {
  std::vector<std::int64_t> rows(norms.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (count < std::ssize(rows)) {
    std::ranges::nth_element(rows, rows.begin() + count, std::ranges::greater(),
                             [&](std::int64_t row) { return norms[row]; });
    rows.resize(count);
    std::ranges::sort(rows);
  }
  return rows;
}

}  // namespace

Rounding round_hull(Hull& hull) {
  constexpr int steps = 6;
  // The share of the weight that stays spread over all rows, which keeps every direction covered.
  constexpr double uniform_share = 0.15;
  const PricedRows& rows = hull.whitened();
  const int rank = rows.width();
  const Matrix outer =
      from_row_major(rows.download(longest_rows(rows.norms(), 64 * rank + 512)), rank);

  Vector weights = Vector::Ones(outer.rows());
  Vector centre = Vector::Zero(rank);
  Matrix whitening = Matrix::Identity(rank, rank);
  for (int step = 0; step < steps; ++step) {
    const Matrix placed = product(outer.rowwise() - centre.transpose(), whitening);
    weights.array() *= placed.rowwise().squaredNorm().array() + 1;
    weights *= (1 - uniform_share) / weights.sum();
    const Matrix weighted = outer.transpose() * weights.asDiagonal();
    centre = weighted.rowwise().sum();
    Matrix covariance = product(weighted, outer) - product(centre, centre.transpose());
    covariance.diagonal().array() += uniform_share;
    whitening = cholesky_whitening(covariance);
    rows.backend().watch().poll();
  }

  const Subspace& space = hull.space();
  Rounding rounding{space.whitening,
                    space.log_unit_volume - whitening.diagonal().array().log().sum()};
  AffineMap& map = rounding.map;
  map.matrix =
      to_row_major(product(from_row_major(map.matrix, map.outputs).leftCols(rank), whitening));
  map.outputs = rank;
  map.shift = to_row_major(product(centre.transpose(), whitening));
  return rounding;
}

}  // namespace hullscope::detail
