// Near-copies, tight clusters, rounding and grids, against the plain formula on the rows as they
// were before they were copied or rounded.

#include <algorithm>
#include <cmath>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(NearCopies, fast_back_ends());
BACK_END_SUITE(CoarseValues, fast_back_ends());

/// Each row several times in turn, moved by about `jitter` each time.
Matrix jittered_views(Random& random, const Matrix& x, int views, double jitter) {
  std::vector<int> rows;
  for (int row = 0; row < x.rows; ++row) rows.insert(rows.end(), views, row);
  const double each = jitter / std::sqrt(x.columns);
  return select(x, rows) + random.gaussian(x.rows * views, x.columns) * each;
}

/// A smooth surface with values from -1 to 1.
Matrix wavy_surface(Random& random, int rows, int dimension, int columns) {
  Matrix x = random.uniform(rows, dimension) * random.gaussian(dimension, columns) +
             random.uniform(1, columns) * 6;
  for (double& value : x.values) value = std::sin(value);
  return x;
}

Matrix whole_numbers(Matrix x) {
  for (double& value : x.values) value = std::round(value);
  return x;
}

TEST_P(NearCopies, ViewsOfEveryRowCountOnce) {
  for (const Matrix& x : {random.uniform(200, 2), wavy_surface(random, 200, 6, 24)}) {
    std::vector<double> nearest = brute_force_knn(x, 1).distances;
    std::ranges::sort(nearest);
    const double expected = brute_force_dimension(x, 20).harmonic;
    for (const int views : {2, 7, 21, 40}) {
      for (const double share : {1e-6, 0.03}) {
        const Matrix rows = random.shuffled(jittered_views(random, x, views, share * nearest[100]));
        const DimensionResult result = intrinsic_dimension(context, rows);
        EXPECT_NEAR(result.value / expected, 1, 1e-5 + share) << views << " views at " << share;
        EXPECT_NEAR(static_cast<double>(rows.rows - result.duplicates), 200, 200 * share);
      }
    }
  }
}

TEST_P(NearCopies, RowsBesideTheirHalfPrecisionCopies) {
  const Matrix x = wavy_surface(random, 600, 6, 48) + 2;
  const DimensionEstimate expected = brute_force_dimension(x, 20);
  for (const ElementType type : {ElementType::float16, ElementType::bfloat16}) {
    const Matrix copies = Stored(x, type).values();
    const Matrix both = stack(x, copies);
    Reference reference(context, both);
    const DimensionResult result = reference.intrinsic_dimension();
    EXPECT_EQ(result.duplicates, 600);
    EXPECT_NEAR(result.value, expected.harmonic, 1e-9);
    EXPECT_TRUE(all_near(reference.local_dimension(x).local, expected.local, 1e-9));
    const std::vector<double> of_copies = reference.local_dimension(copies).local;
    for (int row = 0; row < x.rows; ++row)
      EXPECT_NEAR(of_copies[row] / expected.local[row], 1, 0.1);
  }
}

TEST_P(NearCopies, AFewRowsWithHundredsOfCopies) {
  const Matrix x = random.low_rank(1500, 16, 5, 0.01);
  const DimensionEstimate expected = brute_force_dimension(x, 20);
  const Matrix rows = stack(stack(x, jittered_views(random, slice(x, 0, 3), 300, 0.005)),
                            jittered_views(random, slice(x, 3, 1), 1300, 0.001));
  const DimensionResult result = intrinsic_dimension(context, rows);
  EXPECT_EQ(result.duplicates, 2200);
  EXPECT_NEAR(result.value, expected.harmonic, 1e-9);
  for (const std::int64_t anchors : {30, 300}) {
    const DimensionResult some = intrinsic_dimension(context, rows, {.anchors = anchors});
    for (const std::int64_t row : some.anchor_rows) {
      if (row >= x.rows) continue;
      EXPECT_NEAR(some.local[row], expected.local[row], 1e-9) << anchors;
    }
  }
}

TEST_P(NearCopies, ALargeGroupIsFoundThoughFarRowsPutAGapAroundTheRest) {
  const Matrix x = stack(random.low_rank(1000, 16, 5, 0.01), random.gaussian(8, 16) * 1e4);
  const Matrix rows = stack(x, jittered_views(random, slice(x, 0, 1), 200, 0.001));
  const DimensionResult result = intrinsic_dimension(context, rows);
  EXPECT_EQ(result.duplicates, 200);
  EXPECT_NEAR(result.value, intrinsic_dimension(context, x).value, 1e-9);
}

TEST_P(NearCopies, TightClassesAndRemoteRowsAreNotCopies) {
  Matrix with_sentinels = random.gaussian(600, 5);
  for (int row = 0; row < 4; ++row) with_sentinels(row, 2) = -999;
  for (const Matrix& x : {jittered_views(random, random.gaussian(10, 8), 120, 0.01),
                          jittered_views(random, random.gaussian(10, 8), 120, 1e-6)}) {
    const DimensionResult result = intrinsic_dimension(context, x);
    EXPECT_EQ(result.duplicates, 0);
    EXPECT_NEAR(result.value, brute_force_dimension(x, 20).harmonic, 1e-7);
  }
  const DimensionResult result = intrinsic_dimension(context, with_sentinels);
  EXPECT_EQ(result.duplicates, 0);
  EXPECT_EQ(result.undefined, 4);
  EXPECT_NEAR(result.value, brute_force_dimension(slice(with_sentinels, 4, 596), 20).harmonic,
              1e-7);
}

TEST_P(NearCopies, TheBodyOfTheDataIsNotACopyOfOneRow) {
  for (const double share : {0.01, 0.05}) {
    Matrix x = random.gaussian(800, 12);
    const Matrix draws = random.uniform(800, 12);
    for (std::size_t i = 0; i < x.values.size(); ++i) {
      if (draws.values[i] < share) x.values[i] = 1e6;
    }
    const DimensionResult result = intrinsic_dimension(context, x);
    EXPECT_EQ(result.duplicates, 0);
  }
}

TEST_P(NearCopies, FillValuesInSomeRowsLeaveTheDimensionAlone) {
  const Matrix clean = random.low_rank(1500, 30, 6, 0);
  const Matrix draws = random.uniform(clean.rows, clean.columns);
  for (const double fill : {-999.0, 1e9, 9.96921e36}) {
    for (const double share : {0.002, 0.01}) {
      Matrix x = clean;
      for (std::size_t i = 0; i < x.values.size(); ++i) {
        if (draws.values[i] < share) x.values[i] = fill;
      }
      EXPECT_NEAR(intrinsic_dimension(context, Stored(x, ElementType::float32)).value, 6, 0.6)
          << fill << " in " << share;
    }
  }
}

TEST_P(NearCopies, MostRowsMayBeOneItemEmbeddedAgain) {
  const Matrix x = random.gaussian(200, 8);
  const DimensionResult result =
      intrinsic_dimension(context, stack(x, jittered_views(random, slice(x, 0, 1), 900, 1e-6)));
  EXPECT_EQ(result.duplicates, 900);
  EXPECT_NEAR(result.value, brute_force_dimension(x, 20).harmonic, 1e-9);
}

TEST_P(NearCopies, ClustersWithADimensionOfTheirOwnAreData) {
  const Matrix centres = jittered_views(random, random.gaussian(40, 30), 60, 0);
  const Matrix offsets = random.gaussian(centres.rows, 3) * random.isometry(3, 30);
  for (const double scale : {1e-2, 1e-3}) {
    const DimensionResult result = intrinsic_dimension(context, centres + offsets * scale);
    EXPECT_EQ(result.duplicates, 0);
    EXPECT_NEAR(result.value, 3, 0.3);
  }
  EXPECT_EQ(intrinsic_dimension(context, centres + offsets * 1e-7).duplicates, 40 * 59);
}

TEST_P(NearCopies, HeavyTailsKeepTheirRows) {
  int merged = 0;
  for (int set = 0; set < 400; ++set) {
    Matrix x = random.gaussian(4 + set % 60, 1 + set % 7);
    for (double& value : x.values) value = std::exp(2 * value);
    const DimensionOptions options{.k = std::min(20, x.rows - 1)};
    merged += intrinsic_dimension(context, x, options).duplicates > 0 ? 1 : 0;
  }
  EXPECT_LE(merged, 2);
}

// The rule's false discovery rate is 1 in 1,000.
TEST_P(NearCopies, SmallSetsKeepTheirClosePairs) {
  int merged = 0;
  for (int set = 0; set < 400; ++set) {
    const Matrix x = random.gaussian(6 + set % 30, 1 + set % 2);
    merged += intrinsic_dimension(context, x, {.k = 2}).duplicates > 0 ? 1 : 0;
  }
  EXPECT_LE(merged, 2);
}

TEST_P(NearCopies, TightClustersInAPlaneLeaveItAPlane) {
  const Matrix x =
      stack(random.uniform(3000, 2), jittered_views(random, random.uniform(15, 2), 100, 5e-5));
  EXPECT_NEAR(intrinsic_dimension(context, x).value, 2, 0.08);
}

TEST_P(NearCopies, ThoseThatAToleranceKeepsAreNotTakenForAGrid) {
  for (const int views : {2, 5, 10}) {
    const Matrix x = jittered_views(random, random.gaussian(150, 5), views, 1e-7);
    EXPECT_NEAR(intrinsic_dimension(context, x, {.duplicate_tolerance = 0}).value,
                brute_force_dimension(x, 20).harmonic, 1e-7);
  }
}

TEST_P(NearCopies, AToleranceIsAShareOfTheMedianRadius) {
  const Matrix x = Matrix::of({{0}, {0.1}, {1}, {2.1}, {3.3}, {4.6}, {6}});
  EXPECT_EQ(intrinsic_dimension(context, x, {.k = 2, .duplicate_tolerance = 0.05}).duplicates, 0);
  EXPECT_EQ(intrinsic_dimension(context, x, {.k = 2, .duplicate_tolerance = 0.1}).duplicates, 1);
}

// The last layer of a language model has a few such columns.
TEST_P(CoarseValues, HugeBfloat16ColumnsChangeNoMethod) {
  for (Matrix x : {wavy_surface(random, 500, 16, 300) * 0.4, random.gaussian(500, 300) * 0.5}) {
    for (int row = 0; row < x.rows; ++row) {
      const double size = 180 + 25 * random.normal();
      for (int c = 0; c < 3; ++c) x(row, c) += size / (c + 1);
    }
    const auto exact = intrinsic_dimension(context, x, {.all_methods = true}).by_method;
    const DimensionResult rounded =
        intrinsic_dimension(context, Stored(x, ElementType::bfloat16), {.all_methods = true});
    EXPECT_EQ(rounded.undefined, 0);
    for (std::size_t i = 0; i < exact.size(); ++i) {
      EXPECT_NEAR(rounded.by_method[i].value / exact[i].value, 1, 0.1) << i;
    }
  }
}

TEST_P(CoarseValues, GiveAnEstimateNearTheUnroundedOneOrNameTheCause) {
  const Matrix x = wavy_surface(random, 1500, 2, 48);
  const std::vector<MethodEstimate> exact =
      intrinsic_dimension(context, x, {.all_methods = true}).by_method;
  int refusals = 0;
  for (const double step : {1 / 8.0, 1 / 32.0, 1 / 128.0, 1 / 1024.0}) {
    for (const Matrix& rounded :
         {whole_numbers(x * (1 / step)), whole_numbers(x * (1 / step)) * 0.1 + 0.03,
          Stored(x + 1536 * step, ElementType::float16).values()}) {
      for (const MethodEstimate& each : exact) {
        try {
          const double value = intrinsic_dimension(context, rounded, {.method = each.method}).value;
          EXPECT_NEAR(value / each.value, 1, 0.15) << name_of(each.method) << " at " << step;
        } catch (const InvalidInput& error) {
          EXPECT_TRUE(mentions(error.what(), {"rounding"}));
          EXPECT_GT(step, 1e-3);
          ++refusals;
        }
      }
    }
  }
  EXPECT_GE(refusals, 15);
  const Matrix coarse = whole_numbers(x * 8);
  EXPECT_ERROR(Reference(context, coarse).local_dimension(coarse), InvalidInput, "rounding");
  EXPECT_ERROR(intrinsic_dimension(context, coarse, {.anchors = 100}), InvalidInput, "rounding");
}

TEST_P(CoarseValues, TheMleAllowsForAGrid) {
  for (const auto& [side, dimension] : {std::pair(500, 1), {40, 2}, {12, 3}, {7, 4}}) {
    const Matrix grid = lattice(side, dimension);
    const Matrix turned = grid * random.isometry(dimension, 6);
    for (const Matrix& x : {grid, turned, through_text(turned, 5), stack(grid, grid)}) {
      const DimensionResult result = intrinsic_dimension(context, x);
      EXPECT_NEAR(result.value / dimension, 1, 0.15) << dimension;
      EXPECT_NEAR(result.by_k.back(), result.value, 1e-9);
      EXPECT_NEAR(intrinsic_dimension(context, x, {.anchors = 200}).value / dimension, 1, 0.15);
    }
  }
  const Matrix plane = lattice(40, 2);
  EXPECT_TRUE(all_near(Reference(context, plane).local_dimension(plane).local,
                       intrinsic_dimension(context, plane).local, 1e-12));
  EXPECT_ERROR(intrinsic_dimension(context, plane, {.method = DimensionMethod::gride}),
               InvalidInput, "gride", "grid");
}

TEST_P(CoarseValues, CountsAndFlagsFollowTheFormula) {
  Matrix counts = random.uniform(800, 20);
  for (double& value : counts.values) value = std::floor(-2 * std::log(value));
  for (const Matrix& x : {counts, whole_numbers(random.uniform(800, 40))}) {
    EXPECT_NEAR(intrinsic_dimension(context, x).value, brute_force_dimension(x, 20).harmonic, 1e-9);
  }
}

TEST_P(CoarseValues, OneCoarseColumnIsAnErrorRatherThanAWrongValue) {
  const Stored x(random.gaussian(4000, 2) + Matrix::of({{50, 0}}), ElementType::bfloat16);
  EXPECT_ERROR(intrinsic_dimension(context, x), InvalidInput, "rounding");
}

}  // namespace
}  // namespace hullscope::test
