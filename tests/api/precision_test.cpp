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

TEST_P(Precision, SparseAndSaturatedColumnsKeepTheirRank) {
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
