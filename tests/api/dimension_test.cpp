#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Dimension, every_back_end());
BACK_END_SUITE(ManifoldDimension, fast_back_ends());

/// Seven dimensions in 24 columns: no two rows are near enough to count as repeats.
Matrix cloud(Random& random, int rows) { return random.low_rank(rows, 24, 7, 0.01); }

/// Expects the estimate of `distinct` alone, when it is followed by `repeats` of its rows.
void expect_repeats_dropped(Context& context, const Matrix& distinct, const Matrix& repeats,
                            const DimensionOptions& options = {}) {
  const DimensionResult result = intrinsic_dimension(context, stack(distinct, repeats), options);
  DimensionEstimate expected = brute_force_dimension(distinct, options.k.value_or(20));
  for (const std::int64_t twin : brute_force_knn(distinct, repeats, 1).indices) {
    expected.local.push_back(expected.local[twin]);
  }
  EXPECT_EQ(result.rows, distinct.rows + repeats.rows);
  EXPECT_EQ(result.duplicates, repeats.rows);
  EXPECT_NEAR(result.value, expected.harmonic, 1e-10);
  EXPECT_TRUE(all_near(result.local, expected.local, 1e-10));
}

TEST_P(Dimension, EachPoolingFollowsTheFormula) {
  for (const auto& [rows, k] : {std::pair(501, 5), {500, 20}, {66, 65}, {2100, 20}}) {
    const Matrix x = cloud(random, rows);
    const DimensionEstimate expected = brute_force_dimension(x, k);
    for (const auto& [pooling, value] : {std::pair(Pooling::mean, expected.mean),
                                         {Pooling::harmonic, expected.harmonic},
                                         {Pooling::median, expected.median}}) {
      const DimensionResult result = intrinsic_dimension(context, x, {.k = k, .pooling = pooling});
      EXPECT_NEAR(result.value, value, 1e-10);
      EXPECT_NEAR(result.mean, expected.mean, 1e-10);
      EXPECT_NEAR(result.harmonic, expected.harmonic, 1e-10);
      EXPECT_TRUE(all_near(result.local, expected.local, 1e-10));
      EXPECT_EQ(result.k, k);
      EXPECT_EQ(result.pooling, pooling);
      EXPECT_EQ(result.duplicates + result.undefined, 0);
    }
  }
}

TEST_P(Dimension, TwoNeighboursAreEnough) {
  const Matrix x = Matrix::of({{0}, {1}, {3}});
  const std::vector<double> expected{1 / std::log(3), 1 / std::log(2), 1 / std::log(1.5)};
  EXPECT_TRUE(all_near(intrinsic_dimension(context, x, {.k = 2}).local, expected, 1e-12));
}

TEST_P(Dimension, OutputBufferReplacesTheVector) {
  const Matrix x = cloud(random, 100);
  std::vector<double> local(100);
  EXPECT_TRUE(intrinsic_dimension(context, x, {.local_out = {local.data(), 100}}).local.empty());
  EXPECT_EQ(local, intrinsic_dimension(context, x).local);
}

TEST_P(Dimension, Float32WithALargeOffset) {
  const Stored x(cloud(random, 1000) + 1000.0, ElementType::float32);
  EXPECT_TRUE(all_near(intrinsic_dimension(context, x).local,
                       brute_force_dimension(x.values(), 20).local, 1e-10));
}

TEST_P(Dimension, ScaleChangesNothing) {
  const Matrix x = cloud(random, 500);
  const double expected = brute_force_dimension(x, 20).harmonic;
  for (const double scale : {1e-16, 1e16}) {
    EXPECT_NEAR(intrinsic_dimension(context, x * scale).value, expected, 1e-10);
    const Stored single(x * scale, ElementType::float32);
    EXPECT_NEAR(intrinsic_dimension(context, single).value, expected, 1e-5);
  }
}

TEST_P(Dimension, AFifthOfTheRowsRepeated) {
  const Matrix x = cloud(random, 2000);
  expect_repeats_dropped(context, x, slice(random.shuffled(x), 0, 500));
}

TEST_P(Dimension, OneRowRepeatedMoreThanKTimes) {
  const Matrix x = cloud(random, 400);
  for (const int copies : {21, 1000}) {
    expect_repeats_dropped(context, x, select(x, std::vector(copies, 7)));
  }
}

// Rows that differ only where a hash of them cannot feel it are not repeats.
TEST_P(Dimension, MostRowsRepeatedAndOthersOneRoundingApart) {
  const Matrix x = cloud(random, 300);
  Matrix nudged = slice(x, 0, 40);
  for (int row = 0; row < nudged.rows; ++row) {
    double& value = nudged.values[static_cast<std::size_t>(row) * nudged.columns];
    value = std::nextafter(value, 1e9);
  }
  const Matrix distinct = stack(x, nudged);
  expect_repeats_dropped(context, distinct, stack(random.shuffled(distinct), x),
                         {.duplicate_tolerance = 0});
}

// A confident classifier's probabilities: each class is a cloud whose scale has no lower end.
TEST_P(Dimension, TightClustersAreNotTakenForRepeats) {
  for (const double margin : {15.0, 18.0}) {
    Matrix x = random.gaussian(1500, 5);
    for (std::size_t i = 0; i < x.values.size(); ++i) {
      x.values[i] = i % 5 == i / 5 % 2 ? 1 : std::exp(1.4 * x.values[i] - margin);
    }
    EXPECT_NEAR(intrinsic_dimension(context, x).value, brute_force_dimension(x, 20).harmonic, 1e-9);
  }
}

TEST_P(Dimension, NearRepeatsAreMerged) {
  const Matrix x = cloud(random, 400);
  Matrix copies = select(x, std::vector(30, 7));
  for (double& value : copies.values) value *= 1 + 1e-6 * random.normal();
  expect_repeats_dropped(context, x, copies);
}

TEST_P(Dimension, ZeroToleranceDropsExactRepeatsOnly) {
  const Matrix x = cloud(random, 400);
  expect_repeats_dropped(context, stack(x, slice(x, 0, 10) + 1e-7), slice(x, 10, 10),
                         {.duplicate_tolerance = 0});
}

TEST_P(Dimension, KMustBeBelowTheNumberOfDistinctRows) {
  const Matrix x = cloud(random, 20);
  EXPECT_ERROR(intrinsic_dimension(context, stack(x, x)), InvalidInput, "k = 20", "distinct");
  EXPECT_ERROR(intrinsic_dimension(context, Matrix(100, 3)), InvalidInput, "distinct");
  expect_repeats_dropped(context, x, x, {.k = 19});
}

TEST_P(Dimension, LatticeRowsWithTiedDistancesAreLeftOut) {
  // At k = 4 the 10 x 10 inner points have four equal distances, and the 44 on the rim do not.
  const Matrix grid = lattice(12, 2);
  const Matrix rotated = grid * random.isometry(2, 5);
  const double edge = 3 / (3 * std::log(std::sqrt(2.0)));
  const double corner = 3 / (2 * std::log(2.0) + std::log(std::sqrt(2.0)));
  for (const Matrix& x :
       {grid, grid * 0.1, rotated, Stored(rotated, ElementType::float32).values()}) {
    const DimensionResult result = intrinsic_dimension(context, x, {.k = 4});
    EXPECT_EQ(result.undefined, 100);
    EXPECT_EQ(std::ranges::count_if(result.local, [](double d) { return std::isnan(d); }), 100);
    EXPECT_NEAR(result.value, 44 / (40 / edge + 4 / corner), 1e-4);
  }
}

TEST_P(Dimension, OneHotRowsHaveNoDimension) {
  const Matrix rotated = random.isometry(40, 40);
  for (const Matrix& x :
       {identity(40), identity(40) * 0.1, rotated, Stored(rotated, ElementType::float32).values(),
        Stored(rotated, ElementType::float16).values(),
        Stored(rotated, ElementType::bfloat16).values(), through_text(rotated, 6)}) {
    EXPECT_ERROR(intrinsic_dimension(context, x), InvalidInput, "no row", "equally far");
  }
}

TEST_P(Dimension, CoarselyRoundedLatticeRowsAreLeftOut) {
  const Matrix grid = lattice(5, 3);
  const double expected = intrinsic_dimension(context, grid, {.k = 6}).value;
  for (const Matrix& x :
       {grid * 0.1, grid * random.isometry(3, 3), grid * random.isometry(3, 50)}) {
    for (const Matrix& rounded : {Stored(x, ElementType::float16).values(),
                                  Stored(x, ElementType::bfloat16).values(), through_text(x, 6)}) {
      const DimensionResult result = intrinsic_dimension(context, rounded, {.k = 6});
      EXPECT_EQ(result.undefined, 27);
      EXPECT_NEAR(result.value / expected, 1, 0.03);
    }
  }
}

TEST_P(Dimension, DistancesThatAreCloseByChanceAreNotTies) {
  for (const Matrix& x : {random.gaussian(600, 200), cloud(random, 600)}) {
    const Stored rounded(x, ElementType::bfloat16);
    for (const int k : {3, 20}) {
      EXPECT_TRUE(all_near(intrinsic_dimension(context, rounded, {.k = k}).local,
                           brute_force_dimension(rounded.values(), k).local, 1e-9));
    }
  }
}

// The harmonic estimate's own noise at this size is under 0.2%. Some rows of a curve are thousands
// of times nearer to one neighbour than to the next, by chance.
TEST_P(ManifoldDimension, CircleAndSphereToOnePercent) {
  for (const int dimension : {1, 2}) {
    const Matrix x = random.sphere(50000, dimension + 1);
    const DimensionResult result = intrinsic_dimension(context, x);
    EXPECT_EQ(result.duplicates, 0);
    EXPECT_NEAR(result.harmonic / dimension, 1, 0.01);
    EXPECT_NEAR(result.mean / dimension, 19.0 / 18, 0.01);
  }
}

// Over 60 fresh sets, the spread is within 40% of its true value with a probability of 0.9999.
TEST_P(ManifoldDimension, StandardErrorMatchesTheSpreadOverFreshData) {
  constexpr int sets = 60;
  for (const Pooling pooling : {Pooling::mean, Pooling::harmonic, Pooling::median}) {
    Matrix values(sets, 1);
    double reported = 0;
    for (double& value : values.values) {
      const auto result = intrinsic_dimension(context, random.sphere(600, 5), {.pooling = pooling});
      value = result.value;
      reported += result.std_error / sets;
    }
    EXPECT_NEAR(std::log2(radius(values) / reported), 0, 1) << static_cast<int>(pooling);
  }
}

}  // namespace
}  // namespace hullscope::test
