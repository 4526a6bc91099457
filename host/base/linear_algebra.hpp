#pragma once

// The host's factorisations. Eigen's solvers are slow to compile, so one file instantiates them.

#include <Eigen/Core>
#include <optional>
#include <vector>

namespace hullscope::detail {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Selects every row or every column. Eigen's own name for this differs between its versions.
inline const Eigen::internal::all_t every;

Matrix from_row_major(const std::vector<double>& values, Eigen::Index columns);
std::vector<double> to_row_major(const Matrix& matrix);
Matrix product(const Matrix& a, const Matrix& b);
Matrix inverse(const Matrix& square);
double determinant(const Matrix& square);

/// Eigenvalues in descending order, and their eigenvectors as columns.
struct Spectrum {
  Vector values;
  Matrix vectors;
};

Spectrum symmetric_spectrum(const Matrix& symmetric);

/// Orthonormal columns close to the first `count` eigenvectors, and the variance along each.
Spectrum leading_spectrum(const Matrix& covariance, Eigen::Index count);

bool is_positive_definite(const Matrix& symmetric);

/// The upper triangular W with W' covariance W = I.
Matrix cholesky_whitening(const Matrix& covariance);
/// The same, if the covariance is positive definite.
std::optional<Matrix> try_cholesky_whitening(const Matrix& covariance);

/// Orthonormal columns that span what the given ones do not. A column adds a direction only if it
/// is farther than `negligible` from the span of the longer ones, and at most `most` of them do.
Matrix orthogonal_complement(const Matrix& columns, double negligible,
                             Eigen::Index most = Eigen::NumTraits<Eigen::Index>::highest());

/// For independent columns A, the matrix B with the same span for which A' B = I.
Matrix dual_basis(const Matrix& columns);

/// Singular values in descending order, and their left singular vectors as columns.
struct SingularVectors {
  Vector values;
  Matrix vectors;
};

/// The first `count` of them, each accurate relative to itself even if the rows' scales differ
/// greatly. The columns are independent.
SingularVectors graded_singular_vectors(Matrix columns, Eigen::Index count);

/// Looks for a square matrix of some of the columns, such that every other column is a combination
/// of those with weights above -tolerance. The columns must span the space.
std::optional<Matrix> spanning_cone(const Matrix& columns, double tolerance);

/// The log of the volume that the columns span, accurate even if the rows' scales differ greatly.
double log_spanned_volume(const Matrix& columns);

}  // namespace hullscope::detail
