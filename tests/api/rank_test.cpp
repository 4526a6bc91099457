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

}  // namespace
}  // namespace hullscope::test
