// `SimplexInterpolator` against GLPK on the lifted program, and against closed forms.

#include <algorithm>
#include <cmath>

#include "tests/api/fixture.hpp"
#include "tests/support/hull_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Interpolation, every_back_end());

/// NaN must meet NaN.
void expect_values(const std::vector<double>& found, const Matrix& wanted, double tolerance) {
  ASSERT_EQ(found.size(), wanted.values.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(found[i]) && std::isnan(wanted.values[i])) continue;
    ASSERT_NEAR(found[i], wanted.values[i], tolerance) << "at " << i;
  }
}

TEST_P(Interpolation, MatchesTheLiftedProgram) {
  for (const int width : {1, 2, 3, 6, 32}) {
    const Matrix x = random.gaussian(400, width);
    const Matrix y = random.gaussian(400, 2);
    // A mixture of few rows would lie on the boundary, where GLPK is less exact.
    const Matrix queries = stack(random.mixtures(x, 12, width + 2), random.gaussian(8, width) * 2);
    SimplexInterpolator model(context, x, y);
    // On a line the rows are so close that GLPK's own weights can err by more than 1e-9.
    expect_values(model.predict(queries).values, glpk_delaunay_weights(x, queries) * y,
                  width == 1 ? 1e-7 : 1e-9);
    EXPECT_EQ(model.locate(queries).status, glpk_membership(x, queries));
    EXPECT_EQ(model.predict(slice(x, 0, 40)).values, slice(y, 0, 40).values);
  }
}

void expect_same_bits_as_few(SimplexInterpolator& model, const Matrix& queries, Outside outside) {
  const PredictResult all = model.predict(queries, {outside});
  EXPECT_EQ(all.undecided, 0);
  const PredictResult located = model.predict(model.locate(queries, {outside}));
  for (int first = 0; first < 200; first += 20) {
    const PredictResult few = model.predict(slice(queries, first, 20), {outside});
    for (int i = 0; i < 20; ++i) {
      ASSERT_EQ(few.status[i], all.status[first + i]) << first + i;
      ASSERT_EQ(std::isnan(few.values[i]), std::isnan(all.values[first + i])) << first + i;
      if (outside == Outside::project) {
        ASSERT_NEAR(few.distances[i], all.distances[first + i], 1e-12) << first + i;
        ASSERT_NEAR(few.values[i], all.values[first + i], 1e-9) << first + i;
      }
      if (few.status[i] != Status::inside) continue;
      ASSERT_EQ(few.values[i], all.values[first + i]) << first + i;
      ASSERT_EQ(few.values[i], located.values[first + i]) << first + i;
    }
  }
}

// Few queries are solved one by one, more share their simplices, and most take a sample's.
TEST_P(Interpolation, ManyQueriesGetTheSameBitsAsFew) {
  for (const int width : {1, 2, 3}) {
    for (const Matrix& x : {random.gaussian(30, width), lattice(3, width)}) {
      SimplexInterpolator model(context, x, random.gaussian(x.rows, 1));
      const Matrix first =
          stack(stack(x, random.mixtures(x, 50, 2)), random.gaussian(150, width) + 0.5);
      expect_same_bits_as_few(model, first, Outside::nan);
      expect_same_bits_as_few(model, stack(first, random.mixtures(x, 750 << (width - 1), 4)),
                              width == 2 ? Outside::project : Outside::nan);
    }
  }
}

TEST_P(Interpolation, LocatesInATriangleAndProjectsOntoIt) {
  SimplexInterpolator model(context, Matrix::of({{0, 0}, {4, 0}, {0, 0}, {0, 4}}),
                            Matrix::of({{1}, {5}, {1}, {9}}));
  const Matrix queries = Matrix::of({{1, 2}, {3, 3}, {7, -4}});
  const LocateResult located = model.locate(queries);
  EXPECT_EQ(located.indices, (std::vector<std::int64_t>{0, 1, 3, -1, -1, -1, -1, -1, -1}));
  EXPECT_NEAR(located.weights[2], 0.5, 1e-15);
  EXPECT_TRUE(std::isnan(model.predict(located).values[1]));
  const PredictResult projected = model.predict(queries, {.outside = Outside::project});
  EXPECT_EQ(projected.status, located.status);
  expect_values(projected.values, Matrix::of({{6, 7, 5}}), 1e-12);
  expect_values(projected.distances, Matrix::of({{0, std::sqrt(2.0), 5}}), 1e-12);
}

TEST_P(Interpolation, GivesALatticeOneTriangulation) {
  const Matrix x = slice(lattice(3, 3), 0, 18);
  const Matrix y = random.gaussian(x.rows, 1);
  SimplexInterpolator model(context, x, y);
  const LocateResult located = model.locate(random.mixtures(x, 100, 3));
  ASSERT_EQ(located.inside_count, 100);
  // A point of a face of each simplex, which other simplices share or the hull's boundary holds.
  Matrix weights(100, x.rows);
  for (int i = 0; i < weights.rows; ++i) {
    double left = 1;
    for (int j = 0; j < 3; ++j) {
      const double share = j == 2 ? left : left * random.uniform() * random.below(2);
      weights(i, static_cast<int>(located.indices[4 * i + (i + j) % 4])) = share;
      left -= share;
    }
  }
  expect_values(model.predict(weights * x).values, weights * y, 1e-9);
}

TEST_P(Interpolation, ReachesTheLongEdgeOfAThinTriangle) {
  const Matrix x = Matrix::of({{0, 0}, {1, 0}, {0.3, 1e-6}}) * random.isometry(2, 2);
  const Matrix y = Matrix::of({{1}, {2}, {50}});
  const Matrix weights = random.mixtures(slice(identity(3), 0, 2), 50, 4);
  expect_values(SimplexInterpolator(context, x, y).predict(weights * x).values, weights * y, 1e-7);
}

TEST_P(Interpolation, WorksWithinTheAffineHullOfFlatRows) {
  const Matrix x = random.gaussian(60, 2);
  const Matrix y = random.gaussian(60, 1);
  const Matrix queries = random.mixtures(x, 20, 3);
  const Matrix axes = random.isometry(2, 7);
  SimplexInterpolator model(context, x * axes + 5.0, y);
  EXPECT_EQ(model.rank(), 2);
  expect_values(model.predict(queries * axes + 5.0).values, glpk_delaunay_weights(x, queries) * y,
                1e-9);
  EXPECT_EQ(model.predict(random.gaussian(5, 7) + 5.0).inside_count, 0);
}

TEST_P(Interpolation, NamesRepeatsThatDisagree) {
  try {
    const SimplexInterpolator model(context, Matrix::of({{0.0}, {1}, {-0.0}}),
                                    Matrix::of({{1}, {2}, {3}}));
    ADD_FAILURE() << "it accepted them";
  } catch (const InvalidInput& error) {
    EXPECT_TRUE(std::string(error.what()).starts_with("rows 0 and 2 of x")) << error.what();
  }
}

TEST_P(Interpolation, AveragesRepeats) {
  SimplexInterpolator model(context, Matrix::of({{0.0}, {1}, {0}}), Matrix::of({{1}, {8}, {3}}),
                            {.repeats = RepeatPolicy::mean});
  expect_values(model.predict(Matrix::of({{0.0}, {0.5}})).values, Matrix::of({{2, 5}}), 1e-15);
}

// The rows come in clusters so tight that only exact arithmetic can choose among them.
TEST_P(Interpolation, GivesClustersOnACircleOneTriangulation) {
  Matrix x(120, 2);
  double angle = 0;
  for (int i = 0; i < x.rows; ++i) {
    angle += i % 6 == 0 ? 0.6 * random.uniform() : 1e-9;
    x(i, 0) = std::cos(angle);
    x(i, 1) = std::sin(angle);
  }
  SimplexInterpolator model(context, x, random.gaussian(x.rows, 1));
  const LocateResult located = model.locate(random.mixtures(x, 60, 5));
  ASSERT_EQ(located.inside_count, 60);
  Matrix centroids(60, x.rows);
  for (int i = 0; i < 180; ++i) centroids(i / 3, static_cast<int>(located.indices[i])) = 1.0 / 3;
  EXPECT_EQ(model.locate(centroids * x).indices, located.indices);
}

TEST_P(Interpolation, RefusesAnotherModelsSimplices) {
  const Matrix x = random.gaussian(30, 2);
  const LocateResult located = SimplexInterpolator(context, x, x).locate(x);
  const Matrix fewer = slice(x, 0, 10);
  EXPECT_THROW((void)SimplexInterpolator(context, fewer, fewer).predict(located), InvalidInput);
}

}  // namespace
}  // namespace hullscope::test
