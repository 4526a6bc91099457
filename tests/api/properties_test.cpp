// What must not change a result, and what must change it in a known way.

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Invariance, every_back_end());
BACK_END_SUITE(Reproducibility, fastest_cpu());

/// Small enough to split each job below into batches.
constexpr std::size_t little_memory = 8 << 20;

const ContextOptions other_resources[] = {
    {.threads = 2}, {.threads = 5}, {.threads = 2, .memory_limit = little_memory}};

TEST_P(Reproducibility, ThreadsAndMemoryChangeNoBitOfNeighboursOrDimension) {
  for (const Matrix& x : {random.low_rank(5000, 32, 5, 0.02), random.gaussian(4000, 32)}) {
    Context serial = open({.threads = 1});
    const KnnResult neighbours = knn(serial, x);
    const DimensionResult dimension = intrinsic_dimension(serial, x);
    for (const ContextOptions& options : other_resources) {
      Context other = open(options);
      EXPECT_TRUE(same_neighbours(knn(other, x), neighbours));
      const DimensionResult result = intrinsic_dimension(other, x);
      EXPECT_EQ(result.value, dimension.value);
      EXPECT_EQ(result.std_error, dimension.std_error);
      EXPECT_TRUE(all_near(result.local, dimension.local));
    }
  }
}

TEST_P(Reproducibility, ThreadsAndMemoryChangeNoBitOfMembership) {
  const Matrix train = random.gaussian(3000, 12);
  const Matrix test = mixed_queries(random, train, 1500);
  const MembershipOptions everything{.distances = true, .certificates = true};
  const auto witnesses = [](const MembershipResult& result) {
    std::vector<double> numbers;
    for (const Certificate& certificate : result.certificates) {
      numbers.insert(numbers.end(), certificate.indices.begin(), certificate.indices.end());
      numbers.insert(numbers.end(), certificate.weights.begin(), certificate.weights.end());
      numbers.insert(numbers.end(), certificate.normal.begin(), certificate.normal.end());
      numbers.push_back(certificate.offset);
    }
    return numbers;
  };
  Context serial = open({.threads = 1});
  const MembershipResult expected = hull_membership(serial, train, test, everything);
  for (const ContextOptions& options : other_resources) {
    Context other = open(options);
    const MembershipResult result = hull_membership(other, train, test, everything);
    EXPECT_TRUE(has_verdicts(result, expected.status));
    EXPECT_TRUE(all_near(result.distances, expected.distances));
    EXPECT_TRUE(all_near(witnesses(result), witnesses(expected)));
  }
}

TEST_P(Reproducibility, OnlyTheSeedChangesAVolume) {
  const Matrix x = random.gaussian(1000, 8);
  VolumeOptions options{.method = VolumeMethod::monte_carlo, .seed = random.bits()};
  Context serial = open({.threads = 1});
  const VolumeResult expected = hull_volume(serial, x, options);
  for (const ContextOptions& resources : other_resources) {
    Context other = open(resources);
    const VolumeResult result = hull_volume(other, x, options);
    EXPECT_EQ(result.log_volume, expected.log_volume);
    EXPECT_EQ(result.std_error, expected.std_error);
  }
  options.seed ^= 1ULL << 40;
  EXPECT_NE(hull_volume(serial, x, options).log_volume, expected.log_volume);
}

TEST_P(Invariance, NeighboursHaveTheSameBitsOnEveryBackEnd) {
  // Another back end than this one, where there is a choice.
  const std::vector<BackEnd> all = every_back_end();
  const BackEnd other = GetParam().kernel_path == all[0].kernel_path ? all.back() : all[0];
  Context reference({.device = other.device, .kernel_path = other.kernel_path});
  for (const int width : {3, 37, 130}) {
    const Matrix x = random.gaussian(1100, width);
    const Stored queries(random.gaussian(100, width), ElementType::float32);
    EXPECT_TRUE(same_neighbours(knn(context, x), knn(reference, x)));
    EXPECT_TRUE(same_neighbours(knn(context, x, queries), knn(reference, x, queries)));
  }
}

TEST_P(Invariance, LittleMemoryChangesNoNeighbourOrVerdict) {
  Context bounded = open({.memory_limit = 2 * little_memory});
  const Matrix train = random.gaussian(2100, 6);
  const Matrix test = mixed_queries(random, train, 4000);
  EXPECT_TRUE(same_neighbours(knn(bounded, train, test), knn(context, train, test)));
  EXPECT_TRUE(has_verdicts(hull_membership(bounded, train, test),
                           hull_membership(context, train, test).status));
}

TEST_P(Invariance, NeighboursSurviveShiftScaleAndRotation) {
  const Matrix x = random.low_rank(1100, 20, 6, 0.1);
  const KnnResult expected = knn(context, x);
  for (const double scale : {1e-7, 3.0, 1e9}) {
    const KnnResult result = knn(context, (x * random.isometry(20, 25) + 50.0) * scale);
    EXPECT_EQ(result.indices, expected.indices);
    std::vector<double> scaled = expected.distances;
    for (double& distance : scaled) distance *= scale;
    EXPECT_TRUE(all_near(result.distances, scaled, 1e-11));
  }
}

TEST_P(Invariance, RowOrderOnlyRenamesNeighbours) {
  const Matrix x = random.gaussian(1100, 9);
  const Matrix queries = random.gaussian(200, 9);
  const std::vector<int> order = random.permutation(x.rows);
  KnnResult result = knn(context, select(x, order), queries);
  for (std::int64_t& row : result.indices) row = order[row];
  EXPECT_TRUE(same_neighbours(result, knn(context, x, queries)));
  EXPECT_NEAR(intrinsic_dimension(context, select(x, order)).value,
              intrinsic_dimension(context, x).value, 1e-11);
}

TEST_P(Invariance, VerdictsSurviveAnAffineMapAndRowOrder) {
  for (const int width : {2, 5, 9}) {
    const Matrix train = random.gaussian(300, width);
    const Matrix test = mixed_queries(random, train, 60);
    const std::vector<Status> expected = certified_membership(context, train, test).status;
    const Affine map = random.affine(width, 1000);
    EXPECT_TRUE(has_verdicts(certified_membership(context, map(random.shuffled(train)), map(test)),
                             expected));
  }
}

TEST_P(Invariance, AddedTrainingRowsNeverMoveTheHullAway) {
  const Matrix train = random.gaussian(1600, 6);
  const Matrix test = random.gaussian(200, 6);
  const auto distances = [&](int rows) {
    return hull_membership(context, train.view().slice(0, rows), test, {.distances = true})
        .distances;
  };
  std::vector<double> before = distances(3);
  for (const int rows : {7, 100, 1600}) {
    const std::vector<double> after = distances(rows);
    for (int q = 0; q < test.rows; ++q) EXPECT_LE(after[q], before[q] * (1 + 1e-6));
    before = after;
  }
}

TEST_P(Invariance, LogVolumeMovesByTheLogDeterminant) {
  const Matrix x = random.gaussian(200, 5);
  const Affine map = random.affine(5, 1000);
  const double expected =
      hull_volume(context, x, {.method = VolumeMethod::exact}).log_volume + map.log_determinant;
  for (const VolumeMethod method : {VolumeMethod::exact, VolumeMethod::monte_carlo}) {
    const VolumeOptions options{.method = method, .std_error = 0.02, .seed = random.bits()};
    EXPECT_TRUE(has_log_volume(hull_volume(context, map(random.shuffled(x)), options), expected));
  }
}

}  // namespace
}  // namespace hullscope::test
