#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "tests/support/matrix.hpp"

namespace hullscope::test {

/// An invertible map, x -> x * linear + shift.
struct Affine {
  Matrix linear;
  Matrix shift;
  /// log |det linear|.
  double log_determinant = 0;

  Matrix operator()(const Matrix& x) const { return x * linear + shift; }
};

/// Seeded inputs. The standard's distributions are avoided because their output is not portable.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// In (0, 1).
  double uniform();
  double normal();
  /// From 0 to `count` - 1.
  int below(int count);
  std::vector<int> permutation(int count);

  /// Standard normal rows.
  Matrix gaussian(int rows, int columns);
  /// Uniform in the unit cube.
  Matrix uniform(int rows, int columns);
  /// Uniform on the unit sphere.
  Matrix sphere(int rows, int columns);
  /// Like embeddings: standard normal in `rank` random directions, plus `noise` in every column.
  Matrix low_rank(int rows, int columns, int rank, double noise);
  /// Orthonormal rows, so that `x * isometry(x.columns, columns)` keeps every distance.
  Matrix isometry(int rows, int columns);
  /// A map whose singular values lie within a factor `condition` of each other.
  Affine affine(int columns, double condition = 100);
  /// Points of the hull of `x`, each a convex combination of `terms` random rows.
  Matrix mixtures(const Matrix& x, int rows, int terms);
  Matrix shuffled(const Matrix& x) { return select(x, permutation(x.rows)); }

 private:
  std::mt19937_64 engine_;
};

/// Positive values whose logarithms are normal, with this standard deviation.
Matrix lognormal(Random& random, int rows, int columns, double sigma);

/// The points whose coordinates are whole numbers from 0 to `side` - 1.
Matrix lattice(int side, int dimension);

struct Polytope {
  Matrix vertices;
  double log_volume = 0;
};

/// [-1, 1]^d, of volume 2^d.
Polytope cube(int dimension);
/// The unit vectors and their negatives, of volume 2^d / d!.
Polytope cross_polytope(int dimension);
/// The origin and the unit vectors, of volume 1 / d!.
Polytope simplex(int dimension);

}  // namespace hullscope::test
