#pragma once

#include <optional>
#include <vector>

#include "host/base/linear_algebra.hpp"
#include "host/hull/exact_projection.hpp"

namespace hullscope::detail {

/// The forms of a `LocalProblem`. In each, p_i is row i less the query, t_i is its tolerance in
/// each column, and the weights w are at least 0.
enum class LocalForm {
  /// Minimise |sum(w_i p_i)| / sum(w_i).
  distance,
  /// Minimise |D sum(w_i p_i)| / sum(w_i |D t_i|), where D divides each column by the current
  /// witness's tolerance in it. That is the witness's backward error, in which a far row counts
  /// only
  /// as much as the witness uses it.
  backward_error,
  /// Solve |sum(w_i p_i)| <= sum(w_i t_i) in every column, which is Oettli and Prager's (1964)
  /// criterion itself. It has twice the coordinates, and decides the few queries whose backward
  /// error
  /// is too near the tolerance for a norm to tell.
  inequalities,
};

/// A query and a few rows, as the least-squares problem that `SolveNonNegative` takes.
class LocalProblem {
 public:
  /// The arithmetic may move a row by this share of its difference from the query.
  static constexpr double slack = 0x1p-42;

  /// `rows` has a column for each row. `axes`, if not null, are the orthonormal directions in which
  /// the hull is measured.
  LocalProblem(const Matrix& rows, const Vector& query, const WitnessTolerance& tolerance,
               const Matrix* axes);

  [[nodiscard]] Eigen::Index rows() const { return differences_.cols(); }

  /// The coordinates of a problem's columns, and their number, for points with `width` coordinates.
  static int length_of(LocalForm form, int width) {
    return (form == LocalForm::inequalities ? 2 * width : width) + 1;
  }
  static int columns_of(LocalForm form, int width, int rows) {
    return form == LocalForm::inequalities ? rows + 2 * width : rows;
  }

  /// If the rows with the largest weights reproduce the query to within their tolerance in every
  /// column, the weights of the fewest that do. A solver's rounding leaves tiny weights on rows
  /// that do not belong, and in a column where the others are 0 no tolerance would cover them.
  [[nodiscard]] std::optional<Vector> witness_within(const Vector& weights) const;

  /// Moves weight between rows until at most `rank` + 1 have any, as in Caratheodory's theorem.
  /// Flat rows span more dimensions than their rank by their noise, and a solution may have used
  /// those. The point moves only in the columns that have the most tolerance.
  void thin_out(Vector& weights, int rank) const;

  /// Writes the problem's columns over zeros with this stride, scaled to suit the current weights.
  /// Returns those weights in the columns' units.
  Vector write_columns(LocalForm form, const Vector& weights, double* columns, int stride);

  struct Solution {
    /// They sum to 1.
    Vector weights;
    /// The minimum of the ratio; for inequalities, how far they are from holding.
    double value = 0;
    /// The unit normal, in the caller's coordinates, that points from the rows to the query.
    Vector normal;
  };

  /// Reads the kernel's answer to the columns that were written last.
  [[nodiscard]] Solution solution(const double* weights, const double* residual) const;

  /// The least distance from the query that the weighted rows can have, within their tolerance.
  [[nodiscard]] double distance_of(const Vector& weights) const;

 private:
  const Matrix* axes_;
  /// A column for each row.
  Matrix differences_;
  Matrix tolerances_;
  LocalForm form_ = LocalForm::distance;
  /// D, the denominator's terms, the columns' lengths before they were made 1, and the unit of the
  /// ratio.
  Vector scales_;
  Vector heights_;
  Vector lengths_;
  double lift_ = 1;
};

}  // namespace hullscope::detail
