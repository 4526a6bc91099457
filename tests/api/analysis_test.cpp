// `analyze` and `Reference` give what the separate calls give.

#include <algorithm>
#include <cmath>
#include <utility>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/hull_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Analysis, every_back_end());
BACK_END_SUITE(WideAnalysis, fast_back_ends());
BACK_END_SUITE(PreparedReference, every_back_end());

/// The same bits on the CPU; on a GPU, the same within the two runs' errors.
void expect_same_volume(const VolumeResult& actual, const VolumeResult& expected) {
  EXPECT_EQ(actual.rank, expected.rank);
  EXPECT_EQ(actual.method, expected.method);
  EXPECT_EQ(actual.components, expected.components);
  const double errors = std::hypot(actual.std_error, expected.std_error);
  EXPECT_NEAR(actual.log_volume, expected.log_volume,
              actual.device == "cpu" ? 0 : standard_errors_allowed * errors + 1e-9);
}

TEST_P(Analysis, EqualsTheSeparateCalls) {
  const Matrix train = random.gaussian(400, 6);
  const Matrix test = mixed_queries(random, train, 50);
  const AnalysisOptions options{.dimension = {.k = 9, .pooling = Pooling::harmonic},
                                .membership = {.distances = true},
                                .volume = {.method = VolumeMethod::monte_carlo, .seed = 3}};
  const AnalysisResult result = analyze(context, train, test, options);
  EXPECT_EQ(result.device, GetParam().device);

  const DimensionResult dimension = intrinsic_dimension(context, train, options.dimension);
  EXPECT_EQ(result.dimension.value, dimension.value);
  EXPECT_EQ(result.dimension.local, dimension.local);
  expect_same_volume(result.volume, hull_volume(context, train, options.volume));
  const MembershipResult membership = hull_membership(context, train, test, options.membership);
  ASSERT_TRUE(result.membership);
  EXPECT_TRUE(has_verdicts(*result.membership, membership.status));
  EXPECT_TRUE(all_near(result.membership->distances, membership.distances, 1e-6));
}

TEST_P(Analysis, ProfileCoversTheComponentsBelowTheRank) {
  const Matrix train = random.gaussian(200, 8);
  const Matrix test = random.gaussian(100, 8);
  const AnalysisResult result = analyze(context, train, test, {.volume = {.components = 2}});
  std::vector<int> listed;
  for (const ProjectedProbability& entry : result.probability_by_components) {
    const auto expected = hull_membership(context, train, test, {.components = entry.components});
    EXPECT_EQ(entry.probability, expected.probability);
    EXPECT_EQ(entry.interval, expected.interval);
    EXPECT_DOUBLE_EQ(entry.explained_variance, expected.explained_variance);
    listed.push_back(entry.components);
  }
  EXPECT_EQ(listed, (std::vector{2, 4}));
}

TEST_P(Analysis, DistancesAreRelativeToTheRadius) {
  const Matrix train = random.gaussian(100, 4) * 5.0;
  // With 21 rows, each level falls exactly on one of them.
  const Matrix test = random.gaussian(21, 4) * 15.0;
  std::vector<double> expected;
  for (int q = 0; q < test.rows; ++q) {
    expected.push_back(distance_to_hull(train, test.row(q)) / radius(train));
  }
  std::ranges::sort(expected);
  const DistanceSummary summary = analyze(context, train, test).relative_distances.value();
  EXPECT_NEAR(summary.radius, radius(train), 1e-9);
  EXPECT_TRUE(all_near(summary.sample, expected, 1e-6, 1e-6));
  EXPECT_TRUE(all_near(
      summary.quantiles,
      std::array{expected[1], expected[5], expected[10], expected[15], expected[19]}, 1e-6, 1e-6));
  const AnalysisResult sampled = analyze(context, train, test, {.distance_sample = 7});
  EXPECT_EQ(sampled.relative_distances.value().sample.size(), 7);
}

TEST_P(Analysis, WithoutTestRowsThereIsNoMembership) {
  const Matrix train = random.gaussian(100, 3);
  const AnalysisResult result = analyze(context, train);
  EXPECT_EQ(result.dimension.value, intrinsic_dimension(context, train).value);
  expect_same_volume(result.volume, hull_volume(context, train));
  EXPECT_FALSE(result.membership);
  EXPECT_FALSE(result.relative_distances);
  EXPECT_TRUE(result.probability_by_components.empty());
}

TEST_P(WideAnalysis, VolumeIsInSixteenComponentsAndMembershipInAll) {
  const Matrix train = random.gaussian(100, 40);
  const AnalysisResult result =
      analyze(context, train, random.gaussian(30, 40), {.volume = {.std_error = 0.2}});
  expect_same_volume(result.volume,
                     hull_volume(context, train, {.components = 16, .std_error = 0.2}));
  EXPECT_EQ(result.membership.value().rank, 40);
  EXPECT_TRUE(mentions(result.membership.value().note, {"distances"}));
}

// Each round changes the options, so that anything wrongly kept from the last one shows.
TEST_P(PreparedReference, EqualsTheFunctionsCallAfterCall) {
  const Matrix distinct = random.gaussian(1100, 5);
  const Matrix train = stack(distinct, slice(distinct, 0, 30));
  Reference reference(context, train);
  for (const auto& [k, components] :
       {std::pair<int, std::optional<int>>(5, std::nullopt), {30, 2}, {3, 3}, {5, std::nullopt}}) {
    const Matrix test = mixed_queries(random, train, 10 * k);
    EXPECT_EQ(reference.intrinsic_dimension({.k = k}).local,
              intrinsic_dimension(context, train, {.k = k}).local);
    EXPECT_TRUE(same_neighbours(reference.knn({.k = k}), knn(context, train, {.k = k})));
    EXPECT_TRUE(
        same_neighbours(reference.knn(test, {.k = k}), knn(context, train, test, {.k = k})));

    const MembershipOptions options{.components = components, .distances = true};
    const MembershipResult expected = hull_membership(context, train, test, options);
    const MembershipResult result = reference.hull_membership(test, options);
    EXPECT_TRUE(has_verdicts(result, expected.status));
    EXPECT_TRUE(all_near(result.distances, expected.distances, 1e-6));

    const VolumeOptions volume{.components = components, .method = VolumeMethod::monte_carlo};
    const VolumeResult expected_volume = hull_volume(context, train, volume);
    expect_same_volume(reference.hull_volume(volume), expected_volume);
    const AnalysisResult analysis =
        reference.analyze(test, {.membership = options, .volume = volume});
    EXPECT_TRUE(has_verdicts(analysis.membership.value(), expected.status));
    expect_same_volume(analysis.volume, expected_volume);
  }
}

TEST_P(PreparedReference, SurvivesAMoveAndAnError) {
  const Matrix train = random.gaussian(100, 3);
  Reference first(context, train);
  const double expected = first.analyze().dimension.value;
  Reference second = std::move(first);
  EXPECT_THROW(second.hull_membership(Matrix(2, 4)), InvalidInput);
  context.set_progress([](const Progress&) { return false; });
  EXPECT_THROW(second.knn(train), Cancelled);
  context.set_progress({});
  EXPECT_EQ(second.intrinsic_dimension().value, expected);
}

TEST_P(PreparedReference, NoveltyIsAQuantileOfLeaveOneOutDistances) {
  const Matrix train = random.gaussian(80, 5);
  const Matrix queries = stack(mixed_queries(random, train, 20), Matrix(1, 5) + 100.0);
  std::vector<double> held_out;
  for (int i = 0; i < train.rows; ++i) {
    held_out.push_back(distance_to_hull(without_row(train, i), train.row(i)));
  }
  std::ranges::sort(held_out);

  Reference reference(context, train);
  const NoveltyResult result = reference.novelty(queries);
  EXPECT_EQ(result.undecided, 0);
  EXPECT_TRUE(all_near(result.held_out_distances, held_out, 1e-6, 1e-6));
  for (int q = 0; q < queries.rows; ++q) {
    const double distance = distance_to_hull(train, queries.row(q));
    const auto nearer = std::ranges::lower_bound(held_out, distance - 1e-9) - held_out.begin();
    EXPECT_NEAR(result.distances[q], distance, 1e-6 * (1 + distance));
    EXPECT_DOUBLE_EQ(result.quantiles[q], static_cast<double>(nearer) / train.rows);
  }
  EXPECT_EQ(result.quantiles.front(), 0);
  EXPECT_EQ(result.quantiles.back(), 1);
  EXPECT_EQ(reference.novelty(queries, {.held_out = 10}).held_out_distances.size(), 10);
}

TEST_P(Analysis, CountsCopiesAndNamesADominantRowWithoutAVolume) {
  const Matrix train = stack(random.gaussian(100, 4), Matrix(1, 4) + 100.0);
  const Matrix test = stack(random.gaussian(30, 4), slice(train, 7, 3));
  const AnalysisResult result = analyze(context, train, test, {.with_volume = false});
  EXPECT_EQ(result.copies, 3);
  EXPECT_EQ(result.dominant_rows, std::vector<std::int64_t>{100});
  EXPECT_EQ(result.novel_share, Reference(context, train).novelty(test).novel_share);
  EXPECT_TRUE(result.volume.empty());
}

TEST_P(Analysis, CopiesOfWideRowsAreInsideAndNearCopiesAreNot) {
  const Matrix train = random.gaussian(200, 70);
  const Matrix others = random.gaussian(9, 70);
  for (const double shift : {0.0, 1e-9}) {
    const Matrix test = stack(stack(slice(train, 5, 2), slice(train, 9, 1) * (1 + shift)), others);
    std::vector expected(shift == 0 ? 3 : 2, Status::inside);
    expected.resize(test.rows, Status::outside);
    const MembershipResult measured = hull_membership(context, train, test, {.distances = true});
    EXPECT_TRUE(has_verdicts(measured, expected));
    EXPECT_EQ(std::ranges::count(measured.distances, 0.0), measured.inside_count);
    EXPECT_TRUE(has_verdicts(
        *analyze(context, train, test, {.held_out = 0, .with_volume = false}).membership,
        expected));
  }
}

// No volume reaches this standard error, so the time is always up before the first class.
TEST(AnalysisOfClasses, ATimeLimitLosesOnlyTheClassesThatItCutsShort) {
  Context context({.device = "cpu", .max_seconds = 1});
  const Matrix train = Random(input_seed()).gaussian(100, 8);
  AnalysisOptions options{.volume = {.method = VolumeMethod::monte_carlo, .std_error = 1e-7}};
  const std::vector<std::int64_t> labels(train.rows, 7);
  options.labels.values = labels;
  const AnalysisResult result = analyze(context, train, options);
  EXPECT_GT(result.dimension.value, 0);
  ASSERT_EQ(result.by_class.size(), 1);
  EXPECT_TRUE(mentions(result.by_class[0].note, {"max_seconds"}));
}

TEST_P(PreparedReference, ClassDistancesAreThoseToEachClassAlone) {
  const Matrix train = random.gaussian(60, 4);
  const Matrix queries = mixed_queries(random, train, 12);
  Labels labels{std::vector<std::int64_t>(60, 7)};
  std::fill_n(labels.values.begin() + 40, 20, -2);
  const ClassDistanceResult result = Reference(context, train, labels).class_distances(queries);
  EXPECT_EQ(result.classes, (std::vector<std::int64_t>{-2, 7}));
  std::vector<double> expected;
  for (int q = 0; q < queries.rows; ++q) {
    expected.push_back(distance_to_hull(slice(train, 40, 20), queries.row(q)));
    expected.push_back(distance_to_hull(slice(train, 0, 40), queries.row(q)));
  }
  EXPECT_TRUE(all_near(result.distances, expected, 1e-6, 1e-6));
}

// Fresh rows are exchangeable with held-out ones, so their quantiles are uniform. The mean's noise
// is sqrt((1 / 512 + 1 / 300) / 12) = 0.021.
TEST_P(WideAnalysis, NoveltyOfFreshRowsIsUniform) {
  const Matrix train = random.gaussian(2100, 24);
  const NoveltyResult result = Reference(context, train).novelty(random.gaussian(300, 24));
  double mean = 0;
  for (const double quantile : result.quantiles) mean += quantile / 300;
  EXPECT_NEAR(mean, 0.5, 0.09);
}

// The share's noise is sqrt(0.05 * 0.95 * (1 / 512 + 1 / 600)) = 0.013.
TEST_P(WideAnalysis, NoveltyAlarmsOnceInTwentyHoweverTheRowsAreArranged) {
  // Ten classes of different spreads take turns, in step with an evenly spaced sample.
  const Matrix centres = random.gaussian(10, 24) * 3;
  Matrix x = random.gaussian(5720, 24);
  for (int i = 0; i < std::ssize(x.values); ++i) {
    x.values[i] = centres.values[i % 240] + x.values[i] * (0.3 + 0.2 * (i / 24 % 10));
  }
  const Matrix some = slice(x, 0, 1500);
  const auto view = [&] { return some + random.gaussian(some.rows, 24) * 0.01; };
  for (const Matrix& train :
       {slice(x, 0, 5120), stack(some, some), stack(stack(view(), view()), view())}) {
    const NoveltyResult result = Reference(context, train).novelty(slice(x, 5120, 600));
    const auto alarms = std::ranges::count_if(result.quantiles, [](double q) { return q > 0.95; });
    EXPECT_NEAR(static_cast<double>(alarms) / 600, 0.05, 0.04) << train.rows << " rows";
  }
}

TEST_P(WideAnalysis, NoveltyAlarmsOnceInTwentyOnSequencesAndStrongViews) {
  // Each sequence of 16 rows drifts away from a start of its own.
  const auto sequences = [&](int count) {
    Matrix x = random.gaussian(16 * count, 48);
    for (int row = 0; row < x.rows; ++row) {
      for (int c = 0; c < x.columns && row % 16 > 0; ++c) {
        x(row, c) = 0.8 * x(row - 1, c) + 0.6 * x(row, c);
      }
    }
    return x;
  };
  const Matrix items = random.gaussian(400, 48) * 0.92;
  const auto view = [&] { return items + random.gaussian(items.rows, 48) * 0.39; };
  // In either set, a row of a new sequence or item is a standard Gaussian.
  const Matrix fresh = random.gaussian(600, 48);
  for (const Matrix& train :
       {sequences(80), random.shuffled(stack(stack(view(), view()), view()))}) {
    const NoveltyResult result = Reference(context, train).novelty(fresh);
    const auto alarms = std::ranges::count_if(result.quantiles, [](double q) { return q > 0.95; });
    EXPECT_NEAR(static_cast<double>(alarms) / 600, 0.05, 0.04) << train.rows << " rows";
  }
}

}  // namespace
}  // namespace hullscope::test
