// The small set for compute-sanitizer: each kernel and each kind of pass, on every path. The
// known-answer run of each new context has the ones that skip tiles.

#include <gtest/gtest.h>

#include "hullscope/hullscope.hpp"
#include "tests/support/generators.hpp"

namespace hullscope::test {
namespace {

TEST(EveryKernel, SearchesOnEveryPath) {
  const std::vector<std::string> paths = list_devices().at(1).kernel_paths;
  ASSERT_FALSE(paths.empty());
  Context cpu({.device = "cpu"});
  Random random(4);
  // The wider rows are too wide for queries to stay in shared memory.
  for (const int width : {20, 230}) {
    const Matrix distinct = random.gaussian(700, width);
    const Matrix rows = stack(distinct, slice(distinct, 0, 3));
    const DimensionResult expected = intrinsic_dimension(cpu, rows, {.k = 4});
    for (const std::string& path : paths) {
      Context gpu({.device = "cuda", .kernel_path = path});
      const DimensionResult found = intrinsic_dimension(gpu, rows, {.k = 4});
      EXPECT_NEAR(found.value, expected.value, 1e-9) << path;
      EXPECT_EQ(found.duplicates, 3) << path;
    }
  }
}

TEST(EveryKernel, EstimatesAndMeasuresExtent) {
  Context cpu({.device = "cpu"});
  Context gpu({.device = "cuda"});
  const Matrix rows = Random(6).gaussian(300, 12);
  const DimensionOptions options{
      .method = DimensionMethod::mom, .metric = Metric::cosine, .anchors = 50};
  EXPECT_NEAR(intrinsic_dimension(gpu, rows, options).value,
              intrinsic_dimension(cpu, rows, options).value, 1e-9);
  EXPECT_EQ(diameter(gpu, rows).value, diameter(cpu, rows).value);
}

TEST(EveryKernel, EstimatesFromPairsAndTrees) {
  Context cpu({.device = "cpu"});
  Context gpu({.device = "cuda"});
  const Matrix rows = Random(11).gaussian(150, 5);
  const std::vector<MatrixView> clouds{rows, rows};
  using enum DimensionMethod;
  for (const DimensionMethod method : {tle, ess, danco, ph}) {
    const double expected = intrinsic_dimension(cpu, rows, {.method = method}).value;
    EXPECT_NEAR(intrinsic_dimension(gpu, rows, {.method = method}).value, expected, 1e-6);
    EXPECT_NEAR(batched::intrinsic_dimension(gpu, clouds, {.method = method}).at(1).value, expected,
                1e-6);
  }
}

TEST(EveryKernel, ComparesTwoSets) {
  Context cpu({.device = "cpu"});
  Context gpu({.device = "cuda"});
  Random random(9);
  const Matrix real = random.gaussian(300, 20);
  const Matrix generated = stack(slice(real, 0, 100), random.gaussian(200, 20) * 0.5);
  EXPECT_EQ(precision_recall(gpu, real, generated).density,
            precision_recall(cpu, real, generated).density);
}

TEST(EveryKernel, MeasuresManyClouds) {
  Context gpu({.device = "cuda"});
  const Matrix rows = Random(10).gaussian(300, 21);
  const Matrix copies = stack(slice(rows, 0, 150), slice(rows, 0, 3));
  const std::vector<MatrixView> clouds{rows, copies};
  EXPECT_EQ(batched::intrinsic_dimension(gpu, clouds).at(1).value,
            intrinsic_dimension(gpu, copies).value);
}

TEST(EveryKernel, StreamsRowsThatExceedTheLimit) {
  Context cpu({.device = "cpu"});
  Context gpu({.device = "cuda", .memory_limit = 3 << 20});
  Random random(7);
  const Matrix train = random.sphere(20000, 20);
  const Matrix test = stack(slice(train, 0, 4) * 1.01, random.mixtures(train, 4, 30));
  EXPECT_EQ(knn(gpu, train, test).indices, knn(cpu, train, test).indices);
  EXPECT_EQ(hull_membership(gpu, train, test).status, hull_membership(cpu, train, test).status);
}

TEST(EveryKernel, Interpolates) {
  Context cpu({.device = "cpu"});
  Context gpu({.device = "cuda"});
  Random random(8);
  for (const int width : {2, 12}) {
    const Matrix x = random.gaussian(500, width);
    const Matrix queries = random.mixtures(x, 20, 4);
    EXPECT_EQ(SimplexInterpolator(gpu, x, x).locate(queries).indices,
              SimplexInterpolator(cpu, x, x).locate(queries).indices);
  }
}

TEST(EveryKernel, SolvesAndSamples) {
  Context cpu({.device = "cpu"});
  Context gpu({.device = "cuda"});
  Random random(5);
  const Matrix train = random.gaussian(600, 20);
  const Matrix test = stack(random.gaussian(6, 20), random.mixtures(train, 6, 30));
  const MembershipOptions options{.distances = true, .certificates = true};
  const MembershipResult found = hull_membership(gpu, train, test, options);
  const MembershipResult expected = hull_membership(cpu, train, test, options);
  EXPECT_EQ(found.status, expected.status);
  EXPECT_NEAR(found.distances.at(0), expected.distances.at(0), 1e-9);

  // Enough for the queries to share simplices.
  const Matrix plane = random.gaussian(40, 2);
  EXPECT_EQ(hull_membership(gpu, plane, random.mixtures(plane, 20000, 3)).inside_count, 20000);

  const Matrix cloud = random.uniform(80, 4);
  const VolumeResult volume = hull_volume(gpu, cloud, {.method = VolumeMethod::monte_carlo});
  EXPECT_NEAR(volume.log_volume, hull_volume(cpu, cloud).log_volume, 6 * volume.std_error);

  const Matrix corners = simplex(10).vertices;
  const VolumeResult moved =
      hull_volume(gpu, corners, {.method = VolumeMethod::monte_carlo, .std_error = 0.2});
  EXPECT_GT(moved.temperatures, 1);
  EXPECT_NEAR(moved.log_volume, simplex(10).log_volume, 6 * moved.std_error);
}

}  // namespace
}  // namespace hullscope::test
