// TLE, ESS, MiND_ML, DANCo and PH, against their papers' definitions on brute-force neighbours.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/clouds.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {
namespace {

using enum DimensionMethod;

BACK_END_SUITE(NeighbourhoodMethods, every_back_end());
BACK_END_SUITE(NeighbourhoodRules, fast_back_ends());

constexpr std::array neighbourhood_methods{tle, ess, mind_ml, danco, ph};

/// Each row's neighbours, less the row itself.
std::vector<Matrix> neighbourhoods_of(const Matrix& x, int k) {
  const std::vector<std::int64_t> indices = brute_force_knn(x, k).indices;
  std::vector<Matrix> all;
  for (auto first = indices.begin(); first != indices.end(); first += k) {
    all.push_back(select(x, {first, first + k}) - slice(x, static_cast<int>(all.size()), 1));
  }
  return all;
}

/// The MLE over the distances from the centre and from each neighbour, to every other neighbour and
/// its reflection. Each is a share of the way to the ball's surface in that direction.
double tight_estimate(const Matrix& around) {
  const double squared_radius = dot(around.row(around.rows - 1), around.row(around.rows - 1));
  const Matrix centres = stack(around, Matrix(1, around.columns));
  double logs = 0;
  int count = 0;
  for (const Matrix& targets : {around, around * -1}) {
    for (int from = 0; from < centres.rows; ++from) {
      const Matrix steps = targets - slice(centres, from, 1);
      for (int to = 0; to < steps.rows; ++to) {
        if (to == from) continue;
        // The positive root of |centre + t step|^2 = radius^2.
        const double a = dot(steps.row(to), steps.row(to));
        const double b = dot(steps.row(to), centres.row(from));
        const double c = dot(centres.row(from), centres.row(from)) - squared_radius;
        logs += std::log((std::sqrt(b * b - a * c) - b) / a);
        ++count;
      }
    }
  }
  return count / logs;
}

double skewness_estimate(const Matrix& around) {
  const Matrix offsets = around - centroid(around);
  const Matrix products = offsets * transposed(offsets);
  double sines = 0;
  double weights = 0;
  for (int i = 0; i < offsets.rows; ++i) {
    for (int j = 0; j < i; ++j) {
      const double weight = std::sqrt(products(i, i) * products(j, j));
      sines += weight * std::sin(std::acos(products(i, j) / weight));
      weights += weight;
    }
  }
  const auto expected = [](double d) {
    return d == 1 ? 0
                  : std::pow(std::tgamma(d / 2), 2) / std::tgamma((d + 1) / 2) /
                        std::tgamma((d - 1) / 2);
  };
  int d = 1;
  while (expected(d + 1) < sines / weights) ++d;
  return d + (sines / weights - expected(d)) / (expected(d + 1) - expected(d));
}

/// The length of the minimum spanning tree of some rows, by Prim's algorithm.
double tree_length(const Matrix& distances, std::vector<int> rows) {
  std::vector<double> nearest(rows.size(), std::numeric_limits<double>::infinity());
  double total = 0;
  for (std::size_t left = rows.size() - 1; left > 0; --left) {
    const double* from = distances.row(rows[left]).data();
    std::size_t next = 0;
    for (std::size_t i = 0; i < left; ++i) {
      if (from[rows[i]] < nearest[i]) nearest[i] = from[rows[i]];
      if (nearest[i] < nearest[next]) next = i;
    }
    total += nearest[next];
    std::swap(rows[next], rows[left - 1]);
    std::swap(nearest[next], nearest[left - 1]);
  }
  return total;
}

/// The power of the number of rows by which the trees of independent random subsets grow.
double tree_power(Random& random, const Matrix& x) {
  Matrix distances(x.rows, x.rows);
  for (int i = 0; i < x.rows; ++i) {
    for (int j = 0; j < x.rows; ++j) distances(i, j) = distance(x.row(i), x.row(j));
  }
  Matrix logs(10 * (x.rows / 2), 2);
  for (int subset = 0; subset < logs.rows; ++subset) {
    std::vector<int> rows = random.permutation(x.rows);
    rows.resize(x.rows - subset / 10);
    logs(subset, 0) = std::log(rows.size());
    logs(subset, 1) = std::log(tree_length(distances, rows));
  }
  const Matrix centred = transposed(logs - centroid(logs));
  return dot(centred.row(0), centred.row(1)) / dot(centred.row(0), centred.row(0));
}

TEST_P(NeighbourhoodMethods, TleAndEssFollowTheirDefinitions) {
  const Matrix x = random.low_rank(70, 11, 4, 0.05) + 1000;
  for (const int k : {3, 8, 21}) {
    std::vector<double> tight;
    std::vector<double> skewed;
    for (const Matrix& around : neighbourhoods_of(x, k)) {
      tight.push_back(tight_estimate(around));
      skewed.push_back(skewness_estimate(around));
    }
    const DimensionResult found = intrinsic_dimension(context, x, {.k = k, .method = tle});
    EXPECT_TRUE(all_near(found.local, tight, 1e-5)) << k;
    EXPECT_NEAR(found.value, std::accumulate(tight.begin(), tight.end(), 0.0) / x.rows, 1e-5);
    EXPECT_TRUE(
        all_near(intrinsic_dimension(context, x, {.k = k, .method = ess}).local, skewed, 1e-5));
  }
}

TEST_P(NeighbourhoodMethods, MindMaximisesItsLikelihoodUpToItsLimit) {
  const Matrix x = random.gaussian(200, 40);
  const std::vector<double> distances = brute_force_knn(x, 21).distances;
  const auto likelihood = [&](double d) {
    double sum = 0;
    for (std::size_t first = 0; first < distances.size(); first += 21) {
      const double ratio = distances[first] / distances[first + 20];
      sum += std::log(20 * d * std::pow(ratio, d - 1) * std::pow(1 - std::pow(ratio, d), 19));
    }
    return sum;
  };
  const DimensionResult free =
      intrinsic_dimension(context, x, {.method = mind_ml, .max_dimension = 99});
  EXPECT_GT(likelihood(free.value), likelihood(free.value + 1e-4));
  EXPECT_GT(likelihood(free.value), likelihood(free.value - 1e-4));
  EXPECT_FALSE(free.at_max_dimension);
  const DimensionResult held = intrinsic_dimension(context, x, {.method = mind_ml});
  EXPECT_EQ(held.value, 10);
  EXPECT_TRUE(held.at_max_dimension);
  EXPECT_EQ(held.by_k.size(), 19U);
}

TEST_P(NeighbourhoodRules, DancoFindsTheDimensionOfABall) {
  for (const int d : {3, 7, 20}) {
    // Two fewer coordinates of a sphere are uniform in a ball.
    const Matrix ball = transposed(slice(transposed(random.sphere(1500, d + 2)), 0, d));
    const Matrix x = beside(ball, Matrix(ball.rows, 30));
    EXPECT_NEAR(intrinsic_dimension(context, x, {.method = danco}).value, d, 0.2 * d);
  }
}

TEST_P(NeighbourhoodRules, OneFarRowHardlyMovesDanco) {
  const Matrix x = beside(random.gaussian(500, 14), Matrix(500, 30));
  const double plain = intrinsic_dimension(context, x, {.method = danco}).value;
  const Matrix with_far = stack(x, random.gaussian(1, 44) * 10);
  EXPECT_NEAR(intrinsic_dimension(context, with_far, {.method = danco}).value, plain, 0.1 * plain);
}

TEST_P(NeighbourhoodRules, FarRowsAndFarClustersHardlyMovePh) {
  const Matrix x = beside(random.gaussian(500, 5), Matrix(500, 30));
  const double plain = intrinsic_dimension(context, x, {.method = ph}).value;
  for (const double far : {10.0, 100.0, 1e4}) {
    for (const Matrix& more :
         {random.gaussian(1, 35) * far, beside(random.gaussian(500, 5), Matrix(500, 30)) + far}) {
      EXPECT_NEAR(intrinsic_dimension(context, stack(x, more), {.method = ph}).value, plain,
                  0.1 * plain);
    }
  }
}

// Clusters have edges between them that no list of neighbours holds. These are short enough to
// count.
TEST_P(NeighbourhoodRules, PhHasTheTreesOfRandomSubsets) {
  const Matrix clusters =
      stack(stack(random.uniform(50, 3), random.uniform(50, 3) + 1.8), random.uniform(50, 3) + 3.8);
  for (const Matrix& x : {clusters, random.uniform(90, 2)}) {
    EXPECT_NEAR(1 - 1 / intrinsic_dimension(context, x, {.method = ph}).value,
                tree_power(random, x), 0.03);
  }
}

TEST_P(NeighbourhoodRules, RepeatsAndUnitsChangeNothing) {
  const Matrix x = random.low_rank(160, 9, 4, 0.02);
  const Matrix repeated = stack(x, slice(x, 5, 12) + random.gaussian(12, 9) * 1e-7);
  for (const DimensionMethod method : neighbourhood_methods) {
    const double value = intrinsic_dimension(context, x, {.method = method}).value;
    for (const Matrix& same : {repeated, stack(x, x), x * 1e-16, x * 1e16}) {
      const DimensionResult found = intrinsic_dimension(context, same, {.method = method});
      EXPECT_NEAR(found.value, value, 1e-5) << name_of(method);
      EXPECT_EQ(found.duplicates, same.rows - x.rows);
    }
    EXPECT_ERROR(intrinsic_dimension(context, identity(120), {.method = method}), InvalidInput,
                 "equally far");
  }
}

TEST_P(NeighbourhoodRules, ASmallSetLowersOnlyTheDefaultK) {
  const Matrix x = random.gaussian(60, 5);
  const Matrix repeated = stack(x, slice(x, 0, 2));
  EXPECT_EQ(intrinsic_dimension(context, repeated, {.method = ess}).k, 59);
  EXPECT_EQ(intrinsic_dimension(context, slice(x, 0, 15), {.method = mind_ml}).k, 13);
  EXPECT_ERROR(intrinsic_dimension(context, repeated, {.k = 59, .method = mind_ml}), InvalidInput,
               "61 distinct rows", "there are 60");
  EXPECT_ERROR(intrinsic_dimension(context, slice(x, 0, 4), {.method = danco}), InvalidInput,
               "5 distinct rows");
  EXPECT_ERROR(intrinsic_dimension(context, x, {.k = 2, .method = ess}), InvalidInput,
               "at least 3");
  EXPECT_ERROR(intrinsic_dimension(context, x, {.max_dimension = 5}), InvalidInput, "not mle");
}

TEST_P(NeighbourhoodRules, ManyCloudsEqualTheSingleCalls) {
  const std::vector<Stored> stored = varied_clouds(random, 60);
  const std::vector<MatrixView> clouds(stored.begin(), stored.end());
  for (const DimensionMethod method : neighbourhood_methods) {
    DimensionOptions options{.k = 6, .method = method};
    if (method == danco) options.max_dimension = 6;
    EXPECT_EQ(clouds_that_differ(context, clouds, options), "") << name_of(method);
  }
}

}  // namespace
}  // namespace hullscope::test
