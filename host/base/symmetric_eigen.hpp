#pragma once

#include <optional>
#include <vector>

#include "host/base/dense_algebra.hpp"
#include "host/base/dense_device.hpp"

namespace hullscope::detail {

/// The eigenvalues of a symmetric matrix, and on demand the eigenvectors of the largest. The errors
/// are a few roundings of the largest value. It holds about two matrices' worth of memory.
class SymmetricEigen {
 public:
  /// Keeping what `vectors` needs takes time and memory.
  enum class Wanted { values, vectors };

  /// A change that leaves a tridiagonal matrix tridiagonal, and so needs no second reduction.
  struct Change {
    /// This is added to the first element. It must not be negative.
    double corner = 0;
    /// If set, the matrix first gains a row and a column in front, which are zero but for this
    /// element beside the corner.
    std::optional<double> border;
  };

  /// `workers` must outlive this.
  SymmetricEigen(const DenseWorkers& workers, Matrix symmetric, Wanted wanted = Wanted::vectors);
  /// Of D symmetric D, where D has the diagonal `scales`.
  SymmetricEigen(const DenseWorkers& workers, const Matrix& symmetric, const Vector& scales,
                 Wanted wanted = Wanted::vectors);
  /// Finds no vectors, but also `changed_values`.
  SymmetricEigen(const DenseWorkers& workers, Matrix symmetric, const Change& change);

  /// In descending order.
  [[nodiscard]] const Vector& values() const { return values_; }
  /// The eigenvalues after the change, in descending order, without the largest.
  [[nodiscard]] const Vector& changed_values() const { return changed_values_; }
  /// The first `count` eigenvectors, as columns. Each costs a few products of the matrix and a
  /// vector, and its bits do not depend on `count`.
  [[nodiscard]] Matrix vectors(Eigen::Index count) const;

 private:
  /// Returns false, having done nothing, unless the matrix suits the workers' device.
  bool solve_on_device(const Matrix& symmetric, const Vector& scales);
  /// Works on `reflections_`.
  void solve_on_host(const std::optional<Change>& change = {});
  void reduce_to_band();
  /// Sets `values_` to the diagonal, and returns the subdiagonal.
  Vector reduce_to_tridiagonal();
  void diagonalise(Vector subdiagonal);
  /// These change the eigenvectors of one step's result, which are the rows of `strips`, to those
  /// of the matrix that the step began with.
  void undo_rotations(std::vector<Matrix>& strips) const;
  void undo_chase(std::vector<Matrix>& strips) const;

  /// One QL iteration, which rotates neighbouring columns from `last` back to `first`.
  struct Sweep {
    Eigen::Index first;
    Eigen::Index last;
    /// The tangent of half of each angle, from `first` on.
    std::vector<double> tangents;
  };

  const DenseWorkers* workers_;
  Wanted wanted_;
  /// Set if a device holds the eigenvectors. Only `values_` is then in use below.
  DenseDevice::Eigenvectors device_vectors_;
  /// The reflections to the band lie below it, and those to the tridiagonal above the diagonal.
  Matrix reflections_;
  /// For each panel of reflections V, the T for which their product is I - V T V'.
  std::vector<Matrix> triangles_;
  std::vector<Sweep> sweeps_;
  Vector values_;
  Vector changed_values_;
  /// Where on the diagonal each value was found.
  std::vector<Eigen::Index> places_;
};

}  // namespace hullscope::detail
