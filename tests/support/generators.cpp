#include "tests/support/generators.hpp"

#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace hullscope::test {
namespace {

void normalise_row(Matrix& x, int row) {
  const double length = std::sqrt(dot(x.row(row), x.row(row)));
  for (int c = 0; c < x.columns; ++c) x(row, c) /= length;
}

}  // namespace

double Random::uniform() { return (static_cast<double>(bits() >> 12) + 0.5) * 0x1p-52; }

double Random::normal() {
  const double length = std::sqrt(-2 * std::log(uniform()));
  return length * std::cos(2 * std::numbers::pi * uniform());
}

int Random::below(int count) { return static_cast<int>(bits() % count); }

std::vector<int> Random::permutation(int count) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int i = 1; i < count; ++i) std::swap(order[i], order[below(i + 1)]);
  return order;
}

Matrix Random::gaussian(int rows, int columns) {
  Matrix x(rows, columns);
  for (double& value : x.values) value = normal();
  return x;
}

Matrix Random::uniform(int rows, int columns) {
  Matrix x(rows, columns);
  for (double& value : x.values) value = uniform();
  return x;
}

Matrix Random::sphere(int rows, int columns) {
  Matrix x = gaussian(rows, columns);
  for (int i = 0; i < rows; ++i) normalise_row(x, i);
  return x;
}

Matrix Random::low_rank(int rows, int columns, int rank, double noise) {
  const Matrix directions = isometry(rank, columns);
  const Matrix signal = gaussian(rows, rank) * directions;
  return signal + gaussian(rows, columns) * noise;
}

Matrix Random::isometry(int rows, int columns) {
  Matrix x = gaussian(rows, columns);
  for (int i = 0; i < rows; ++i) {
    // Gram-Schmidt needs a second pass to be orthogonal to rounding.
    for (int step = 0; step < 2 * i; ++step) {
      const double overlap = dot(x.row(i), x.row(step % i));
      for (int c = 0; c < columns; ++c) x(i, c) -= overlap * x(step % i, c);
    }
    normalise_row(x, i);
  }
  return x;
}

Affine Random::affine(int columns, double condition) {
  Affine map{isometry(columns, columns), gaussian(1, columns) * 10.0};
  for (int c = 0; c < columns; ++c) {
    const double stretch = std::pow(condition, uniform() - 0.3);
    map.linear = scale_column(std::move(map.linear), c, stretch);
    map.log_determinant += std::log(stretch);
  }
  map.linear = map.linear * isometry(columns, columns);
  return map;
}

Matrix Random::mixtures(const Matrix& x, int rows, int terms) {
  Matrix result(rows, x.columns);
  for (int i = 0; i < rows; ++i) {
    double total = 0;
    for (int term = 0; term < terms; ++term) {
      const double weight = -std::log(uniform());
      const Row row = x.row(below(x.rows));
      for (int c = 0; c < x.columns; ++c) result(i, c) += weight * row[c];
      total += weight;
    }
    for (int c = 0; c < x.columns; ++c) result(i, c) /= total;
  }
  return result;
}

Matrix lognormal(Random& random, int rows, int columns, double sigma) {
  Matrix x = random.gaussian(rows, columns);
  for (double& value : x.values) value = std::exp(sigma * value);
  return x;
}

Matrix lattice(int side, int dimension) {
  Matrix x(static_cast<int>(std::lround(std::pow(side, dimension))), dimension);
  for (int i = 0; i < x.rows; ++i) {
    for (int c = 0, digits = i; c < dimension; ++c, digits /= side) x(i, c) = digits % side;
  }
  return x;
}

Polytope cube(int dimension) {
  return {lattice(2, dimension) * 2.0 + -1.0, dimension * std::numbers::ln2};
}

Polytope cross_polytope(int dimension) {
  return {stack(identity(dimension), identity(dimension) * -1.0),
          dimension * std::numbers::ln2 - std::lgamma(dimension + 1)};
}

Polytope simplex(int dimension) {
  return {stack(Matrix(1, dimension), identity(dimension)), -std::lgamma(dimension + 1)};
}

}  // namespace hullscope::test
