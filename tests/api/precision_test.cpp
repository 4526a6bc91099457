// Rounding of the input, and scales that come close to it, under default settings.

#include <cmath>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/hull_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Precision, fast_back_ends());

TEST_P(Precision, HalfPrecisionRoundingIsNotADimension) {
  const Matrix cloud = random.gaussian(1000, 3);
  const Matrix isometry = random.isometry(3, 16);
  const Matrix queries = stack(random.mixtures(cloud, 50, 8), random.sphere(50, 3) * 6);
  const double log_volume = hull_volume(context, cloud).log_volume;
  for (const ElementType type : {ElementType::float16, ElementType::bfloat16}) {
    const Stored train(cloud * isometry, type);
    const MembershipResult result =
        hull_membership(context, train, Stored(queries * isometry, type));
    EXPECT_EQ(result.rank, 3);
    EXPECT_TRUE(has_verdicts(result, glpk_membership(cloud, queries)));
    EXPECT_NEAR(hull_volume(context, train.values()).log_volume, log_volume, 0.01);
  }
}

TEST_P(Precision, AGridOfShortValuesIsExact) {
  // The second column differs from the first by one step of 1 / 256, in a few rows.
  Matrix pixels(514, 2);
  for (int i = 0; i < pixels.rows; ++i) {
    pixels(i, 0) = i % 257 / 256.0;
    pixels(i, 1) = pixels(i, 0) + (i < 20 ? 1 / 256.0 : 0);
  }
  EXPECT_EQ(hull_volume(context, pixels).rank, 2);
}

TEST_P(Precision, TrainingRowsRoundedToFloat32AreInside) {
  const Matrix train = beside(random.gaussian(300, 16) + 100, Matrix(300, 1) + 0.1);
  const Stored rounded(train, ElementType::float32);
  EXPECT_TRUE(all_are(Status::inside, hull_membership(context, train, rounded)));
}

TEST_P(Precision, DistancesSurviveAColumnInOtherUnits) {
  // The hull is a prism along the long column, so that column adds nothing to a distance.
  const Matrix base = random.gaussian(100, 4);
  const Matrix queries = random.sphere(20, 4) * 6;
  for (const double length : {1e3, 1e6, 1e9}) {
    const Matrix end = Matrix(base.rows, 1) + length;
    const Matrix train = stack(beside(base, end), beside(base, end * -1));
    const Matrix test = beside(queries, random.uniform(queries.rows, 1) * (length / 2));
    const MembershipResult result = hull_membership(context, train, test, {.distances = true});
    for (int i = 0; i < queries.rows; ++i) {
      EXPECT_NEAR(result.distances[i], distance_to_hull(base, queries.row(i)), 1e-4) << length;
    }
  }
}

TEST_P(Precision, OverwhelmingRowsAreRefused) {
  const Matrix cloud = random.gaussian(500, 5);
  for (const int count : {1, 2, 4, 30}) {
    for (const double length : {1e7, 1e200}) {
      const Matrix train = stack(cloud, random.sphere(count, 5) * length);
      EXPECT_ERROR(hull_membership(context, train, cloud), InvalidInput, "far out", "row 50");
      EXPECT_ERROR(hull_volume(context, train, {.components = 3}), InvalidInput, "rank_tolerance");
    }
    EXPECT_EQ(hull_volume(context, stack(cloud, random.sphere(count, 5) * 1e3)).rank, 5);
  }
}

TEST_P(Precision, FarRowsNeverLowerTheRankSilently) {
  const Matrix cloud = random.gaussian(300, 6);
  const Matrix far = Matrix(1, 6) + 1e7;
  const Matrix thin = scale_column(cloud, 0, 5e-3) * random.isometry(6, 6);
  const Matrix units = scale_column(identity(6), 0, 1e13);
  for (const Matrix& train :
       {stack(slice(cloud, 0, 15), far), stack(cloud, slice(cloud, 0, 200) + far),
        stack(thin, random.gaussian(20, 1) * random.sphere(1, 6) * 3e4),
        stack(cloud, stack(far, far * -1)) * units,
        stack(random.gaussian(40, 100), random.gaussian(2, 100) * 1e8)}) {
    EXPECT_ERROR(hull_membership(context, train, train), InvalidInput, "far out");
  }
}

TEST_P(Precision, SparseAndSaturatedColumnsAreNotTakenForFarRows) {
  Matrix sparse = random.gaussian(600, 6);
  for (int i = 20; i < sparse.rows; ++i) sparse(i, 0) = 0;
  EXPECT_EQ(hull_membership(context, scale_column(sparse, 0, 1e13), sparse).rank, 6);

  Matrix softmax = random.gaussian(600, 30) * 20;
  for (double& value : softmax.values) value = std::exp(value);
  const Matrix totals = softmax * (Matrix(30, 1) + 1);
  for (int i = 0; i < std::ssize(softmax.values); ++i) softmax.values[i] /= totals.values[i / 30];
  const Stored single(softmax, ElementType::float32);
  EXPECT_EQ(hull_membership(context, single, single.view().slice(0, 5)).rank, 29);
}

TEST_P(Precision, DecimalRoundingIsNotTakenForFarRows) {
  const Matrix flat = random.low_rank(400, 12, 3, 0);
  EXPECT_EQ(hull_volume(context, through_text(flat * 0.01 + 1.5, 5)).rank, 3);
}

TEST_P(Precision, ARankToleranceLetsFarRowsPassForThatCallAlone) {
  const Matrix cloud = random.gaussian(500, 5);
  const Matrix train = stack(cloud, Matrix(1, 5) + 1e7);
  Reference reference(context, train);
  EXPECT_EQ(reference.hull_membership(cloud, {.rank_tolerance = 1e-5}).inside_count, 500);
  EXPECT_ERROR(reference.hull_membership(cloud), InvalidInput, "row 500", "1e+07");
}

TEST_P(Precision, JitteredCopiesAreMergedWhenTheyAreMostOfTheRows) {
  const Matrix distinct = random.gaussian(120, 7);
  Matrix rows = distinct;
  for (int copy = 0; copy < 25; ++copy) {
    rows = stack(rows, distinct + random.gaussian(distinct.rows, 7) * 3e-7);
  }
  const DimensionResult result = intrinsic_dimension(context, rows);
  EXPECT_EQ(result.duplicates, 25 * distinct.rows);
  EXPECT_NEAR(result.value, intrinsic_dimension(context, distinct).value, 1e-12);
}

}  // namespace
}  // namespace hullscope::test
