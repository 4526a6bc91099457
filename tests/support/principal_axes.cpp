#include "tests/support/principal_axes.hpp"

#include <cmath>

namespace hullscope::test {
namespace {

void rotate_rows(Matrix& x, int i, int j, double angle) {
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  for (int c = 0; c < x.columns; ++c) {
    const double first = x(i, c);
    x(i, c) = cosine * first + sine * x(j, c);
    x(j, c) = cosine * x(j, c) - sine * first;
  }
}

}  // namespace

PrincipalAxes::PrincipalAxes(const Matrix& train, int components) : centre(centroid(train)) {
  // Rotating the scatter matrix's rows until they are orthogonal leaves eigenvalue times
  // eigenvector in each. Convergence is quadratic, and takes under ten sweeps.
  constexpr int sweeps = 15;
  const Matrix centred = train - centre;
  Matrix scatter = transposed(centred) * centred;
  Matrix vectors = identity(train.columns);
  const auto square = [&](int i) { return dot(scatter.row(i), scatter.row(i)); };
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int i = 0; i < train.columns; ++i) {
      for (int j = i + 1; j < train.columns; ++j) {
        // This branch of the angle also puts the longer row first.
        const double angle =
            std::atan2(2 * dot(scatter.row(i), scatter.row(j)), square(i) - square(j)) / 2;
        rotate_rows(scatter, i, j, angle);
        rotate_rows(vectors, i, j, angle);
      }
    }
  }
  axes = slice(vectors, 0, components);
  explained_variance = std::pow(radius(project(train)) / radius(train), 2);
}

}  // namespace hullscope::test
