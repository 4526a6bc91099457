// The dimension across scales, and the MLE without its bias.

#include <cmath>

#include "tests/api/fixture.hpp"
#include "tests/support/clouds.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(ByScale, fast_back_ends());

TEST_P(ByScale, IsGrideAtEachPowerOfTwo) {
  const Matrix x = random.gaussian(600, 7);
  const DimensionByScaleResult found = dimension_by_scale(context, x, {.max_k = 40});
  ASSERT_EQ(found.k, (std::vector{2, 4, 8, 16, 32}));
  const std::vector<double> lists = brute_force_knn(x, 32).distances;
  for (std::size_t i = 0; i < found.k.size(); ++i) {
    const int k = found.k[i];
    const DimensionResult one =
        intrinsic_dimension(context, x, {.k = k, .method = DimensionMethod::gride});
    EXPECT_EQ(found.values[i], one.value);
    EXPECT_EQ(found.std_errors[i], one.std_error);
    double sum = 0;
    for (std::size_t list = 0; list < lists.size(); list += 32)
      sum += lists[list + k / 2 - 1] + lists[list + k - 1];
    EXPECT_NEAR(found.distances[i], sum / (2 * x.rows), 1e-12);
  }
}

TEST_P(ByScale, FallsFromTheNoisesDimensionToTheManifolds) {
  const Matrix x =
      random.sphere(2000, 2) * random.isometry(2, 12) + random.gaussian(2000, 12) * 0.01;
  const DimensionByScaleResult found = dimension_by_scale(context, x, {.max_k = 256});
  EXPECT_GT(found.values.front(), 6);
  EXPECT_NEAR(found.values.back(), 1, 0.1);
}

TEST_P(ByScale, ItsErrorsCoverWhereListsReachTheEdge) {
  std::vector<Matrix> squares;
  for (int i = 0; i < 60; ++i) squares.push_back(random.uniform(140, 2));
  const std::vector<MatrixView> clouds(squares.begin(), squares.end());
  const auto found = batched::dimension_by_scale(context, clouds, {.max_k = 128});
  double mean = 0;
  for (const auto& one : found) mean += one.values[5] / 60;
  int covered = 0;
  for (const auto& one : found)
    covered += std::abs(one.values[5] - mean) < 1.96 * one.std_errors[5] ? 1 : 0;
  EXPECT_GE(covered, 54);
  EXPECT_TRUE(std::isnan(found[0].std_errors[6]));
}

TEST_P(ByScale, LeavesOutRepeatsAndStreams) {
  const Matrix x = random.gaussian(900, 20);
  const std::vector<double> plain = dimension_by_scale(context, x).values;
  Context small = open({.memory_limit = 3 << 20});
  for (const int copies : {20, 900}) {
    const DimensionByScaleResult found = dimension_by_scale(small, stack(x, slice(x, 0, copies)));
    EXPECT_EQ(found.values, plain);
    EXPECT_EQ(found.duplicates, copies);
  }
  EXPECT_THROW(dimension_by_scale(context, x, {.max_k = 1024}), InvalidInput);
  EXPECT_THROW(dimension_by_scale(context, x, {.max_k = 1}), InvalidInput);
  EXPECT_THROW(dimension_by_scale(context, identity(70)), InvalidInput);
}

TEST_P(ByScale, OfManyCloudsEqualsTheSingleCalls) {
  const std::vector<Stored> stored = varied_clouds(random, 200);
  const std::vector<MatrixView> clouds(stored.begin(), stored.end());
  std::vector<DimensionByScaleResult> found =
      batched::dimension_by_scale(context, clouds, {.max_k = 16});
  for (std::size_t i = 0; i < clouds.size(); ++i) {
    if (!found.at(i).note.empty()) {
      EXPECT_THROW(dimension_by_scale(context, clouds[i], {.max_k = 16}), InvalidInput) << i;
      continue;
    }
    const DimensionByScaleResult alone = dimension_by_scale(context, clouds[i], {.max_k = 16});
    found[i].seconds = alone.seconds;
    EXPECT_EQ(to_json(found[i]), to_json(alone)) << i;
  }
}

BACK_END_SUITE(Unbiased, fast_back_ends());

TEST_P(Unbiased, TakesKMinusTwoAndLeavesThePapersMean) {
  const Matrix x = random.sphere(1500, 5);
  const DimensionEstimate plain = brute_force_dimension(x, 6);
  const DimensionResult found =
      intrinsic_dimension(context, x, {.k = 6, .all_methods = true, .unbiased = true});
  EXPECT_NEAR(found.value, 0.8 * plain.harmonic, 1e-9);
  EXPECT_NEAR(found.local[7], 0.8 * plain.local[7], 1e-9);
  EXPECT_NEAR(found.by_k.back(), found.value, 1e-9);
  EXPECT_EQ(found.by_method.front().value, found.value);
  EXPECT_NEAR(found.mean, plain.mean, 1e-9);
  EXPECT_NEAR(
      intrinsic_dimension(context, x, {.k = 6, .pooling = Pooling::mean, .unbiased = true}).value,
      4, 0.35);
  EXPECT_THROW(intrinsic_dimension(context, x, {.k = 2, .unbiased = true}), InvalidInput);
  EXPECT_THROW(intrinsic_dimension(context, x, {.method = DimensionMethod::mom, .unbiased = true}),
               InvalidInput);
}

}  // namespace
}  // namespace hullscope::test
