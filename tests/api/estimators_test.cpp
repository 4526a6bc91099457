// The other estimators, the cosine metric, anchors, queries and classes, against their formulas on
// brute-force neighbours.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {
namespace {

using enum DimensionMethod;

BACK_END_SUITE(Estimators, every_back_end());
BACK_END_SUITE(EstimatorErrorBars, fastest_cpu());

constexpr std::array all_methods{mle, twonn, gride, mom, mada};

Matrix sample_cloud(Random& random, int rows) { return random.low_rank(rows, 24, 7, 0.01); }

Matrix unit_rows(Matrix x) {
  for (int row = 0; row < x.rows; ++row) {
    const double length = std::sqrt(dot(x.row(row), x.row(row)));
    for (int c = 0; c < x.columns; ++c) x(row, c) /= length;
  }
  return x;
}

/// formula(T) for each list, where T(j) is the distance to its j-th neighbour.
template <class Formula>
std::vector<double> for_each_list(const KnnResult& lists, Formula formula) {
  std::vector<double> values;
  for (std::size_t first = 0; first < lists.distances.size(); first += lists.k) {
    values.push_back(formula([&](int j) { return lists.distances[first + j - 1]; }));
  }
  return values;
}

std::vector<double> oracle_local(const KnnResult& lists, DimensionMethod method) {
  const int k = lists.k;
  return for_each_list(lists, [&](auto distance) {
    if (method == mada) return 1 / std::log2(distance(k) / distance(k / 2));
    double logs = 0;
    double mean = 0;
    for (int j = 1; j <= k; ++j) {
      logs += std::log(distance(k) / distance(j));
      mean += distance(j) / k;
    }
    return method == mom ? mean / (distance(k) - mean) : (k - 1) / logs;
  });
}

double oracle_twonn(const KnnResult& lists) {
  std::vector<double> mu = for_each_list(lists, [](auto at) { return at(2) / at(1); });
  std::ranges::sort(mu);
  double xy = 0;
  double xx = 0;
  for (std::size_t i = 0; i < mu.size() * 9 / 10; ++i) {
    xy -=
        std::log(mu[i]) * std::log(1 - static_cast<double>(i + 1) / static_cast<double>(mu.size()));
    xx += std::pow(std::log(mu[i]), 2);
  }
  return xy / xx;
}

/// The root of the score, by bisection.
double oracle_gride(const KnnResult& lists) {
  const int outer = lists.k;
  const int inner = outer / 2;
  std::vector<double> mu = for_each_list(lists, [&](auto at) { return at(outer) / at(inner); });
  std::ranges::sort(mu);
  const auto quantile = [&](double level) {
    const double place = level * static_cast<double>(mu.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(mu[below], mu[below + 1], place - std::floor(place));
  };
  const double limit = quantile(0.5) + 20 * (quantile(0.95) - quantile(0.5));
  std::erase_if(mu, [&](double ratio) { return ratio >= limit; });
  double low = 0.01;
  double high = 100;
  while (high - low > 1e-11) {
    const double d = (low + high) / 2;
    double score = static_cast<double>(mu.size() - 1) / d;
    for (const double ratio : mu) {
      score += std::log(ratio) * ((outer - inner - 1) / (1 - std::pow(ratio, -d)) - (outer - 1));
    }
    (score > 0 ? low : high) = d;
  }
  return low;
}

double oracle_value(const KnnResult& lists, DimensionMethod method) {
  if (method == twonn) return oracle_twonn(lists);
  if (method == gride) return oracle_gride(lists);
  const std::vector<double> local = oracle_local(lists, method);
  const auto add_inverse = [](double sum, double value) { return sum + 1 / value; };
  return static_cast<double>(local.size()) /
         std::accumulate(local.begin(), local.end(), 0.0, add_inverse);
}

/// The lists of some rows alone.
KnnResult lists_of(const KnnResult& lists, const std::vector<std::int64_t>& rows) {
  KnnResult some;
  some.k = lists.k;
  for (const std::int64_t row : rows) {
    const auto first = lists.distances.begin() + row * lists.k;
    some.distances.insert(some.distances.end(), first, first + lists.k);
  }
  return some;
}

TEST_P(Estimators, EachMethodFollowsItsFormula) {
  const Matrix x = sample_cloud(random, 403);
  for (const int k : {4, 9, 20}) {
    const KnnResult lists = brute_force_knn(x, k);
    const DimensionResult all = intrinsic_dimension(context, x, {.k = k, .all_methods = true});
    ASSERT_EQ(all.by_method.size(), all_methods.size());
    for (const MethodEstimate& each : all.by_method) {
      const DimensionMethod method = each.method;
      const DimensionResult result = intrinsic_dimension(context, x, {.k = k, .method = method});
      EXPECT_NEAR(result.value, oracle_value(lists, method), 1e-9) << name_of(method) << k;
      EXPECT_TRUE(all_near(result.local, oracle_local(lists, method), 1e-9)) << name_of(method);
      EXPECT_EQ(result.by_k, all.by_k);
      EXPECT_EQ(each.value, result.value);
      EXPECT_EQ(each.std_error, result.std_error);
    }
  }
}

TEST_P(Estimators, GrideLeavesOutAPairThatIsFarTooClose) {
  const Matrix base = sample_cloud(random, 300);
  const Matrix x = stack(base, slice(base, 0, 1) + 2e-3);
  const DimensionResult result = intrinsic_dimension(context, x, {.k = 2, .method = gride});
  EXPECT_EQ(result.duplicates, 0);
  EXPECT_NEAR(result.value, oracle_gride(brute_force_knn(x, 2)), 1e-9);
}

TEST_P(Estimators, RepeatsChangeNoMethod) {
  const Matrix x = sample_cloud(random, 300);
  const Matrix repeated = stack(stack(x, slice(x, 0, 90) + 1e-7), select(x, std::vector(50, 7)));
  const KnnResult lists = brute_force_knn(x, 20);
  const DimensionResult result = intrinsic_dimension(context, repeated, {.all_methods = true});
  EXPECT_EQ(result.duplicates, 140);
  for (const MethodEstimate& each : result.by_method) {
    EXPECT_NEAR(each.value, oracle_value(lists, each.method), 1e-9) << name_of(each.method);
  }
}

TEST_P(Estimators, TwoNnKeepsRowsOfACurveThatAreCloseByChance) {
  const Matrix circle = random.sphere(1500, 2);
  const double expected = oracle_twonn(brute_force_knn(circle, 2));
  const Matrix repeated = stack(circle, slice(circle, 0, 200));
  const DimensionResult all = intrinsic_dimension(context, repeated, {.all_methods = true});
  EXPECT_EQ(all.duplicates, 200);
  EXPECT_NEAR(all.by_method[1].value, expected, 1e-9);
  const DimensionResult alone = intrinsic_dimension(context, repeated, {.method = twonn});
  EXPECT_EQ(alone.duplicates, 200);
  EXPECT_NEAR(alone.value, expected, 1e-9);
  const Matrix jittered = stack(circle, circle + 1e-9);
  EXPECT_NEAR(intrinsic_dimension(context, jittered, {.method = twonn}).value, expected, 0.15);
}

TEST_P(Estimators, RowsOfALatticeAreLeftOutWhereTheirRatioTies) {
  const Matrix grid = lattice(12, 2) * random.isometry(2, 5);
  for (const ElementType type : {ElementType::float64, ElementType::float32}) {
    EXPECT_ERROR(intrinsic_dimension(context, Stored(grid, type), {.method = twonn}), InvalidInput,
                 "twonn", "144 rows", "equally far");
  }
  const Matrix scattered = random.gaussian(300, 5) + 100;
  const DimensionResult mixed =
      intrinsic_dimension(context, stack(scattered, grid), {.method = twonn});
  // A scattered row may tie too, by chance.
  EXPECT_NEAR(static_cast<double>(mixed.undefined), 146, 2);
  EXPECT_NEAR(mixed.value, oracle_twonn(brute_force_knn(scattered, 2)), 0.1);
  // Only the corners have a second neighbour nearer than their third.
  EXPECT_ERROR(intrinsic_dimension(context, grid, {.k = 3, .method = mada}), InvalidInput, "mada",
               "140 rows");
}

TEST_P(Estimators, CoarseValuesGiveTheWholeSampleOrARefusal) {
  const Matrix x = random.gaussian(1000, 2);
  const Stored coarse(x + 100, ElementType::float16);
  EXPECT_ERROR(intrinsic_dimension(context, coarse, {.method = twonn}), InvalidInput, "twonn",
               "rounding", "half-precision");
  const DimensionResult all = intrinsic_dimension(context, coarse, {.all_methods = true});
  EXPECT_TRUE(std::isnan(all.by_method[1].value));
  EXPECT_NEAR(all.by_method[2].value, 2, 0.15);

  for (const double offset : {10.0, 40.0, 80.0, 160.0}) {
    const Stored rounded(x + offset, ElementType::float16);
    for (const MethodEstimate& each :
         intrinsic_dimension(context, rounded, {.all_methods = true}).by_method) {
      if (each.method == mle || each.method == mom || std::isnan(each.value)) continue;
      EXPECT_NEAR(each.value, 2.1, 0.4) << name_of(each.method) << offset;
    }
  }

  Matrix whole = x * 60;
  for (double& value : whole.values) value = std::round(value);
  EXPECT_EQ(intrinsic_dimension(context, whole, {.method = twonn}).undefined, 0);
}

TEST_P(Estimators, TwoNnOnFewRowsSaysToLowerK) {
  const Matrix x = random.gaussian(15, 3);
  EXPECT_ERROR(intrinsic_dimension(context, x, {.method = twonn}), InvalidInput, "lower k to 14");
  EXPECT_NEAR(intrinsic_dimension(context, x, {.k = 14, .method = twonn}).value,
              oracle_twonn(brute_force_knn(x, 2)), 1e-9);
}

TEST_P(Estimators, TiesByChanceStayInAFit) {
  Matrix x = random.gaussian(400, 6) * 30;
  for (double& value : x.values) value = std::round(value);
  // One row is certainly between two equally far ones.
  x = stack(x, Matrix::of({{300, 0, 0, 0, 0, 0}, {350, 0, 0, 0, 0, 0}, {400, 0, 0, 0, 0, 0}}));
  const DimensionResult result = intrinsic_dimension(context, x, {.method = twonn});
  EXPECT_EQ(result.undefined, 0);
  EXPECT_NEAR(result.value, oracle_twonn(brute_force_knn(x, 2)), 1e-9);
}

TEST_P(Estimators, CosineIsEuclideanOnUnitRows) {
  // With the offset, all angles are below 1e-3, and float32 products would rank them at random.
  for (const double offset : {0.0, 3000.0}) {
    const Stored x(sample_cloud(random, 500) + offset, ElementType::float32);
    const Stored queries(sample_cloud(random, 40) + offset, ElementType::float32);
    const Matrix unit = unit_rows(x.values());
    const KnnOptions options{.k = 9, .metric = Metric::cosine};
    for (auto [found, wanted] : {std::pair(knn(context, x, options), brute_force_knn(unit, 9)),
                                 {knn(context, x, queries, options),
                                  brute_force_knn(unit, unit_rows(queries.values()), 9)}}) {
      for (double& chord : wanted.distances) chord *= chord / 2;
      EXPECT_EQ(found.indices, wanted.indices);
      EXPECT_TRUE(all_near(found.distances, wanted.distances, 1e-10));
    }
    const DimensionOptions angles{.duplicate_tolerance = 0, .metric = Metric::cosine};
    EXPECT_TRUE(all_near(intrinsic_dimension(context, x, angles).local,
                         brute_force_dimension(unit, 20).local, 1e-9));
  }
}

TEST_P(Estimators, CosineIgnoresLengthsAndRefusesAZeroRow) {
  const Matrix corners = Matrix::of({{1e-200, 0}, {0, 3}, {-1e200, 0}, {5, 5}});
  const KnnResult found = knn(context, corners, {.k = 3, .metric = Metric::cosine});
  EXPECT_TRUE(all_near(Row(found.distances).first(3), {{1 - std::sqrt(0.5), 1, 2}}, 1e-15));

  Matrix x = sample_cloud(random, 100);
  const Matrix multiples = stack(stack(x, x * 3), x);
  EXPECT_EQ(intrinsic_dimension(context, multiples, {.metric = Metric::cosine}).duplicates, 200);
  EXPECT_EQ(knn(context, stack(x, x), {.k = 1, .metric = Metric::cosine}).distances,
            std::vector<double>(200));
  const Matrix with_zero = stack(stack(slice(x, 0, 57), Matrix(1, 24)), slice(x, 57, 43));
  EXPECT_ERROR(intrinsic_dimension(context, with_zero, {.metric = Metric::cosine}), InvalidInput,
               "row 57 of the data", "zero");
  EXPECT_ERROR(knn(context, x, with_zero, {.metric = Metric::cosine}), InvalidInput,
               "row 57 of queries");
}

TEST_P(Estimators, AnchorsAreSearchedAgainstAllTheDistinctRows) {
  const Matrix x = sample_cloud(random, 600);
  const KnnResult lists = brute_force_knn(x, 10);
  Matrix jittered = select(x, std::vector(700, 3));
  for (double& value : jittered.values) value *= 1 + 1e-7 * random.normal();
  // No repeats; few enough for longer lists to cover; and so many that every row is searched.
  for (const Matrix& repeats : {Matrix(0, 24), slice(x, 0, 400), jittered}) {
    for (const DimensionMethod method : {mle, twonn}) {
      const DimensionResult result = intrinsic_dimension(
          context, stack(x, repeats), {.k = 10, .method = method, .anchors = 90, .seed = 5});
      std::vector<std::int64_t> distinct = result.anchor_rows;
      ASSERT_EQ(distinct.size(), 90U);
      EXPECT_EQ(std::erase_if(distinct, [](auto row) { return row >= 600; }), result.duplicates);
      EXPECT_NEAR(result.value, oracle_value(lists_of(lists, distinct), method), 1e-9);
      EXPECT_EQ(std::ranges::count_if(result.local, [](double d) { return d > 0; }), 90);
      EXPECT_NEAR(result.local[distinct[0]], oracle_local(lists, mle)[distinct[0]], 1e-9);
    }
  }
  const auto anchors = [&](std::int64_t count, std::uint64_t seed) {
    return intrinsic_dimension(context, x, {.anchors = count, .seed = seed}).anchor_rows;
  };
  EXPECT_EQ(anchors(50, 1), anchors(50, 1));
  EXPECT_NE(anchors(50, 1), anchors(50, 2));
  EXPECT_TRUE(anchors(600, 1).empty());
}

TEST_P(Estimators, QueriesHaveTheDimensionOfTheDistinctRowsAroundThem) {
  const Matrix all = sample_cloud(random, 450);
  const Matrix x = slice(all, 0, 400);
  const Matrix queries = slice(all, 400, 50);
  const Matrix repeated = stack(x, select(x, std::vector(60, 11)));
  for (const Matrix& train : {x, repeated}) {
    Reference reference(context, train);
    for (const DimensionMethod method : {mle, mom, mada}) {
      const LocalDimensionResult result = reference.local_dimension(queries, {.method = method});
      EXPECT_TRUE(
          all_near(result.local, oracle_local(brute_force_knn(x, queries, 20), method), 1e-9));
      EXPECT_EQ(result.duplicates, train.rows - 400);
    }
    EXPECT_TRUE(all_near(reference.local_dimension(train, {.k = 7}).local,
                         reference.intrinsic_dimension({.k = 7}).local, 1e-12));
    EXPECT_TRUE(all_near(reference.local_dimension(queries, {.metric = Metric::cosine}).local,
                         oracle_local(brute_force_knn(unit_rows(x), unit_rows(queries), 20), mle),
                         1e-9));
  }
}

TEST_P(Estimators, EachClassIsMeasuredAlone) {
  const Matrix x = random.gaussian(305, 3);
  const Matrix test = random.gaussian(40, 3);
  std::vector<std::int64_t> labels(305, 99);
  std::vector<int> odd;
  for (int row = 0; row < 300; ++row) {
    labels[row] = row % 2 == 0 ? -4 : 7;
    if (row % 2 == 1) odd.push_back(row);
  }
  const DimensionResult result = intrinsic_dimension(context, x, {.labels = {labels}});
  EXPECT_EQ(result.value, intrinsic_dimension(context, x).value);
  ASSERT_EQ(result.by_class.size(), 3U);
  EXPECT_EQ(result.by_class[1].label, 7);
  EXPECT_TRUE(all_near(result.by_class[1].result.value().local,
                       brute_force_dimension(select(x, odd), 20).local, 1e-10));
  EXPECT_FALSE(result.by_class[2].result);
  EXPECT_TRUE(mentions(result.by_class[2].note, {"k = 20", "which is 5"}));

  const std::vector<std::int64_t> sevens(40, 7);
  const AnalysisResult analysis =
      analyze(context, x, test, {.labels = {labels}, .test_labels = {sevens}});
  EXPECT_FALSE(analysis.by_class.at(0).result.value().membership);
  const AnalysisResult& part = analysis.by_class.at(1).result.value();
  EXPECT_EQ(part.membership.value().status, hull_membership(context, select(x, odd), test).status);
  EXPECT_EQ(part.volume.log_volume, hull_volume(context, select(x, odd)).log_volume);

  EXPECT_ERROR(analyze(context, x, test, {.labels = {labels}}), InvalidInput, "need test_labels");
  EXPECT_ERROR(intrinsic_dimension(context, x, {.labels = {sevens}}), InvalidInput, "40 values",
               "305 rows");
}

TEST_P(Estimators, FittedMethodsAreTheSameUnderEitherMean) {
  const Matrix x = sample_cloud(random, 200);
  for (const DimensionMethod method : {twonn, gride}) {
    EXPECT_EQ(intrinsic_dimension(context, x, {.pooling = Pooling::mean, .method = method}).value,
              intrinsic_dimension(context, x, {.method = method}).value);
  }
}

TEST_P(Estimators, OptionsThatDoNotApplyAreRefused) {
  const Matrix x = sample_cloud(random, 50);
  EXPECT_ERROR(intrinsic_dimension(context, x, {.pooling = Pooling::median, .method = gride}),
               InvalidInput, "gride", "median pooling");
  EXPECT_ERROR(intrinsic_dimension(context, x, {.anchors = 1}), InvalidInput, "anchors");
  EXPECT_ERROR(Reference(context, x).local_dimension(x, {.method = twonn}), InvalidInput, "twonn");
}

// Over 150 fresh sets, the spread is within 25% of its true value with a probability of 0.9999.
TEST_P(EstimatorErrorBars, MatchTheSpreadOverFreshData) {
  constexpr int sets = 150;
  for (const std::int64_t anchors : {60, 600}) {
    std::vector<Matrix> values(all_methods.size(), Matrix(sets, 1));
    std::vector<double> reported(all_methods.size());
    for (int set = 0; set < sets; ++set) {
      const DimensionResult result = intrinsic_dimension(context, random.sphere(600, 5),
                                                         {.anchors = anchors, .all_methods = true});
      for (std::size_t i = 0; i < all_methods.size(); ++i) {
        values[i](set, 0) = result.by_method[i].value;
        reported[i] += result.by_method[i].std_error / sets;
      }
    }
    for (std::size_t i = 0; i < all_methods.size(); ++i) {
      EXPECT_NEAR(radius(values[i]) / reported[i], 0.95, 0.4) << name_of(all_methods[i]) << anchors;
    }
  }
}

}  // namespace
}  // namespace hullscope::test
