// The tests whose names start with DISABLED_ run with --gtest_also_run_disabled_tests.

#include <algorithm>
#include <cmath>
#include <functional>
#include <iostream>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/certificates.hpp"

namespace hullscope::test {
namespace {

Matrix each_value(Matrix x, const std::function<double(double)>& change) {
  std::ranges::transform(x.values, x.values.begin(), change);
  return x;
}

/// Every few vertices of it span a face.
Matrix cyclic_polytope(Random& random, int rows, int width) {
  Matrix x(rows, width);
  for (int i = 0; i < rows; ++i) {
    const double angle = 6.283 * random.uniform();
    for (int c = 0; c < width; ++c) x(i, c) = std::cos((1 + (c >> 1)) * angle + c % 2 * 1.571);
  }
  return x;
}

constexpr int body_kinds = 12;

/// Rows of size about 1.
Matrix body(Random& random, int kind) {
  const int width = 1 + random.below(random.below(4) == 0 ? 40 : 10);
  const int rows = width + 2 + random.below(random.below(8) == 0 ? 3000 : 300);
  Matrix cloud = random.gaussian(rows, width);
  switch (kind) {
    case 0:
      return cloud;
    case 1:
      return random.sphere(rows, width + 1);
    case 2:
      return cube(1 + width % 9).vertices;
    case 3:
      return cross_polytope(width).vertices;
    case 4:
      return stack(simplex(width).vertices, random.mixtures(simplex(width).vertices, rows, 2));
    case 5:
      return lattice(2 + random.below(4), 1 + width % 4);
    case 6:
      return stack(identity(width), each_value(cloud, [](double x) { return std::round(x); }));
    case 7:
      return beside(
          stack(identity(width), each_value(cloud, [](double x) { return std::max(x - 1, 0.0); })),
          Matrix(width + rows, 2));
    case 8:
      return each_value(cloud, [](double x) { return std::exp(4 * x); });
    case 9:
      return cyclic_polytope(random, rows, 2 + width % 8);
    case 10:
      return stack(random.mixtures(slice(cloud, 0, width + 2), rows, 1) + cloud * 1e-7,
                   slice(cloud, 0, width + 2));
    default:
      return random.gaussian(2 + random.below(width), width + 3);
  }
}

constexpr int placement_kinds = 7;

/// A way to present rows that changes no verdict.
Affine placement(Random& random, int kind, int width) {
  Affine map{identity(width), Matrix(1, width)};
  if (kind == 1) map = random.affine(width, 1000);
  if (kind == 2) map.shift = map.shift + 1000.0;
  if (kind == 3) map.linear = random.isometry(width, width) * 1e-20;
  if (kind == 4) map.linear = random.isometry(width, width) * 1e20;
  for (int c = 0; c < width && kind == 5; ++c) map.linear(c, c) = std::pow(1e13, random.uniform());
  if (kind == 6) map = {random.isometry(width, width + 9), Matrix(1, width + 9)};
  return map;
}

/// Each row times its own factor, whose logarithm is uniform from `least` to `most`.
Matrix rescaled(Random& random, Matrix x, double least, double most) {
  for (int i = 0; i < x.rows; ++i) {
    const double factor = least * std::pow(most / least, random.uniform());
    for (int c = 0; c < x.columns; ++c) x(i, c) *= factor;
  }
  return x;
}

/// Where rays from the centroid change their verdict, which is where a query is hardest to decide.
Matrix turning_points(Context& context, Random& random, const Matrix& train, int count) {
  Reference reference(context, train);
  Matrix points = Matrix(count, train.columns) + centroid(train);
  Matrix steps = random.sphere(count, train.rows) * (train - centroid(train)) * 64;
  for (int halving = 0; halving < 32; ++halving) {
    const Matrix trial = points + steps;
    const std::vector<std::uint8_t> inside = reference.hull_membership(trial).inside;
    for (int i = 0; i < count; ++i) {
      if (inside[i] != 0) std::ranges::copy(trial.row(i), &points(i, 0));
    }
    steps = steps * 0.5;
  }
  return points;
}

constexpr int members = 300;

/// `members` points that are vertices, or lie on segments and triangles between them.
Matrix on_faces(Random& random, const Matrix& train) {
  Matrix test = random.mixtures(train, 100, 1);
  for (const int terms : {2, 3}) test = stack(test, random.mixtures(train, 100, terms));
  return test;
}

/// 700 queries near the faces, near the boundary and far away.
Matrix other_queries(Context& context, Random& random, const Matrix& train) {
  const Matrix centre = centroid(train);
  Matrix test = on_faces(random, train);
  test = test + rescaled(random, random.gaussian(members, train.columns), 1e-10, 0.1);
  const Matrix boundary = turning_points(context, random, train, 6);
  for (const double side : {-1.0, 1.0}) {
    const Matrix points = random.mixtures(boundary, 150, 1);
    test = stack(test, points + rescaled(random, points - centre, 1e-10, 0.1) * side);
  }
  return stack(test, rescaled(random, random.gaussian(100, train.columns), 0.1, 1e6) + centre);
}

class Stress : public BackEndTest {
 protected:
  /// Goes through every combination of body, placement and element type in turn.
  void certify(int sets) {
    std::int64_t inside = 0;
    std::int64_t outside = 0;
    for (int set = 0; set < sets; ++set) {
      SCOPED_TRACE(testing::Message() << "set " << set);
      const Matrix rows = body(random, set % body_kinds);
      const Affine map = placement(random, set % placement_kinds, rows.columns);
      const ElementType type =
          set / body_kinds % 2 == 0 ? ElementType::float64 : ElementType::float32;
      const Stored train(map(rows), type);
      const Matrix certain = on_faces(random, map(rows));
      const Stored test(stack(certain, map(other_queries(context, random, rows))), type);
      const MembershipResult result = hull_membership(context, train, test, {.certificates = true});
      EXPECT_EQ(certificate_fault(train.values(), test.values(), result), "");
      EXPECT_EQ(std::count(result.status.begin(), result.status.begin() + members, Status::inside),
                members);
      inside += result.inside_count;
      outside += std::ranges::count(result.status, Status::outside);
    }
    std::cout << inside << " inside, " << outside << " outside, "
              << std::int64_t{1000} * sets - inside - outside << " undecided\n";
    EXPECT_GT(outside, inside / 5);
  }
};
INSTANTIATE_ON(Stress, fast_back_ends());

TEST_P(Stress, MixedQueriesAreCertified) { certify(2 * body_kinds); }

TEST_P(Stress, DISABLED_OverAMillionMixedQueriesAreCertified) {
  certify(7 * 2 * body_kinds * placement_kinds);
}

// The rows are windows on one sequence, so only the library's copies take memory: about 14 GB.
TEST_P(Stress, DISABLED_MoreThanTwoToThe31Values) {
  constexpr int width = 128;
  constexpr std::int64_t rows = (1 << 24) + 50000;
  std::vector<float> sequence(rows + width - 1);
  for (float& value : sequence) value = static_cast<float>(random.uniform());
  // The last row alone has this value, so no other rows can stand in for it.
  sequence.back() = 3;
  context = open({.memory_limit = std::size_t{15} << 30U});
  MatrixView x(sequence.data(), rows, width);
  x.row_stride = 1;
  Matrix test(3, width);
  std::copy_n(&sequence[rows - 1000], width, &test(0, 0));
  std::copy_n(&sequence[rows - 1], width, &test(1, 0));
  std::copy_n(&sequence[rows - 1], width, &test(2, 0));
  test(2, width - 1) = 3.5;

  const KnnResult nearest = knn(context, x, test, {.k = 1});
  EXPECT_EQ(nearest.indices, (std::vector{rows - 1000, rows - 1, rows - 1}));
  EXPECT_EQ(nearest.distances, (std::vector{0.0, 0.0, 0.5}));

  const MembershipResult result = hull_membership(context, x, test, {.certificates = true});
  EXPECT_EQ(result.rank, width);
  EXPECT_TRUE(has_verdicts(result, {Status::inside, Status::inside, Status::outside}));
  EXPECT_EQ(result.certificates[0].indices, std::vector{rows - 1000});
  EXPECT_EQ(result.certificates[1].indices, std::vector{rows - 1});
}

}  // namespace
}  // namespace hullscope::test
