// Which directions are flat: only those whose spread the rounding of the values explains.

#include <algorithm>
#include <cmath>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/hull_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Rank, fast_back_ends());

int rank_of(Context& context, MatrixView x) {
  return hull_membership(context, x, x.slice(0, 1)).rank;
}

Matrix to_places(Matrix x, int places) {
  const double unit = std::pow(10.0, places);
  for (double& value : x.values) value = std::round(value * unit) / unit;
  return x;
}

// Shearing (start, length) to (start, end) changes neither the verdicts nor the volume.
TEST_P(Rank, ExactThinTablesKeepBothDirections) {
  struct Table {
    double origin;
    double span;
    double step;
    int places;
  };
  for (const Table table : {Table{1.7e9, 3e7, 1, 0}, {1.7e12, 3e10, 1, 0}, {100, 8, 0.01, 2}}) {
    Matrix x(2004, 2);
    for (int i = 0; i < x.rows; ++i) {
      x(i, 0) = table.origin + table.span * (i < 4 ? i % 2 : random.uniform());
      x(i, 1) = table.step * (i < 4 ? 1 + (i & 2) : 1 + random.below(3));
    }
    const Matrix shear = Matrix::of({{1, 1}, {0, 1}});
    const Matrix plain = to_places(x, table.places);
    const Matrix train = to_places(plain * shear, table.places);
    const Matrix test = stack(slice(train, 4, 20), scale_column(slice(plain, 4, 20), 1, 0) * shear);
    const MembershipResult result = certified_membership(context, train, test);
    EXPECT_EQ(result.rank, 2);
    EXPECT_EQ(result.inside_count, 20);
    EXPECT_TRUE(
        has_log_volume(hull_volume(context, train), std::log(2 * table.step * table.span), 1e-5));
  }
}

// Rounding a line to cents could leave two different spreads, but not five.
TEST_P(Rank, PricesWhoseSpreadIsSeldomWideAreNotFlat) {
  for (const double least : {100.0, 70000.0}) {
    Matrix x(2000, 2);
    for (int i = 0; i < x.rows; ++i) {
      x(i, 0) = std::round(100 * least * (1 + random.uniform())) / 100;
      x(i, 1) = x(i, 0) + (i % 20 == 0 ? 0.01 * (1 + random.below(5)) : 0.01);
    }
    EXPECT_EQ(rank_of(context, to_places(x, 2)), 2) << least;
  }
}

TEST_P(Rank, MapCellsThatFloat32HoldsAreExact) {
  const Matrix cells = lattice(4, 2) + Matrix::of({{684000.5, 5017000.5}});
  const MembershipResult result = certified_membership(
      context, cells, Matrix::of({{684001.5, 5017003.6}, {684001.5, 5017004}}));
  EXPECT_TRUE(all_are(Status::outside, result));
  EXPECT_TRUE(has_log_volume(hull_volume(context, cells), std::log(9.0)));
}

TEST_P(Rank, ADecayingSpectrumInBfloat16IsReal) {
  Matrix x = random.gaussian(640, 8);
  for (int c = 0; c < 8; ++c) x = scale_column(x, c, std::pow(c + 1, -2.4));
  const Matrix turn = random.isometry(8, 8);
  const Matrix rounded = Stored(x * turn + 1, ElementType::bfloat16).values();
  const Matrix train = slice(rounded, 0, 600);
  const Matrix test = slice(rounded, 600, 40);
  const MembershipResult result = certified_membership(context, train, test);
  EXPECT_EQ(result.rank, 8);
  EXPECT_TRUE(has_verdicts(result, glpk_membership(train, test)));
}

TEST_P(Rank, RoundingOfAnyKindAddsNoDirection) {
  for (const double offset : {0.0, 5.0}) {
    const Matrix flat = random.gaussian(1500, 3) * random.gaussian(3, 24) + offset;
    const Matrix single = Stored(flat, ElementType::float32).values();
    for (const Matrix& x :
         {flat, single, through_text(single, 9), through_text(flat, 4),
          through_text(flat * 1e20, 6), through_text(flat * 0.01 + 1.5, 5), to_places(flat, 2),
          to_places(flat, 6), Stored(flat, ElementType::float16).values(),
          Stored(flat, ElementType::bfloat16).values()}) {
      EXPECT_EQ(rank_of(context, x), 3) << offset << ", first value " << x(0, 0);
    }
  }
}

TEST_P(Rank, OneRowOffTheAffineHullAddsADirection) {
  Matrix x = random.gaussian(4000, 2) * random.gaussian(2, 5);
  x(17, 3) += 2e-3;
  EXPECT_EQ(rank_of(context, to_places(x, 4)), 3);
}

TEST_P(Rank, FarRowsNeitherHideNorAddDirections) {
  const Matrix cloud = random.gaussian(300, 6);
  const Matrix heavy = lognormal(random, 2000, 4, 4);
  for (const ElementType type : {ElementType::float32, ElementType::float64}) {
    for (const double far : {1e4, 1e9, 1e30}) {
      EXPECT_EQ(rank_of(context, Stored(stack(cloud, random.sphere(2, 6) * far), type)), 6) << far;
      EXPECT_EQ(rank_of(context, Stored(stack(cloud, Matrix(200, 6) + far), type)), 6) << far;
    }
    EXPECT_EQ(rank_of(context, Stored(beside(heavy, heavy * (Matrix(4, 1) + 1)), type)), 4);
  }
}

// The other columns are uncorrelated with the time and with each other, so they are the directions.
TEST_P(Rank, ComponentsAreFoundBesideAColumnInOtherUnits) {
  const Matrix box = cube(6).vertices * Matrix::of({{1, 0, 0, 0, 0, 0},
                                                    {0, 2, 0, 0, 0, 0},
                                                    {0, 0, 7, 0, 0, 0},
                                                    {0, 0, 0, 1, 0, 0},
                                                    {0, 0, 0, 0, 5, 0},
                                                    {0, 0, 0, 0, 0, 3}});
  Matrix turn = identity(6);
  const Matrix others = random.isometry(5, 5);
  for (int i = 0; i < 25; ++i) turn(1 + i / 5, 1 + i % 5) = others.values[i];
  for (const double unit : {1e8, 1e16, 1e40}) {
    const Matrix x = scale_column(box * turn, 0, unit);
    const VolumeResult result = hull_volume(context, x, {.components = 3});
    EXPECT_EQ(result.rank, 3);
    EXPECT_TRUE(has_log_volume(result, std::log(8 * 7 * 5 * unit), 1e-8)) << unit;
  }
}

TEST_P(Rank, AVolumeThatFloat64CannotHoldIsRefused) {
  const Matrix cloud = random.gaussian(300, 3);
  EXPECT_ERROR(hull_volume(context, stack(cloud, Matrix(1, 3) + 1e30)), InvalidInput, "float64",
               "fill value");
  // A far row makes a cone over the others' shadow, so the volume is in proportion to its distance.
  const double near = hull_volume(context, stack(cloud, Matrix(1, 3) + 1e7)).log_volume;
  EXPECT_TRUE(has_log_volume(hull_volume(context, stack(cloud, Matrix(1, 3) + 1e10)),
                             near + std::log(1e3), 1e-4));
}

TEST_P(Rank, FewWideRowsKeepTheRule) {
  const Matrix low = random.low_rank(40, 150, 5, 0);
  const Matrix full = random.gaussian(40, 150);
  for (const ElementType type :
       {ElementType::float64, ElementType::float32, ElementType::bfloat16}) {
    Matrix wild = low;
    for (int c = 0; c < wild.columns; ++c)
      wild = scale_column(wild, c, std::pow(10.0, c % 25 - 12));
    EXPECT_EQ(rank_of(context, Stored(low, type)), 5);
    EXPECT_EQ(rank_of(context, Stored(wild, type)), 5);
    EXPECT_EQ(rank_of(context, Stored(stack(low, slice(low, 0, 1) * 1e12), type)), 5);
    EXPECT_EQ(rank_of(context, Stored(stack(full, full), type)), 39);
    EXPECT_EQ(rank_of(context, Stored(stack(full, Matrix(1, 150) + 1e30), type)), 40);
  }
  EXPECT_EQ(rank_of(context, stack(low, slice(low, 0, 1) + slice(full, 0, 1) * 1e-7)), 6);
  EXPECT_EQ(rank_of(context, slice(full, 0, 1)), 0);
}

TEST_P(Rank, FewWideRowsHaveTheHullOfTheirOwnSpan) {
  const Matrix box =
      cube(4).vertices * Matrix::of({{4, 0, 0, 0}, {0, 3, 0, 0}, {0, 0, 2, 0}, {0, 0, 0, 1}});
  // The queries have a fifth coordinate, across the rows' span.
  const Matrix axes = random.isometry(5, 200);
  const Matrix train = box * slice(axes, 0, 4);
  const Matrix test = (Matrix::of({{0, 0, 0, 0, 0}, {0, 0, 0, 0, 1e-6}, {0, 0, 0, 0, 7}}) +
                       beside(centroid(box), Matrix(1, 1))) *
                      axes;
  const MembershipResult result = certified_membership(context, train, test, {.distances = true});
  EXPECT_EQ(result.rank, 4);
  EXPECT_EQ(result.inside_count, 1);
  EXPECT_NEAR(result.distances[1], 1e-6, 1e-12);
  EXPECT_NEAR(result.distances[2], 7, 1e-7);
  EXPECT_TRUE(
      has_log_volume(hull_volume(context, train), hull_volume(context, box).log_volume, 1e-9));

  const MembershipResult projected = hull_membership(context, train, test, {.components = 2});
  EXPECT_EQ(projected.inside_count, 3);
  EXPECT_NEAR(projected.explained_variance, 25.0 / 30, 1e-12);
  EXPECT_NEAR(projected.residuals[1], 1e-6, 1e-12);
  EXPECT_NEAR(spectrum(context, train).participation_ratio, 900.0 / (256 + 81 + 16 + 1), 1e-12);
}

TEST_P(Rank, IndependentWideRowsWithRepeatsSpanTheirSimplex) {
  // The corners of the unit simplex in n coordinates enclose sqrt(n) / (n - 1)!. The last count is
  // so near the width that a covariance takes the place of the rows.
  for (const int count : {2, 30, 85}) {
    const Matrix corners = random.isometry(count, 96) + 3.0;
    const Matrix train = stack(corners, select(corners, {0, 0, 1, 0}));
    const Matrix test = stack(random.mixtures(corners, 3, 2), random.gaussian(3, 96));
    const MembershipResult result = certified_membership(context, train, test);
    EXPECT_EQ(result.rank, count - 1);
    EXPECT_EQ(result.inside_count, 3);
    EXPECT_TRUE(has_log_volume(hull_volume(context, train, {.components = 96}),
                               std::log(count) / 2 - std::lgamma(count)));
  }
}

TEST_P(Rank, OneFarValueAmongFewWideRowsKeepsItsDirection) {
  Matrix x = random.low_rank(40, 150, 5, 0);
  x(2, 7) = 1e20;
  const Stored train(x, ElementType::float32);
  const Matrix test = random.mixtures(train.values(), 4, 40);
  EXPECT_EQ(hull_membership(context, train, test).inside_count, 4);
  // The axes come from a whitening whose thinnest direction is float32's rounding, so they keep
  // only about 9 of float64's 16 digits.
  EXPECT_NEAR(hull_membership(context, train, test, {.components = 3}).explained_variance, 1, 1e-7);
}

}  // namespace
}  // namespace hullscope::test
