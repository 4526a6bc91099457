#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/hull_oracles.hpp"
#include "tests/support/principal_axes.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Membership, every_back_end());
BACK_END_SUITE(LargeMembership, fast_back_ends());

/// Points at `gauge` times the way from the centroid of `train` to each of `boundary`.
Matrix at_gauge(const Matrix& train, const Matrix& boundary, double gauge) {
  return boundary * gauge + centroid(train) * (1 - gauge);
}

void expect_boundary_resolved(Context& context, const Matrix& train, const Matrix& directions) {
  const Matrix boundary = boundary_points(train, directions);
  for (const double gap : {1e-2, 1e-5}) {
    SCOPED_TRACE(testing::Message() << train.columns << " columns, gap " << gap);
    EXPECT_TRUE(all_are(Status::inside,
                        certified_membership(context, train, at_gauge(train, boundary, 1 - gap))));
    EXPECT_TRUE(all_are(Status::outside,
                        certified_membership(context, train, at_gauge(train, boundary, 1 + gap))));
  }
  // GLPK's own points may be a few roundings outside.
  EXPECT_TRUE(all_are(Status::inside,
                      certified_membership(context, train, at_gauge(train, boundary, 1 - 1e-12))));
}

std::vector<double> oracle_distances(const Matrix& train, const Matrix& test) {
  std::vector<double> distances;
  for (int q = 0; q < test.rows; ++q) distances.push_back(distance_to_hull(train, test.row(q)));
  return distances;
}

void expect_distances(Context& context, const Matrix& train, const Matrix& test) {
  const MembershipResult result = certified_membership(context, train, test, {.distances = true});
  ASSERT_TRUE(all_near(result.distances, oracle_distances(train, test), 1e-6, 1e-6));
  for (int q = 0; q < test.rows; ++q) EXPECT_EQ(result.distances[q] == 0, result.inside[q] == 1);
}

TEST_P(Membership, AgreesWithGlpk) {
  for (const auto& [rows, width] :
       {std::pair(2, 1), {50, 1}, {3, 2}, {127, 2}, {128, 3}, {257, 5}, {12, 9}, {400, 17}}) {
    const Matrix train = random.gaussian(rows, width);
    const Matrix test = mixed_queries(random, train, 65);
    const MembershipResult result = certified_membership(context, train, test);
    EXPECT_TRUE(has_verdicts(result, glpk_membership(train, test))) << rows << " x " << width;
    EXPECT_EQ(result.rank, width);
  }
}

TEST_P(Membership, QueriesNearTheBoundary) {
  for (const auto& [rows, width] : {std::pair(100, 2), {1100, 6}, {300, 20}}) {
    const Matrix train = random.gaussian(rows, width);
    expect_boundary_resolved(context, train, random.gaussian(30, width));
  }
}

// Without certificates, most of a large batch is settled by the witnesses of other queries.
TEST_P(LargeMembership, ManyQueriesInAFewDimensions) {
  for (const int width : {1, 2, 3, 5}) {
    const Matrix train = width == 3 ? lattice(5, 3) : random.gaussian(150, width);
    const Matrix boundary = boundary_points(train, random.gaussian(60, width));
    // Enough for a GPU, which solves thousands at a time, to share simplices too.
    const Matrix inside =
        stack(random.mixtures(train, 20000, 2), at_gauge(train, boundary, 1 - 1e-5));
    Matrix queries = inside;
    for (double gap = 1e-5; gap < 10; gap *= 1.2)
      queries = stack(std::move(queries), at_gauge(train, boundary, 1 + gap));
    const MembershipResult result = hull_membership(context, train, queries);
    std::vector expected(inside.rows, Status::inside);
    expected.resize(queries.rows, Status::outside);
    EXPECT_TRUE(has_verdicts(result, expected)) << width;
  }
}

// Each facet holds many rows, so the linear programs are degenerate.
TEST_P(Membership, QueriesNearTheBoundaryOfALattice) {
  expect_boundary_resolved(context, lattice(3, 6), random.gaussian(40, 6));
}

TEST_P(Membership, EveryElementTypeGivesTheVerdictsOfItsValues) {
  for (const ElementType type :
       {ElementType::float32, ElementType::float16, ElementType::bfloat16}) {
    const Stored train(random.gaussian(300, 5), type);
    const Stored test(random.gaussian(100, 5), type);
    EXPECT_TRUE(has_verdicts(hull_membership(context, train, test),
                             certified_membership(context, train.values(), test.values()).status));
  }
}

TEST_P(Membership, ToleranceSetsTheWidthOfTheBand) {
  // A cube's vertices have unit covariance, so whitened units are the caller's.
  const Matrix train = cube(3).vertices;
  const Matrix test = Matrix::of({{1.004, 0.2, 0}, {1.011, 0.2, 0}});
  const MembershipResult loose = certified_membership(context, train, test, {.tolerance = 0.01});
  EXPECT_TRUE(has_verdicts(loose, {Status::inside, Status::outside}));
  EXPECT_EQ(loose.tolerance, 0.01);
  const MembershipResult tight = certified_membership(context, train, test, {.tolerance = 0});
  EXPECT_TRUE(all_are(Status::outside, tight));
  EXPECT_GT(tight.tolerance, 0);
}

TEST_P(Membership, RankToleranceDecidesWhatIsFlat) {
  const Matrix train = random.low_rank(300, 6, 3, 1e-3);
  EXPECT_EQ(hull_membership(context, train, train).rank, 6);
  const MembershipResult flat = hull_membership(context, train, train, {.rank_tolerance = 0.1});
  EXPECT_EQ(flat.rank, 3);
  EXPECT_TRUE(all_are(Status::inside, flat));
}

TEST_P(Membership, CountsAndWilsonInterval) {
  const Matrix segment = Matrix::of({{0}, {1}});
  for (const int inside : {0, 1, 13, 40}) {
    const Matrix test = stack(Matrix(inside, 1) + 0.5, Matrix(40 - inside, 1) + 2.0);
    const MembershipResult result = hull_membership(context, segment, test);
    const double share = inside / 40.0;
    EXPECT_EQ(result.rows, 40);
    EXPECT_EQ(result.inside_count, inside);
    EXPECT_EQ(result.probability, share);
    std::vector<std::uint8_t> flags(inside, 1);
    flags.resize(40);
    EXPECT_EQ(result.inside, flags);
    // Wilson's limits are the two roots of (share - p)^2 = z^2 p (1 - p) / n.
    const double z = 1.959963984540054;
    for (const double p : result.interval) {
      EXPECT_NEAR((share - p) * (share - p), z * z * p * (1 - p) / 40, 1e-8);
    }
    EXPECT_GT(result.interval[1], result.interval[0] + 0.05);
  }
}

TEST_P(Membership, ExtrasComeOnlyOnRequest) {
  const Matrix train = random.gaussian(50, 3);
  const MembershipResult result = hull_membership(context, train, mixed_queries(random, train, 5));
  EXPECT_TRUE(result.distances.empty());
  EXPECT_TRUE(result.residuals.empty());
  EXPECT_TRUE(result.certificates.empty());
  EXPECT_FALSE(result.components);
  EXPECT_EQ(result.explained_variance, 1);
  EXPECT_EQ(result.note, "");
}

TEST_P(Membership, OutputBuffersReplaceTheVectors) {
  const Matrix train = random.gaussian(50, 4);
  const Matrix test = mixed_queries(random, train, 20);
  const MembershipResult expected = hull_membership(context, train, test, {.distances = true});
  std::vector<Status> status(40, Status::undecided);
  std::vector<double> distances(40, -1);
  const MembershipResult result = hull_membership(context, train, test,
                                                  {.distances = true,
                                                   .status_out = {status.data(), 40},
                                                   .distances_out = {distances.data(), 40}});
  EXPECT_TRUE(has_verdicts(expected, status));
  EXPECT_TRUE(all_near(distances, expected.distances, 1e-6));
  EXPECT_EQ(result.inside_count, expected.inside_count);
  EXPECT_EQ(result.status.size() + result.inside.size() + result.distances.size(), 0);
}

// Stretched columns show whether distances are Euclidean in the caller's own coordinates.
TEST_P(Membership, DistancesMatchLeastSquares) {
  for (const auto& [rows, width] : {std::pair(20, 1), {200, 3}, {300, 12}, {10, 30}, {1, 4}}) {
    SCOPED_TRACE(testing::Message() << rows << " x " << width);
    const Affine map = random.affine(width, 30);
    const Matrix train = random.gaussian(rows, width);
    const Matrix test = mixed_queries(random, train, 20);
    expect_distances(context, map(train), map(stack(test, random.gaussian(5, width) * 1e4)));
  }
}

TEST_P(Membership, DistancesToFlatData) {
  const Matrix embedding = random.isometry(3, 10);
  const Matrix train = random.gaussian(200, 3) * embedding;
  const Matrix in_plane = random.gaussian(20, 3) * embedding * 2.0;
  expect_distances(context, train, stack(in_plane, random.gaussian(20, 10)));
}

TEST_P(Membership, ComponentsMeasureInThePrincipalSubspace) {
  const Affine map = random.affine(12, 10);
  const Matrix train = map(random.gaussian(400, 12));
  const Matrix test = map(random.gaussian(80, 12) * 1.3);
  for (const int components : {1, 3, 6}) {
    SCOPED_TRACE(components);
    const PrincipalAxes principal(train, components);
    const Matrix flat_train = principal.project(train);
    const Matrix flat_test = principal.project(test);
    const MembershipResult result =
        certified_membership(context, train, test, {.components = components, .distances = true});
    EXPECT_EQ(result.components, components);
    EXPECT_EQ(result.rank, components);
    EXPECT_NEAR(result.explained_variance, principal.explained_variance, 1e-9);
    EXPECT_TRUE(has_verdicts(result, glpk_membership(flat_train, flat_test)));
    EXPECT_TRUE(all_near(result.distances, oracle_distances(flat_train, flat_test), 1e-6, 1e-6));

    const Matrix shadows = flat_test * principal.axes + principal.centre;
    std::vector<double> residuals;
    for (int q = 0; q < test.rows; ++q) residuals.push_back(distance(test.row(q), shadows.row(q)));
    EXPECT_TRUE(all_near(result.residuals, residuals, 1e-8));
  }
}

TEST_P(Membership, ComponentsBeyondTheRankAddNoDimensions) {
  const Matrix embedding = random.isometry(3, 10);
  const Matrix train = random.gaussian(100, 3);
  const Matrix test = mixed_queries(random, train, 30);
  const MembershipResult result =
      certified_membership(context, train * embedding, test * embedding, {.components = 6});
  EXPECT_EQ(result.rank, 3);
  EXPECT_TRUE(has_verdicts(result, glpk_membership(train, test)));
}

TEST_P(LargeMembership, AgreesWithGlpk) {
  const Matrix train = random.gaussian(4100, 11);
  const Matrix test = random.gaussian(260, 11);
  EXPECT_TRUE(
      has_verdicts(certified_membership(context, train, test), glpk_membership(train, test)));
}

TEST_P(LargeMembership, WideDataWithMostQueriesInside) {
  for (const auto& [rows, width, spread] :
       {std::tuple(3000, 32, 0.40), {2100, 64, 0.24}, {1100, 130, 0.122}}) {
    const Matrix train = random.gaussian(rows, width);
    const Matrix test = random.gaussian(130, width) * spread;
    const MembershipResult result = certified_membership(context, train, test);
    EXPECT_GT(result.probability, 0.5) << width << " columns";
    const std::vector<Status> expected = glpk_membership(train, slice(test, 0, 3));
    EXPECT_TRUE(std::equal(expected.begin(), expected.end(), result.status.begin()));
  }
}

TEST_P(LargeMembership, QueriesNearTheBoundaryOfWideData) {
  const Matrix train = random.gaussian(2100, 48);
  expect_boundary_resolved(context, train, random.gaussian(8, 48));
}

// The queries run from deep inside to far outside, so their verdicts take from one scan to many.
TEST_P(LargeMembership, EveryVerdictInWideEmbeddingsHasItsWitness) {
  const Matrix all = random.low_rank(2600, 140, 6, 0.02);
  const Matrix train = slice(all, 0, 2500);
  const Matrix centres = random.mixtures(train, 100, 200);
  Matrix test = centres;
  for (const double share : {0.1, 0.3, 1.0})
    test = stack(test, centres * (1 - share) + slice(all, 2500, 100) * share);
  const MembershipResult result = certified_membership(context, train, test);
  EXPECT_GE(result.inside_count, 100);
  EXPECT_LE(result.inside_count, 300);
}

// At this rank a call without certificates tries the queries in the caller's coordinates first.
TEST_P(LargeMembership, VerdictsWithoutWhiteningMatchTheCertifiedOnes) {
  const Matrix all = random.low_rank(940, 264, 6, 0.2);
  const Matrix train = slice(all, 0, 900);
  const Matrix test = stack(stack(slice(all, 900, 40), slice(all, 0, 2)), centroid(train));
  const MembershipResult certified = certified_membership(context, train, test);
  EXPECT_EQ(certified.inside_count, 3);
  EXPECT_TRUE(has_verdicts(hull_membership(context, train, test), certified.status));
}

TEST_P(LargeMembership, ThousandsOfQueries) {
  const Matrix train = random.low_rank(2100, 8, 4, 0.1);
  const Matrix test = stack(mixed_queries(random, train, 4000), train);
  const MembershipResult result = certified_membership(context, train, test);
  EXPECT_GE(result.inside_count, 4000 + train.rows);
}

TEST_P(LargeMembership, DistancesInWideEmbeddings) {
  const Matrix all = random.low_rank(3030, 100, 8, 0.05);
  expect_distances(context, slice(all, 0, 3000), slice(all, 3000, 30));
}

// Theorem 6.2 of the paper gives the probability that a N(0, variance I) point is outside the hull
// of n standard normal points. It is an average over training sets, so each batch gets a fresh one.
TEST_P(LargeMembership, GaussianProbabilityFollowsTheTheorem) {
  struct Case {
    int rows, width;
    double variance, outside;
  };
  constexpr int sets = 150;
  for (const auto& [rows, width, variance, outside] :
       {Case{10, 1, 1, 0.181818181818}, Case{20, 2, 1, 0.318901232934},
        Case{100, 5, 1, 0.569060880559}, Case{100, 9, 0.25, 0.285101226025},
        Case{1000, 10, 1, 0.737117809861}}) {
    Matrix shares(sets, 1);
    for (double& share : shares.values) {
      const Matrix train = random.gaussian(rows, width);
      const Matrix test = random.gaussian(60, width) * std::sqrt(variance);
      share = 1 - hull_membership(context, train, test).probability;
    }
    const double std_error = radius(shares) / std::sqrt(sets - 1);
    EXPECT_NEAR(centroid(shares)(0, 0), outside, 5 * std_error) << rows << " x " << width;
    EXPECT_LT(std_error, 0.015);
  }
}

// At variance 0 the theorem gives 0.0307142, and 1,000 trials a count from 11 to 55.
TEST_P(LargeMembership, TheOriginIsOutsideAsOftenAsTheTheoremSays) {
  std::int64_t outside = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    outside += 1 - hull_membership(context, random.gaussian(30, 10), Matrix(1, 10)).inside_count;
  }
  EXPECT_GE(outside, 11);
  EXPECT_LE(outside, 55);
}

// So many rows vary little from set to set: the noise is nearly all binomial, 0.011 here.
TEST_P(LargeMembership, GaussianProbabilityOfALargeSet) {
  const Matrix train = random.gaussian(60000, 16);
  const MembershipResult result = hull_membership(context, train, random.gaussian(2000, 16));
  EXPECT_EQ(result.undecided, 0);
  EXPECT_NEAR(1 - result.probability, 0.6256758959, 0.05);
}

}  // namespace
}  // namespace hullscope::test
