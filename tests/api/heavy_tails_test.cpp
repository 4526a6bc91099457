// Verdicts and distances that float32 cannot settle, because other rows or columns are far larger.

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/hull_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(HeavyTails, every_back_end());

TEST_P(HeavyTails, EveryVerdictHasAWitnessOfItsOwnSize) {
  for (const double sigma : {3.0, 8.0}) {
    for (const ElementType type : {ElementType::float32, ElementType::float64}) {
      const Matrix train = Stored(lognormal(random, 2000, 5, sigma), type).values();
      const Matrix test = Stored(lognormal(random, 100, 5, sigma), type).values();
      const MembershipResult result = certified_membership(context, train, test);
      EXPECT_GT(result.inside_count, 50);
      EXPECT_LT(result.inside_count, 100);
      EXPECT_EQ(hull_membership(context, train, test).status, result.status);
    }
  }
}

TEST_P(HeavyTails, ANegativeValueIsOutsidePositiveRows) {
  const Matrix train = lognormal(random, 20000, 3, 4);
  const MembershipResult result = certified_membership(
      context, train, Matrix::of({{-1e-9, 1, 1}, {1, 1, 1}}), {.distances = true});
  EXPECT_TRUE(has_verdicts(result, {Status::outside, Status::inside}));
  EXPECT_GT(result.distances[0], 1e-9);
}

// A projective map takes lines to lines, so it keeps every verdict while it sends the rows near one
// plane far away.
TEST_P(HeavyTails, FarRowsKeepTheVerdictsOfTheirProjectiveImages) {
  for (const double gap : {1e-4, 1e-8, 1e-13}) {
    Matrix train = random.uniform(300, 4);
    for (int i = 0; i < 3; ++i) train(i, 0) = gap * (i + 1);
    const Matrix test = random.uniform(60, 4);
    const auto image = [](Matrix x) {
      for (int i = 0; i < x.rows; ++i) {
        const double divisor = std::exchange(x(i, 0), 1);
        for (int c = 0; c < x.columns; ++c) x(i, c) /= divisor;
      }
      return x;
    };
    EXPECT_TRUE(has_verdicts(certified_membership(context, image(train), image(test)),
                             glpk_membership(train, test)));
  }
}

TEST_P(HeavyTails, FillValuesOfAnySizeAreRowsLikeTheOthers) {
  const Matrix cloud = random.gaussian(300, 4);
  const Matrix test = random.gaussian(40, 4) * 1.5;
  const auto with_fill = [&](double fill) { return stack(cloud, Matrix(5, 4) + fill); };
  const std::vector<Status> expected = certified_membership(context, with_fill(1e6), test).status;
  for (const double fill : {1e12, 1e36, 1e200}) {
    const MembershipResult result = hull_membership(context, with_fill(fill), test);
    EXPECT_EQ(result.rank, 4);
    EXPECT_TRUE(has_verdicts(result, expected)) << fill;
  }
}

TEST_P(HeavyTails, SparseRowsAndTheirMidpointsAreInside) {
  Matrix train = random.gaussian(800, 8);
  for (double& value : train.values) value = std::max(value - 1, 0.0);
  const Matrix test =
      stack(slice(train, 0, 50), (slice(train, 0, 50) + slice(train, 50, 50)) * 0.5);
  EXPECT_TRUE(all_are(Status::inside, certified_membership(context, train, test)));
}

// The hull is a prism along the long column, so that column adds nothing to a distance.
TEST_P(HeavyTails, DistancesSurviveAColumnInOtherUnits) {
  const Matrix base = random.gaussian(100, 4);
  const Matrix queries = random.sphere(20, 4) * 6;
  for (const double length : {1e3, 1e9, 1e17, 1e40}) {
    const Matrix end = Matrix(base.rows, 1) + length;
    const Matrix train = stack(beside(base, end), beside(base, end * -1));
    const Matrix test = beside(queries, random.uniform(queries.rows, 1) * (length / 2));
    const MembershipResult result = hull_membership(context, train, test, {.distances = true});
    for (int i = 0; i < queries.rows; ++i) {
      EXPECT_NEAR(result.distances[i], distance_to_hull(base, queries.row(i)), 1e-6) << length;
    }
  }
}

// Beyond the other rows, the edge to a row with one huge value is as good as a ray along its
// column.
TEST_P(HeavyTails, DistancesSurviveAFillValue) {
  Matrix train = random.gaussian(300, 6);
  const Matrix test = random.gaussian(60, 6) * 1.5;
  train(5, 1) = 1e9;
  const std::vector<double> expected =
      hull_membership(context, train, test, {.distances = true}).distances;
  for (const double fill : {1e20, 9.96921e36}) {
    train(5, 1) = fill;
    EXPECT_TRUE(all_near(hull_membership(context, train, test, {.distances = true}).distances,
                         expected, 1e-6, 1e-7));
  }
}

TEST_P(HeavyTails, TinyDistancesAreRight) {
  const Matrix turn = random.isometry(5, 5);
  for (const double gap : {1e-5, 1e-9}) {
    const Matrix test = beside(Matrix(10, 1) + (1 + gap), random.uniform(10, 4));
    const MembershipResult result =
        certified_membership(context, cube(5).vertices * turn, test * turn, {.distances = true});
    EXPECT_TRUE(all_near(result.distances, std::vector(10, gap), 1e-5));
  }
}

}  // namespace
}  // namespace hullscope::test
