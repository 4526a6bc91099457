#include "tests/support/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <utility>

namespace hullscope::test {
namespace {

/// Rounds `value` to a 16-bit format with `fraction_bits` and the exponent `bias`, and encodes it.
std::uint16_t round_to_16_bits(double& value, int fraction_bits, int bias) {
  const int exponent = std::max(std::ilogb(value), 1 - bias);
  const double units = std::nearbyint(std::ldexp(value, fraction_bits - exponent));
  value = std::ldexp(units, exponent - fraction_bits);
  // The significand's leading bit, when there is one, carries into the exponent field.
  const int magnitude =
      ((exponent + bias - 1) << fraction_bits) + static_cast<int>(std::abs(units));
  return static_cast<std::uint16_t>(magnitude | (std::signbit(value) ? 0x8000 : 0));
}

}  // namespace

Matrix::Matrix(int rows, int columns)
    : rows(rows), columns(columns), values(static_cast<std::size_t>(rows) * columns) {}

Matrix Matrix::of(std::initializer_list<std::initializer_list<double>> rows) {
  Matrix x(static_cast<int>(rows.size()), static_cast<int>(rows.begin()->size()));
  auto next = x.values.begin();
  for (const auto& row : rows) next = std::copy(row.begin(), row.end(), next);
  return x;
}

Stored::Stored(Matrix x, ElementType type)
    : values_(std::move(x)), type_(type), bytes_(values_.values.size() * element_size(type)) {
  std::byte* next = bytes_.data();
  const auto append = [&](auto element) {
    std::memcpy(next, &element, sizeof element);
    next += sizeof element;
  };
  for (double& value : values_.values) {
    if (type == ElementType::float64) {
      append(value);
    } else if (type == ElementType::float32) {
      value = static_cast<float>(value);
      append(static_cast<float>(value));
    } else if (type == ElementType::float16) {
      append(round_to_16_bits(value, 10, 15));
    } else {
      append(round_to_16_bits(value, 7, 127));
    }
  }
}

double dot(Row a, Row b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

double distance(Row a, Row b) {
  double sum = 0;
  for (std::size_t c = 0; c < a.size(); ++c) sum += (a[c] - b[c]) * (a[c] - b[c]);
  return std::sqrt(sum);
}

Matrix identity(int size) {
  Matrix x(size, size);
  for (int i = 0; i < size; ++i) x(i, i) = 1;
  return x;
}

Matrix transposed(const Matrix& x) {
  Matrix result(x.columns, x.rows);
  for (int i = 0; i < x.rows; ++i) {
    for (int c = 0; c < x.columns; ++c) result(c, i) = x(i, c);
  }
  return result;
}

Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product(a.rows, b.columns);
  for (int i = 0; i < a.rows; ++i) {
    for (int j = 0; j < a.columns; ++j) {
      const double factor = a(i, j);
      for (int c = 0; c < b.columns; ++c) product(i, c) += factor * b(j, c);
    }
  }
  return product;
}

Matrix operator*(Matrix x, double factor) {
  for (double& value : x.values) value *= factor;
  return x;
}

Matrix operator+(Matrix x, double shift) {
  for (double& value : x.values) value += shift;
  return x;
}

Matrix operator+(Matrix a, const Matrix& b) {
  for (int i = 0; i < a.rows; ++i) {
    for (int c = 0; c < a.columns; ++c) a(i, c) += b(b.rows == 1 ? 0 : i, c);
  }
  return a;
}

Matrix operator-(Matrix a, const Matrix& b) { return std::move(a) + b * -1.0; }

Matrix scale_column(Matrix x, int column, double factor) {
  for (int i = 0; i < x.rows; ++i) x(i, column) *= factor;
  return x;
}

Matrix through_text(Matrix x, int digits) {
  for (double& value : x.values) {
    char text[32];
    std::snprintf(text, sizeof text, "%.*g", digits, value);
    value = std::strtod(text, nullptr);
  }
  return x;
}

Matrix stack(Matrix top, const Matrix& bottom) {
  top.rows += bottom.rows;
  top.columns = bottom.columns;
  top.values.insert(top.values.end(), bottom.values.begin(), bottom.values.end());
  return top;
}

Matrix beside(const Matrix& left, const Matrix& right) {
  return transposed(stack(transposed(left), transposed(right)));
}

Matrix slice(const Matrix& x, int first, int count) {
  std::vector<int> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return select(x, rows);
}

Matrix select(const Matrix& x, const std::vector<int>& rows) {
  Matrix result(static_cast<int>(rows.size()), x.columns);
  for (int i = 0; i < result.rows; ++i) std::ranges::copy(x.row(rows[i]), &result(i, 0));
  return result;
}

Matrix without_row(const Matrix& x, int row) {
  return stack(slice(x, 0, row), slice(x, row + 1, x.rows - row - 1));
}

Matrix centroid(const Matrix& x) { return (Matrix(1, x.rows) + 1.0) * x * (1.0 / x.rows); }

double radius(const Matrix& x) {
  const Matrix centred = x - centroid(x);
  return std::sqrt(dot(centred.values, centred.values) / x.rows);
}

}  // namespace hullscope::test
