#include "host/frame/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <Eigen/QR>
#include <algorithm>
#include <numeric>

namespace hullscope::detail {

Matrix from_row_major(const std::vector<double>& values, Eigen::Index columns) {
  return Eigen::Map<const RowMajorMatrix>(values.data(), std::ssize(values) / columns, columns);
}

std::vector<double> to_row_major(const Matrix& matrix) {
  std::vector<double> values(matrix.size());
  Eigen::Map<RowMajorMatrix>(values.data(), matrix.rows(), matrix.cols()) = matrix;
  return values;
}

Matrix product(const Matrix& a, const Matrix& b) { return a * b; }

Matrix inverse(const Matrix& square) { return square.inverse(); }

double determinant(const Matrix& square) { return square.determinant(); }

Spectrum symmetric_spectrum(const Matrix& symmetric) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(symmetric);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

Spectrum leading_spectrum(const Matrix& covariance, Eigen::Index count) {
  const Eigen::Index width = covariance.rows();
  if (2 * count >= width) {
    const Spectrum whole = symmetric_spectrum(covariance);
    return {whole.values.head(count), whole.vectors.leftCols(count)};
  }
  // Subspace iteration, from sums of columns that leave none out.
  Matrix basis = Matrix::Zero(width, count);
  for (Eigen::Index c = 0; c < width; ++c) basis.col(c % count) += covariance.col(c);
  Matrix image = product(covariance, basis);
  for (int step = 0; step < 2; ++step) {
    basis.setIdentity();
    basis.applyOnTheLeft(Eigen::ColPivHouseholderQR<Matrix>(image).householderQ());
    image = product(covariance, basis);
  }
  const Spectrum within = symmetric_spectrum(product(basis.transpose(), image));
  return {within.values, product(basis, within.vectors)};
}

bool is_positive_definite(const Matrix& symmetric) {
  return Eigen::LLT<Matrix>(symmetric).info() == Eigen::Success;
}

Matrix cholesky_whitening(const Matrix& covariance) {
  Matrix whitening = Matrix::Identity(covariance.rows(), covariance.rows());
  Eigen::LLT<Matrix>(covariance).matrixU().solveInPlace(whitening);
  return whitening;
}

// Pivoting takes the column farthest from the span of those before it, which is an extreme one.
std::optional<Matrix> spanning_cone(const Matrix& columns, double tolerance) {
  const Eigen::ColPivHouseholderQR<Matrix> factors(columns);
  const Eigen::Index size = columns.rows();
  Matrix weights = factors.matrixQR().rightCols(columns.cols() - size);
  if (weights.size() > 0) {
    factors.matrixQR().leftCols(size).triangularView<Eigen::Upper>().solveInPlace(weights);
    if (!(weights.minCoeff() >= -tolerance)) return std::nullopt;
  }
  return columns(Eigen::all, factors.colsPermutation().indices().head(size));
}

double log_spanned_volume(const Matrix& columns) {
  if (columns.cols() == 0) return 0;
  // With the largest rows first, pivoted QR is accurate row by row (Cox and Higham).
  const Vector sizes = columns.cwiseAbs().rowwise().maxCoeff();
  std::vector<Eigen::Index> order(columns.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](Eigen::Index a, Eigen::Index b) { return sizes[a] > sizes[b]; });
  const double unit = sizes[order[0]];
  const Matrix sorted = columns(order, Eigen::all) / unit;
  const Eigen::ColPivHouseholderQR<Matrix> factors(sorted);
  return factors.matrixQR().diagonal().cwiseAbs().array().log().sum() +
         static_cast<double>(columns.cols()) * std::log(unit);
}

}  // namespace hullscope::detail
