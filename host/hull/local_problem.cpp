#include "host/hull/local_problem.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace hullscope::detail {

LocalProblem::LocalProblem(const Matrix& rows, const Vector& query,
                           const WitnessTolerance& tolerance, const Matrix* axes)
    : axes_(axes), differences_(rows.colwise() - query) {
  const auto by_column = [&](const std::vector<double>& values) {
    return Vector::Map(values.data(), query.size());
  };
  tolerances_ = by_column(tolerance.rows.relative).asDiagonal() * rows.cwiseAbs() +
                slack * differences_.cwiseAbs();
  tolerances_.colwise() += by_column(tolerance.rows.absolute) +
                           by_column(tolerance.queries).cwiseProduct(query.cwiseAbs());
  if (axes == nullptr) return;
  const Matrix across = axes->transpose();
  differences_ = product(across, differences_);
  tolerances_ = product(across.cwiseAbs(), tolerances_);
}

std::optional<Vector> LocalProblem::witness_within(const Vector& weights) const {
  std::vector<Eigen::Index> order(rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Eigen::Index row) { return weights[row]; });
  Vector kept = Vector::Zero(rows());
  Vector residual = Vector::Zero(differences_.rows());
  Vector allowed = residual;
  for (const Eigen::Index row : order) {
    if (!(weights[row] > 0)) break;
    kept[row] = weights[row];
    residual += weights[row] * differences_.col(row);
    allowed += weights[row] * tolerances_.col(row);
    if ((residual.array().abs() <= allowed.array()).all()) return kept / kept.sum();
  }
  return std::nullopt;
}

void LocalProblem::thin_out(Vector& weights, int rank) const {
  while ((weights.array() > 0).count() > rank + 1) {
    std::vector<Eigen::Index> used;
    for (Eigen::Index row = 0; row < rows(); ++row) {
      if (weights[row] > 0) used.push_back(row);
    }
    const Vector scales = tolerances_.lazyProduct(weights).cwiseMax(1e-305).cwiseInverse();
    Matrix terms(used.size(), differences_.rows() + 1);
    terms.leftCols(differences_.rows()) =
        weights(used).asDiagonal() * differences_(every, used).transpose() * scales.asDiagonal();
    // This is longer than any other column, so the weights keep their sum, and some weight falls.
    terms.rightCols(1) = weights(used) * (1e3 / slack);
    const Vector change = orthogonal_complement(terms, 0, rank + 1).col(0);
    weights(used) = weights(used).cwiseProduct((1 - change.array() / change.maxCoeff()).matrix());
  }
}

double LocalProblem::distance_of(const Vector& weights) const {
  const Vector excess =
      differences_.lazyProduct(weights).cwiseAbs() - tolerances_.lazyProduct(weights);
  return excess.cwiseMax(0).stableNorm();
}

Vector LocalProblem::write_columns(LocalForm form, const Vector& weights, double* columns,
                                   int stride) {
  const Eigen::Index size = differences_.rows();
  scales_ = Vector::Ones(size);
  heights_ = Vector::Ones(rows());
  form_ = form;
  if (form == LocalForm::distance) {
    lift_ = std::max(distance_of(weights), 1e-290);
  } else {
    // Where the witness has no tolerance at all, any other row's difference must be costly.
    const Vector least =
        (tolerances_.array() > 0).select(tolerances_, infinity).rowwise().minCoeff();
    scales_ =
        tolerances_.lazyProduct(weights).cwiseMax(0x1p-20 * least).cwiseMax(1e-305).cwiseInverse();
    double spread = 0;
    for (Eigen::Index row = 0; row < rows(); ++row) {
      heights_[row] = std::max(tolerances_.col(row).cwiseProduct(scales_).stableNorm(), 1e-100);
      if (weights[row] == 0) continue;
      spread += weights[row] * differences_.col(row).cwiseProduct(scales_).stableNorm();
    }
    lift_ = std::max(spread / weights.dot(heights_), 1.0);
  }
  lengths_.resize(rows());
  for (Eigen::Index row = 0; row < rows(); ++row) {
    Eigen::Map<Vector> column(columns + row * stride, stride);
    column.head(size) = differences_.col(row).cwiseProduct(scales_) / lift_;
    if (form == LocalForm::inequalities) {
      // The rest of the tolerance is for the solution's own rounding.
      const Vector allowed = 0.75 / lift_ * tolerances_.col(row).cwiseProduct(scales_);
      column.segment(size, size) = -column.head(size) - allowed;
      column.head(size) -= allowed;
    }
    column[length_of(form, static_cast<int>(size)) - 1] = heights_[row];
    lengths_[row] = column.stableNorm();
    column /= lengths_[row];
  }
  // Each inequality has a slack variable.
  for (Eigen::Index c = 0; c < 2 * size && form == LocalForm::inequalities; ++c) {
    columns[(rows() + c) * stride + c] = 1;
  }
  return weights.cwiseProduct(lengths_) / weights.dot(heights_);
}

LocalProblem::Solution LocalProblem::solution(const double* weights, const double* residual) const {
  Solution found{Vector::Map(weights, rows()).cwiseQuotient(lengths_)};
  Vector gap = Vector::Map(residual, differences_.rows());
  if (form_ == LocalForm::inequalities) gap -= Vector::Map(residual + gap.size(), gap.size());
  found.value = lift_ * gap.stableNorm() / found.weights.dot(heights_);
  found.weights /= found.weights.sum();
  found.normal = gap.stableNormalized().cwiseProduct(scales_).stableNormalized();
  if (axes_ != nullptr) found.normal = Vector(axes_->lazyProduct(found.normal)).normalized();
  return found;
}

}  // namespace hullscope::detail
