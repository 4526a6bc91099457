// Degenerate and badly scaled input, under default settings.

#include <cmath>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/hull_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(HardMembership, every_back_end());

/// Training rows, and queries on both sides of their hull but none within 1% of its boundary.
struct ClearCase {
  ClearCase(Random& random, int rows, int width) : train(random.gaussian(rows, width)) {
    const Matrix boundary = boundary_points(train, random.gaussian(40, width)) - centroid(train);
    for (const double gauge : {0.3, 0.99, 1.01, 3.0}) {
      test = stack(test, boundary * gauge + centroid(train));
      verdicts.resize(test.rows, gauge < 1 ? Status::inside : Status::outside);
    }
  }

  Matrix train;
  Matrix test;
  std::vector<Status> verdicts;
};

TEST_P(HardMembership, TrainingRowsAreInside) {
  for (const Matrix& train :
       {random.gaussian(500, 3), random.gaussian(300, 40), random.sphere(1100, 8), lattice(4, 4)}) {
    EXPECT_TRUE(all_are(Status::inside, certified_membership(context, train, train)));
  }
}

// In 30 dimensions nearly every pair of 100 rows spans an edge.
TEST_P(HardMembership, MidpointsOfEdgesAreInside) {
  const Matrix train = random.gaussian(100, 30);
  const Matrix midpoints = (train + random.shuffled(train)) * 0.5;
  EXPECT_TRUE(all_are(Status::inside, certified_membership(context, train, midpoints)));

  const Stored single(train, ElementType::float32);
  const Stored rounded(midpoints, ElementType::float32);
  EXPECT_TRUE(
      all_are(Status::inside, certified_membership(context, single.values(), rounded.values())));

  const Matrix vertices = cube(6).vertices;
  EXPECT_TRUE(all_are(Status::inside,
                      certified_membership(context, vertices, scale_column(vertices, 2, 0))));
}

TEST_P(HardMembership, EachVertexOfACubeIsOutsideTheOthers) {
  const Matrix vertices = cube(8).vertices;
  for (int i = 0; i < vertices.rows; ++i) {
    EXPECT_TRUE(all_are(Status::outside, certified_membership(context, without_row(vertices, i),
                                                              slice(vertices, i, 1))));
  }
}

TEST_P(HardMembership, RoundedFlatDataKeepsItsRankAndVerdicts) {
  const ClearCase clear(random, 500, 3);
  const Matrix embedding = random.isometry(3, 64);
  const Matrix train = clear.train * embedding;
  const Matrix test = clear.test * embedding;
  const Stored single_train(train, ElementType::float32);
  const Stored single_test(test, ElementType::float32);
  for (const MembershipResult& result :
       {certified_membership(context, train, test),
        hull_membership(context, single_train, single_test),
        certified_membership(context, single_train.values(), single_test.values()),
        certified_membership(context, through_text(train, 6), through_text(test, 6)),
        certified_membership(context, through_text(train, 9), through_text(test, 9))}) {
    EXPECT_EQ(result.rank, 3);
    EXPECT_TRUE(has_verdicts(result, clear.verdicts));
  }
}

TEST_P(HardMembership, AQueryOffTheAffineHullIsOutside) {
  const Matrix train = random.low_rank(300, 20, 3, 0);
  const Matrix test = random.sphere(20, 20) * 1e-2 + centroid(train);
  EXPECT_TRUE(all_are(Status::outside, certified_membership(context, train, test)));
}

TEST_P(HardMembership, ConstantColumnsLowerTheRank) {
  const ClearCase clear(random, 200, 4);
  const Matrix constants = Matrix::of({{0, 7.3}});
  const Matrix train = beside(clear.train, Matrix(clear.train.rows, 2) + constants);
  const Matrix test = beside(clear.test, Matrix(clear.test.rows, 2) + constants);
  const MembershipResult result = certified_membership(context, train, test);
  EXPECT_EQ(result.rank, 4);
  EXPECT_TRUE(has_verdicts(result, clear.verdicts));
  for (const Matrix& change :
       {Matrix::of({{0, 0, 0, 0, 1e-9, 0}}), Matrix::of({{0, 0, 0, 0, -5, 0}}),
        Matrix::of({{0, 0, 0, 0, 0, 1e-3}})}) {
    EXPECT_TRUE(all_are(Status::outside, certified_membership(context, train, test + change)));
  }
}

TEST_P(HardMembership, FewerRowsThanColumns) {
  const Matrix train = random.gaussian(10, 50);
  const Matrix within = random.mixtures(train, 20, 6);
  const MembershipResult result = certified_membership(context, train, within);
  EXPECT_EQ(result.rank, 9);
  EXPECT_TRUE(all_are(Status::inside, result));
  const Matrix beyond_vertices = train * 1.01 - centroid(train) * 0.01;
  const Matrix test = stack(beyond_vertices, random.gaussian(20, 50));
  EXPECT_TRUE(all_are(Status::outside, certified_membership(context, train, test)));
}

TEST_P(HardMembership, OneRowOrAllRowsEqual) {
  for (const Matrix& point : {random.gaussian(1, 5), Matrix(1, 5)}) {
    for (const int rows : {1, 300}) {
      const MembershipResult result =
          certified_membership(context, Matrix(rows, 5) + point, stack(point, point + 1e-3));
      EXPECT_EQ(result.rank, 0);
      EXPECT_TRUE(has_verdicts(result, {Status::inside, Status::outside}));
    }
  }
}

TEST_P(HardMembership, OneRowOfAnySize) {
  for (const double size : {1e-200, 1e200}) {
    const Matrix point = Matrix::of({{3 * size, 4 * size}});
    const MembershipResult result =
        certified_membership(context, point, stack(point, point * 2), {.distances = true});
    EXPECT_TRUE(all_near(result.distances, std::vector{0.0, 5 * size}, 1e-12));
  }
}

TEST_P(HardMembership, RepeatedTrainingRowsChangeNothing) {
  const ClearCase clear(random, 60, 7);
  const Matrix train = stack(clear.train, random.mixtures(clear.train, 1500, 1));
  EXPECT_TRUE(has_verdicts(certified_membership(context, train, clear.test), clear.verdicts));
}

TEST_P(HardMembership, ScaleChangesNothing) {
  const ClearCase clear(random, 300, 6);
  for (const double scale : {1e-20, 1e20}) {
    EXPECT_TRUE(has_verdicts(certified_membership(context, clear.train * scale, clear.test * scale),
                             clear.verdicts));
    const Stored train(clear.train * scale, ElementType::float32);
    const Stored test(clear.test * scale, ElementType::float32);
    EXPECT_TRUE(has_verdicts(hull_membership(context, train, test), clear.verdicts));
  }
}

TEST_P(HardMembership, ColumnsInVeryDifferentUnits) {
  const ClearCase clear(random, 300, 6);
  const Matrix units = scale_column(scale_column(identity(6), 0, 1e7), 3, 1e-6);
  const MembershipResult result =
      certified_membership(context, clear.train * units, clear.test * units);
  EXPECT_EQ(result.rank, 6);
  EXPECT_TRUE(has_verdicts(result, clear.verdicts));
}

TEST_P(HardMembership, ALargeOffsetChangesNothing) {
  const ClearCase clear(random, 300, 6);
  EXPECT_TRUE(has_verdicts(certified_membership(context, clear.train + 1e6, clear.test + 1e6),
                           clear.verdicts));
}

TEST_P(HardMembership, QueriesFarOutsideTheData) {
  const ClearCase clear(random, 2100, 6);
  for (const double length : {1e6, 1e40, 1e129}) {
    std::vector<Status> verdicts = clear.verdicts;
    verdicts.resize(verdicts.size() + 20, Status::outside);
    const Matrix test = stack(clear.test, random.sphere(20, 6) * length);
    const MembershipResult result =
        certified_membership(context, clear.train, test, {.distances = true});
    EXPECT_TRUE(has_verdicts(result, verdicts));
    EXPECT_NEAR(result.distances.back() / length, 1, 1e-5);
  }
}

TEST_P(HardMembership, UnitLengthRowsAreOutsideAndTheNoteSaysWhy) {
  const Stored train(random.sphere(1100, 8), ElementType::float32);
  const Stored test(random.sphere(100, 8), ElementType::float32);
  const MembershipResult result = certified_membership(context, train.values(), test.values());
  EXPECT_TRUE(all_are(Status::outside, result));
  EXPECT_TRUE(mentions(result.note, {"length", "distances"}));
}

TEST_P(HardMembership, ATimeLimitLeavesRowsUndecidedAndNeverGuesses) {
  const ClearCase clear(random, 400, 12);
  context.set_max_seconds(0);
  const MembershipResult result =
      hull_membership(context, clear.train, clear.test, {.distances = true, .certificates = true});
  EXPECT_GT(result.undecided, 0);
  for (int q = 0; q < clear.test.rows; ++q) {
    if (result.status[q] != Status::undecided) {
      EXPECT_EQ(result.status[q], clear.verdicts[q]);
      continue;
    }
    EXPECT_EQ(result.inside[q], 0);
    EXPECT_TRUE(std::isnan(result.distances[q]));
    EXPECT_TRUE(result.certificates[q].weights.empty() && result.certificates[q].normal.empty());
  }
  // Half of the queries are inside, and the interval allows for any verdict on the undecided.
  EXPECT_LT(result.interval[0], 0.5);
  EXPECT_GT(result.interval[1], 0.5);

  context.set_max_seconds(std::nullopt);
  EXPECT_TRUE(has_verdicts(hull_membership(context, clear.train, clear.test), clear.verdicts));
}

}  // namespace
}  // namespace hullscope::test
