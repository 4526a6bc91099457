#pragma once

// Products and factorisations of matrices that may be thousands wide. They work in blocks on the
// call's own threads, so they can be stopped at any time, and no bit of a result depends on the
// number of threads. On a GPU the large steps go to its `DenseDevice`.

#include <optional>

#include "host/base/dense_workers.hpp"
#include "host/base/linear_algebra.hpp"

namespace hullscope::detail {

/// A matrix, a block of one, or the transpose of either, without a copy.
struct Operand {
  template <class Dense>
  Operand(const Dense& matrix)  // NOLINT(google-explicit-constructor)
      : values{matrix.data(), matrix.rowStride(), matrix.colStride()},
        rows(static_cast<int>(matrix.rows())),
        columns(static_cast<int>(matrix.cols())) {}

  Strided values;
  int rows;
  int columns;
};

/// An uninitialised matrix that is cheap to fill however large it is.
Matrix large_matrix(Eigen::Index rows, Eigen::Index columns);
/// Copies the upper triangle to the lower one.
void mirror_upper(const DenseWorkers& workers, Matrix& matrix);

/// The product that updates `out` with a b.
DenseProduct product_into(Eigen::Ref<Matrix> out, const Operand& a, const Operand& b,
                          Update update = Update::assign);
Matrix product(const DenseWorkers& workers, const Operand& a, const Operand& b);
/// The same for an upper triangular right factor, in about half the time.
Matrix product_with_upper(const DenseWorkers& workers, const Matrix& a, const Matrix& upper);
/// Each row times its entry of `scales`.
Matrix scale_rows(const DenseWorkers& workers, const Vector& scales, const Matrix& matrix);
/// a' a.
Matrix gram(const DenseWorkers& workers, const Operand& a);

/// These are about the matrix S that has the upper triangle of `symmetric`, with `shifts` added to
/// its diagonal. The second gives the upper triangular W with W' S W = I, if S is positive
/// definite.
bool is_positive_definite(const DenseWorkers& workers, const Matrix& symmetric,
                          const Vector& shifts);
std::optional<Matrix> try_cholesky_whitening(const DenseWorkers& workers, const Matrix& symmetric,
                                             const Vector& shifts);

/// Orthonormal columns close to the first `count` eigenvectors, and the variance along each.
Spectrum leading_spectrum(const DenseWorkers& workers, const Matrix& covariance,
                          Eigen::Index count);

/// Singular values in descending order, and their left singular vectors as columns.
struct SingularVectors {
  Vector values;
  Matrix vectors;
};

/// The first `count` of them, each accurate relative to itself even if the rows' scales differ
/// greatly. It may stop sooner, once the remaining values are at most `negligible`.
SingularVectors graded_singular_vectors(const DenseWorkers& workers, Matrix columns,
                                        Eigen::Index count, double negligible = 0);

struct OrthonormalBasis {
  Matrix columns;
  /// The log of the volume that the given columns span.
  double log_volume = 0;
};

/// For independent columns, whose rows' scales may differ greatly. If they are nearly orthonormal
/// already, each moves only a little. Without `wants_columns`, only the volume is meaningful.
OrthonormalBasis orthonormalise(const DenseWorkers& workers, Matrix columns,
                                bool wants_columns = true);

/// Subtracts from `columns` their projection on the orthonormal columns of `basis`.
void project_out(const DenseWorkers& workers, const Operand& basis, Matrix& columns);

/// Orthonormal columns that span what the given independent ones do not.
Matrix orthogonal_complement(const DenseWorkers& workers, const Matrix& columns);

/// For independent columns A, a matrix B for which B B' is the pseudo-inverse of A A'.
Matrix inverse_factor(const DenseWorkers& workers, Matrix columns);

}  // namespace hullscope::detail
