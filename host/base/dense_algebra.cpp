// Cholesky's factorisation is blocked as in LAPACK's dpotrf. Orthonormal bases come from Cholesky
// QR, repeated (Yamamoto and others, 2015), which consists of products alone.

#include "host/base/dense_algebra.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "host/base/assert.hpp"
#include "host/base/dense_device.hpp"
#include "host/base/portable.hpp"
#include "host/base/symmetric_eigen.hpp"

namespace hullscope::detail {
namespace {

/// The columns of one task in a Cholesky factorisation or a triangular solve.
constexpr Eigen::Index cholesky_block = 192;
/// Householder QR has one thread and cannot be stopped, so it gets at most this many multiply-adds.
constexpr Eigen::Index most_householder_work = 1 << 27;

/// Solves U X = columns, or U' X = columns, in place. Halving U makes nearly all the work products.
void solve_triangular(const DenseKernels& kernels, const Eigen::Ref<const Matrix>& upper,
                      bool transposed, Eigen::Ref<Matrix> columns) {
  const Eigen::Index size = upper.rows();
  if (size <= 16) return (transposed ? solve_transposed_upper : solve_upper)(upper, columns);
  const Eigen::Index head = round_up<Eigen::Index>(size / 2, 8);
  const Eigen::Index tail = size - head;
  const auto corner = upper.topRightCorner(head, tail);
  auto top = columns.topRows(head);
  auto bottom = columns.bottomRows(tail);
  if (transposed) {
    solve_triangular(kernels, upper.topLeftCorner(head, head), true, top);
    kernels.multiply(product_into(bottom, corner.transpose(), top, Update::subtract));
  }
  solve_triangular(kernels, upper.bottomRightCorner(tail, tail), transposed, bottom);
  if (transposed) return;
  kernels.multiply(product_into(top, corner, bottom, Update::subtract));
  solve_triangular(kernels, upper.topLeftCorner(head, head), false, top);
}

/// A matrix whose upper triangle is the U with U' U = S, for the S of `is_positive_definite`.
std::optional<Matrix> factorise_upper(const DenseWorkers& workers, const Matrix& symmetric,
                                      const Vector& shifts) {
  Matrix matrix = large_matrix(symmetric.rows(), symmetric.cols());
  workers.in_ranges(matrix.cols(), matrix.rows(), [&](Eigen::Index first, Eigen::Index count) {
    matrix.middleCols(first, count) = symmetric.middleCols(first, count);
  });
  matrix.diagonal() += shifts;
  for (Eigen::Index first = 0; first < matrix.rows(); first += cholesky_block) {
    const Eigen::Index size = std::min(cholesky_block, matrix.rows() - first);
    const Eigen::Index rest = matrix.rows() - first - size;
    auto corner = matrix.block(first, first, size, size);
    if (!cholesky_in_place(corner)) return std::nullopt;
    auto panel = matrix.block(first, first + size, size, rest);
    workers.parallel(divide_up(rest, cholesky_block), [&](std::int64_t task) {
      const Eigen::Index column = task * cholesky_block;
      solve_triangular(workers.kernels, corner, true,
                       panel.middleCols(column, std::min(cholesky_block, rest - column)));
    });
    workers.multiply(product_into(matrix.bottomRightCorner(rest, rest), panel.transpose(), panel,
                                  Update::subtract)
                         .lower());
  }
  return matrix;
}

/// Replaces a matrix by the inverse of its upper triangle. Until all tasks have read that triangle,
/// they keep their columns of the inverse below it, transposed.
void invert_upper(const DenseWorkers& workers, Matrix& matrix) {
  const Eigen::Index size = matrix.rows();
  // A task's work grows with the square of the size, and must stay well under a second.
  const Eigen::Index step = std::clamp<Eigen::Index>(
      (Eigen::Index{1} << 33) / (matrix.size() + 1) / 24 * 24, 24, cholesky_block);
  const Eigen::Index blocks = divide_up(size, step);
  workers.parallel(blocks, [&](std::int64_t task) {
    const Eigen::Index first = (blocks - 1 - task) * step;
    const Eigen::Index end = std::min(first + step, size);
    Matrix columns = Matrix::Zero(end, end - first);
    columns.bottomRows(end - first).setIdentity();
    solve_triangular(workers.kernels, matrix.topLeftCorner(end, end), false, columns);
    for (Eigen::Index r = 0; r < end; ++r) {
      for (Eigen::Index c = std::max(first, r + 1); c < end; ++c)
        matrix(c, r) = columns(r, c - first);
    }
  });
  matrix.diagonal() = matrix.diagonal().cwiseInverse();
  workers.in_ranges(size, size, [&](Eigen::Index first, Eigen::Index count) {
    for (Eigen::Index r = 0; r < first + count; ++r) {
      for (Eigen::Index c = std::max(first, r + 1); c < first + count; ++c) {
        matrix(r, c) = std::exchange(matrix(c, r), 0);
      }
    }
  });
}

}  // namespace

Matrix large_matrix(Eigen::Index rows, Eigen::Index columns) {
  Matrix matrix(rows, columns);
  prefer_huge_pages(matrix.data(), sizeof(double) * matrix.size());
  return matrix;
}

// A range of columns at a time, so that the transposed writes fill whole cache lines.
void mirror_upper(const DenseWorkers& workers, Matrix& matrix) {
  workers.in_ranges(matrix.cols(), matrix.rows(), [&](Eigen::Index first, Eigen::Index count) {
    for (Eigen::Index r = 0; r < first + count; ++r) {
      for (Eigen::Index c = std::max(first, r + 1); c < first + count; ++c) {
        matrix(c, r) = matrix(r, c);
      }
    }
  });
}

// A column-major product is the row-major product of the transposes, in the other order.
DenseProduct product_into(Eigen::Ref<Matrix> out, const Operand& a, const Operand& b,
                          Update update) {
  HULLSCOPE_ASSERT(a.columns == b.rows && out.rows() == a.rows && out.cols() == b.columns);
  return {b.values.transposed(),
          a.values.transposed(),
          out.data(),
          out.outerStride(),
          b.columns,
          a.columns,
          a.rows,
          update};
}

Matrix product(const DenseWorkers& workers, const Operand& a, const Operand& b) {
  Matrix result = large_matrix(a.rows, b.columns);
  workers.multiply(product_into(result, a, b));
  return result;
}

// Blocks of the result's columns leave out the terms that are known to be zero.
Matrix product_with_upper(const DenseWorkers& workers, const Matrix& a, const Matrix& upper) {
  Matrix result = large_matrix(a.rows(), upper.cols());
  const Eigen::Index step = std::max(cholesky_block, round_up<Eigen::Index>(upper.cols() / 8, 24));
  for (Eigen::Index first = 0; first < upper.cols(); first += step) {
    const Eigen::Index count = std::min(step, upper.cols() - first);
    workers.multiply(product_into(result.middleCols(first, count), a.leftCols(first + count),
                                  upper.block(0, first, first + count, count)));
  }
  return result;
}

Matrix scale_rows(const DenseWorkers& workers, const Vector& scales, const Matrix& matrix) {
  Matrix scaled = large_matrix(matrix.rows(), matrix.cols());
  workers.in_ranges(matrix.cols(), matrix.rows(), [&](Eigen::Index first, Eigen::Index count) {
    scaled.middleCols(first, count) = scales.asDiagonal() * matrix.middleCols(first, count);
  });
  return scaled;
}

Matrix gram(const DenseWorkers& workers, const Operand& a) {
  Matrix result = large_matrix(a.columns, a.columns);
  workers.multiply(DenseProduct{a.values.transposed(), a.values, result.data(), a.columns,
                                a.columns, a.rows, a.columns}
                       .lower());
  mirror_upper(workers, result);
  return result;
}

bool is_positive_definite(const DenseWorkers& workers, const Matrix& symmetric,
                          const Vector& shifts) {
  const auto size = static_cast<int>(symmetric.rows());
  if (DenseDevice* device = workers.device_for(size, symmetric.size())) {
    return device->cholesky(symmetric.data(), shifts.data(), size, nullptr);
  }
  return factorise_upper(workers, symmetric, shifts).has_value();
}

std::optional<Matrix> try_cholesky_whitening(const DenseWorkers& workers, const Matrix& symmetric,
                                             const Vector& shifts) {
  const auto size = static_cast<int>(symmetric.rows());
  if (DenseDevice* device = workers.device_for(size, 2 * symmetric.size())) {
    Matrix factor = large_matrix(size, size);
    if (!device->cholesky(symmetric.data(), shifts.data(), size, factor.data()))
      return std::nullopt;
    return factor;
  }
  std::optional<Matrix> factor = factorise_upper(workers, symmetric, shifts);
  if (factor) invert_upper(workers, *factor);
  return factor;
}

Spectrum leading_spectrum(const DenseWorkers& workers, const Matrix& covariance,
                          Eigen::Index count) {
  HULLSCOPE_ASSERT(count <= covariance.rows());
  const Eigen::Index width = covariance.rows();
  if (2 * count >= width) {
    const SymmetricEigen whole(workers, covariance);
    return {whole.values().head(count), whole.vectors(count)};
  }
  // Subspace iteration. Every column of the covariance is added into one of the starting vectors,
  // so that no coordinate is missed.
  Matrix basis = Matrix::Zero(width, count);
  for (Eigen::Index c = 0; c < width; ++c) basis.col(c % count) += covariance.col(c);
  Matrix image = product(workers, covariance, basis);
  for (int step = 0; step < 2; ++step) {
    basis = enclosing_basis(image);
    image = product(workers, covariance, basis);
  }
  const SymmetricEigen within(workers, product(workers, basis.transpose(), image));
  return {within.values(), product(workers, basis, within.vectors(count))};
}

void project_out(const DenseWorkers& workers, const Operand& basis, Matrix& columns) {
  Operand transposed = basis;
  transposed.values = basis.values.transposed();
  std::swap(transposed.rows, transposed.columns);
  const Matrix along = product(workers, transposed, columns);
  workers.multiply(product_into(columns, basis, along, Update::subtract));
}

// Multiplying by an orthogonal matrix on the right changes no left singular vector, and its
// rounding error in each row is relative to that row. The Gram matrix resolves only the largest
// singular values. Each round keeps those, projects their vectors out of the remaining columns, and
// repeats on what is left.
SingularVectors graded_singular_vectors(const DenseWorkers& workers, Matrix columns,
                                        Eigen::Index count, double negligible) {
  HULLSCOPE_ASSERT(count <= columns.cols());
  SingularVectors found{Vector(count), large_matrix(columns.rows(), count)};
  Eigen::Index done = 0;
  while (done < count) {
    const double largest = columns.cwiseAbs().maxCoeff();
    if (!(largest > 0)) break;
    const SymmetricEigen squares(workers, gram(workers, Matrix(columns / largest)));
    if (std::sqrt(squares.values()[0]) * largest <= negligible) break;
    const Eigen::Index resolved = std::clamp<Eigen::Index>(
        (squares.values().array() > 1e-6 * squares.values()[0]).count(), 1, count - done);
    const Eigen::Index wanted = done + resolved == count ? resolved : columns.cols();
    const Matrix rotated = product(workers, columns, squares.vectors(wanted));
    workers.in_ranges(resolved, rotated.rows(), [&](Eigen::Index first, Eigen::Index size) {
      for (Eigen::Index i = first; i < first + size; ++i) {
        found.values[done + i] = largest * (rotated.col(i) / largest).norm();
        found.vectors.col(done + i) = rotated.col(i) / found.values[done + i];
      }
    });
    done += resolved;
    columns = rotated.rightCols(wanted - resolved);
    // One projection removes the known vectors to about 16 digits. It is repeated until what
    // remains of them is small beside the remaining columns.
    for (double left = 1; done < count && left > 0; left *= 1e-12) {
      project_out(workers, found.vectors.leftCols(done), columns);
      if (left * found.values[0] < 1e-8 * columns.cwiseAbs().maxCoeff()) break;
    }
  }
  found.values.conservativeResize(done);
  found.vectors.conservativeResize(Eigen::NoChange, done);
  return found;
}

OrthonormalBasis orthonormalise(const DenseWorkers& workers, Matrix columns, bool wants_columns) {
  OrthonormalBasis basis;
  const Eigen::Index count = columns.cols();
  Vector units(count);
  workers.in_ranges(count, columns.rows(), [&](Eigen::Index first, Eigen::Index size) {
    for (Eigen::Index c = first; c < first + size; ++c) {
      // A power of 2 keeps the squares in range, and rounds nothing.
      units[c] =
          std::ldexp(1.0, std::ilogb(std::max(columns.col(c).cwiseAbs().maxCoeff(), 1e-300)));
      columns.col(c) *= 1 / units[c];
    }
  });
  for (const double unit : units) basis.log_volume += std::log(unit);
  constexpr int most_rounds = 3;
  for (int round = 0; round < most_rounds && count > 0; ++round) {
    const Matrix squares = gram(workers, columns);
    const Vector lengths = squares.diagonal().cwiseSqrt();
    const std::optional<Matrix> factor =
        try_cholesky_whitening(workers, squares, Vector::Zero(squares.rows()));
    // Cholesky QR leaves an error of about this many roundings in the angles.
    const double growth =
        factor ? (lengths.asDiagonal() * *factor).colwise().squaredNorm().maxCoeff() : infinity;
    if (growth < 1e6) {
      basis.log_volume -= factor->diagonal().array().log().sum();
      if (growth < 1e3 && !wants_columns) break;
      columns = product_with_upper(workers, columns, *factor);
      if (growth < 2) break;
    } else {
      SingularVectors graded = graded_singular_vectors(workers, std::move(columns), count);
      basis.log_volume += graded.values.array().log().sum();
      columns = std::move(graded.vectors);
    }
  }
  basis.columns = std::move(columns);
  return basis;
}

Matrix orthogonal_complement(const DenseWorkers& workers, const Matrix& columns) {
  if (columns.cols() == 0) return Matrix::Identity(columns.rows(), columns.rows());
  if (columns.size() * columns.cols() < most_householder_work) {
    const ComplementFactors factors = complement_factors(columns);
    Matrix rest = product(workers, factors.left, factors.right);
    for (Eigen::Index c = 0; c < rest.cols(); ++c) rest(factors.units[c], c) += 1;
    return rest;
  }
  // What random vectors have outside the columns' span spans the rest.
  const Matrix basis = orthonormalise(workers, columns).columns;
  Matrix rest = large_matrix(columns.rows(), columns.rows() - basis.cols());
  const std::uint64_t seed = columns.size();
  workers.in_ranges(rest.cols(), rest.rows(), [&](Eigen::Index first, Eigen::Index count) {
    std::mt19937_64 bits(seed + first);
    std::generate_n(&rest(0, first), count * rest.rows(),
                    [&] { return static_cast<double>(bits() >> 11U) - 0x1p52; });
  });
  for (int pass = 0; pass < 2; ++pass) {
    project_out(workers, basis, rest);
    rest = orthonormalise(workers, std::move(rest)).columns;
  }
  return rest;
}

Matrix inverse_factor(const DenseWorkers& workers, Matrix columns) {
  const Eigen::Index count = columns.cols();
  if (columns.size() * count < most_householder_work) return dual_basis(columns);
  const SingularVectors graded = graded_singular_vectors(workers, std::move(columns), count);
  return graded.vectors * graded.values.cwiseInverse().asDiagonal();
}

}  // namespace hullscope::detail
