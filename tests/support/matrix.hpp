#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

#include "hullscope/matrix_view.hpp"

namespace hullscope::test {

using Row = std::span<const double>;

/// Contiguous float64 rows, one point each. It converts to a `MatrixView` of itself.
struct Matrix {
  int rows = 0;
  int columns = 0;
  std::vector<double> values;

  Matrix() = default;
  /// Zeros.
  Matrix(int rows, int columns);
  static Matrix of(std::initializer_list<std::initializer_list<double>> rows);

  double& operator()(std::int64_t row, int column) { return values[row * columns + column]; }
  double operator()(std::int64_t row, int column) const { return values[row * columns + column]; }
  [[nodiscard]] Row row(std::int64_t row) const {
    return Row(values).subspan(row * columns, columns);
  }
  [[nodiscard]] MatrixView view() const { return {values.data(), rows, columns}; }
  operator MatrixView() const { return view(); }
};

/// A matrix rounded to an element type. It converts to a `MatrixView` of that type.
class Stored {
 public:
  /// The values must be finite in `type`.
  Stored(Matrix x, ElementType type);

  /// The rounded values, exactly.
  [[nodiscard]] const Matrix& values() const { return values_; }
  [[nodiscard]] MatrixView view() const {
    return {bytes_.data(), type_, values_.rows, values_.columns};
  }
  operator MatrixView() const { return view(); }

 private:
  Matrix values_;
  ElementType type_;
  std::vector<std::byte> bytes_;
};

double dot(Row a, Row b);
double distance(Row a, Row b);

Matrix identity(int size);
Matrix transposed(const Matrix& x);
Matrix operator*(const Matrix& a, const Matrix& b);
Matrix operator*(Matrix x, double factor);
Matrix operator+(Matrix x, double shift);
/// `b` has the shape of `a`, or is one row, which is added to every row.
Matrix operator+(Matrix a, const Matrix& b);
Matrix operator-(Matrix a, const Matrix& b);
Matrix scale_column(Matrix x, int column, double factor);
/// The values as they are read back from text with this many significant digits.
Matrix through_text(Matrix x, int digits);

/// The rows of `top`, then those of `bottom`.
Matrix stack(Matrix top, const Matrix& bottom);
/// The columns of `left`, then those of `right`.
Matrix beside(const Matrix& left, const Matrix& right);
Matrix slice(const Matrix& x, int first, int count);
Matrix select(const Matrix& x, const std::vector<int>& rows);
Matrix without_row(const Matrix& x, int row);

/// The mean row.
Matrix centroid(const Matrix& x);
/// The rows' root-mean-square distance from their mean.
double radius(const Matrix& x);

}  // namespace hullscope::test
