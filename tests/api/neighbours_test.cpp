#include <algorithm>
#include <utility>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Neighbours, every_back_end());
// Sizes at which a back end turns to principal axes, a symmetric join or tensor cores.
BACK_END_SUITE(ManyNeighbours, fast_back_ends());

testing::AssertionResult is_exact(Context& context, const Matrix& x, int k) {
  return are_neighbours(knn(context, x, {.k = k}), k, x);
}

testing::AssertionResult is_exact(Context& context, const Matrix& x, const Matrix& queries, int k) {
  return are_neighbours(knn(context, x, queries, {.k = k}), k, x, &queries);
}

TEST_P(Neighbours, RowCountsAroundTileEdges) {
  for (const int rows : {2, 3, 15, 16, 17, 63, 64, 65, 127, 128, 129, 255, 256, 257, 513}) {
    const Matrix x = random.gaussian(rows, 7);
    for (const int k : {1, 64, 65, rows - 1}) {
      if (k >= rows) continue;
      EXPECT_TRUE(is_exact(context, x, k)) << rows << " rows, k = " << k;
    }
  }
}

TEST_P(Neighbours, QueryCountsAroundTileEdges) {
  const Matrix x = random.gaussian(300, 10);
  for (const int rows : {1, 2, 31, 33, 127, 128, 129, 255, 256, 257}) {
    EXPECT_TRUE(is_exact(context, x, random.gaussian(rows, 10), 5)) << rows << " queries";
  }
}

TEST_P(Neighbours, WidthsAroundTileEdges) {
  for (const int width : {1, 2, 3, 15, 16, 17, 23, 24, 25, 31, 32, 33, 63, 64, 65, 129, 4097}) {
    const Matrix x = random.gaussian(130, width);
    EXPECT_TRUE(is_exact(context, x, 10)) << width << " columns";
    EXPECT_TRUE(is_exact(context, x, random.gaussian(9, width), 10)) << width << " columns";
  }
}

TEST_P(Neighbours, QueriesMayAskForEveryRow) {
  for (const int rows : {1, 2, 257}) {
    EXPECT_TRUE(is_exact(context, random.gaussian(rows, 4), Matrix(3, 4), rows)) << rows << " rows";
  }
}

TEST_P(Neighbours, EveryPairOfElementTypes) {
  constexpr ElementType types[] = {ElementType::float64, ElementType::float32, ElementType::float16,
                                   ElementType::bfloat16};
  for (const ElementType type : types) {
    // The first column is subnormal in float16.
    const Stored x(scale_column(random.gaussian(300, 13), 0, 1e-5), type);
    SCOPED_TRACE(static_cast<int>(type));
    EXPECT_TRUE(are_neighbours(knn(context, x, {.k = 8}), 8, x.values()));
    for (const ElementType query_type : types) {
      const Stored queries(random.gaussian(40, 13), query_type);
      EXPECT_TRUE(
          are_neighbours(knn(context, x, queries, {.k = 8}), 8, x.values(), &queries.values()));
    }
  }
}

TEST_P(Neighbours, AnyStrides) {
  constexpr int rows = 150;
  constexpr int columns = 6;
  const std::pair<int, int> layouts[] = {{1, rows},   {11, 1}, {20, 3}, {-6, 1}, {6, -1},
                                         {-1, -rows}, {0, 1},  {1, 0},  {1, 1}};
  for (const ElementType type : {ElementType::float64, ElementType::float16}) {
    // Each view starts in the middle of this, so that it can run either way.
    const Stored memory(random.gaussian(8000, 1), type);
    constexpr int middle = 4000;
    for (const auto& [row_stride, column_stride] : layouts) {
      MatrixView view = memory.view().slice(middle, rows);
      view.columns = columns;
      view.row_stride = row_stride;
      view.column_stride = column_stride;
      Matrix x(rows, columns);
      for (int i = 0; i < rows; ++i) {
        for (int c = 0; c < columns; ++c) {
          x(i, c) = memory.values()(middle + i * row_stride + c * column_stride, 0);
        }
      }
      SCOPED_TRACE(testing::Message() << "strides " << row_stride << ", " << column_stride);
      EXPECT_TRUE(are_neighbours(knn(context, view, {.k = 4}), 4, x));
      const Matrix part = slice(x, 20, 30);
      EXPECT_TRUE(are_neighbours(knn(context, view, view.slice(20, 30), {.k = 4}), 4, x, &part));
    }
  }
}

TEST_P(Neighbours, OutputBuffersReplaceTheVectors) {
  const Matrix x = random.gaussian(100, 5);
  KnnResult expected = knn(context, x, {.k = 3});
  // One element more than is offered, to show a write past the end.
  std::vector<double> distances(301, -1);
  std::vector<std::int64_t> indices(301, -1);
  const KnnResult result =
      knn(context, x,
          {.k = 3, .distances_out = {distances.data(), 300}, .indices_out = {indices.data(), 300}});
  expected.distances.push_back(-1);
  expected.indices.push_back(-1);
  EXPECT_EQ(distances, expected.distances);
  EXPECT_EQ(indices, expected.indices);
  EXPECT_TRUE(result.distances.empty());
  EXPECT_TRUE(result.indices.empty());
}

// Whole coordinates make every sum exact, so the ties are exact in any order of summation.
TEST_P(Neighbours, TiesGoToTheLowerRow) {
  for (const Matrix& x : {random.shuffled(lattice(13, 3)), identity(140), Matrix(600, 3) + 2.0}) {
    EXPECT_TRUE(same_neighbours(knn(context, x, {.k = 10}), brute_force_knn(x, 10)));
    const Matrix queries = slice(x, 0, 100) + 0.5;
    EXPECT_TRUE(
        same_neighbours(knn(context, x, queries, {.k = 5}), brute_force_knn(x, queries, 5)));
  }
}

TEST_P(Neighbours, TiesAmongOneHotFieldsGoToTheLowerRow) {
  for (const int fields : {1, 3}) {
    Matrix x(900, 120);
    const int levels = x.columns / fields;
    for (int row = 0; row < x.rows; ++row) {
      for (int field = 0; field < fields; ++field)
        x(row, field * levels + random.below(levels)) = 1;
    }
    EXPECT_TRUE(same_neighbours(knn(context, x, {.k = 12}), brute_force_knn(x, 12)));
    // These are off the grid, so their distances are nearly tied, but not quite.
    EXPECT_TRUE(is_exact(context, x, slice(x, 0, 30) + random.gaussian(30, 120) * 1e-7, 12));
  }
}

// Squared distances that differ in their last bit can have the same square root.
TEST_P(Neighbours, DistancesThatRoundToTheSameValueAreTies) {
  EXPECT_TRUE(is_exact(context, lattice(12, 3) * 0.1, 20));
}

TEST_P(Neighbours, AQueryAloneHasTheBitsItHasInABatch) {
  const Matrix x = random.gaussian(2100, 40);
  const Matrix queries = random.gaussian(300, 40);
  const KnnResult batch = knn(context, x, queries, {.k = 7});
  for (const int q : {0, 128, 299}) {
    const KnnResult alone = knn(context, x, queries.view().slice(q, 1), {.k = 7});
    EXPECT_TRUE(all_near(alone.distances, Row(batch.distances).subspan(q * 7, 7)));
    EXPECT_TRUE(std::ranges::equal(alone.indices, std::span(batch.indices).subspan(q * 7, 7)));
  }
}

// The CPU measures every pair for long lists, and scans for short ones.
TEST_P(Neighbours, LongListsBeginWithTheBitsOfShortOnes) {
  const auto expect_prefix = [](const KnnResult& all, const KnnResult& few) {
    for (std::int64_t i = 0; i < few.rows * few.k; ++i) {
      ASSERT_EQ(few.distances[i], all.distances[i / few.k * all.k + i % few.k]) << i;
      ASSERT_EQ(few.indices[i], all.indices[i / few.k * all.k + i % few.k]) << i;
    }
  };
  for (const int width : {5, 101}) {
    const Matrix rows = random.gaussian(140, width);
    const Matrix x = stack(stack(rows, slice(rows, 0, 25)), slice(rows, 30, 22) * 1e4);
    const Matrix queries = stack(random.gaussian(45, width), slice(rows, 0, 2));
    for (const ElementType type : {ElementType::float64, ElementType::bfloat16}) {
      const Stored stored(x, type);
      EXPECT_TRUE(are_neighbours(knn(context, stored, {.k = 170}), 170, stored.values()));
      for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
        const KnnOptions many{.k = 170, .metric = metric};
        const KnnOptions few{.k = 3, .metric = metric};
        expect_prefix(knn(context, stored, many), knn(context, stored, few));
        expect_prefix(knn(context, stored, queries, many), knn(context, stored, queries, few));
      }
    }
    // The squares of these distances leave float64's range, and a power of two changes no digit.
    for (const double scale : {0x1p-600, 0x1p480}) {
      KnnResult scaled = knn(context, rows * scale, {.k = 139});
      for (double& distance : scaled.distances) distance /= scale;
      expect_prefix(scaled, knn(context, rows, {.k = 139}));
    }
  }
}

TEST_P(Neighbours, LowRankData) {
  const Matrix x = random.low_rank(3700, 40, 5, 0.02);
  EXPECT_TRUE(is_exact(context, x, 20));
  EXPECT_TRUE(is_exact(context, x, mixed_queries(random, x, 150), 20));
}

TEST_P(Neighbours, IsotropicData) {
  const Matrix x = random.gaussian(3600, 33);
  EXPECT_TRUE(is_exact(context, x, 20));
  EXPECT_TRUE(is_exact(context, x, random.gaussian(300, 33), 20));
}

TEST_P(ManyNeighbours, RowCountsAroundTileEdges) {
  for (const int rows : {1023, 1024, 1025, 2047, 2048, 2049, 4097}) {
    EXPECT_TRUE(is_exact(context, random.gaussian(rows, 12), 10)) << rows << " rows";
  }
}

TEST_P(ManyNeighbours, WideRows) {
  EXPECT_TRUE(is_exact(context, random.gaussian(2100, 130), 20));
  const Matrix x = random.low_rank(6000, 200, 12, 0.05);
  EXPECT_TRUE(is_exact(context, x, mixed_queries(random, x, 130), 20));
  EXPECT_TRUE(is_exact(context, random.gaussian(2100, 770), random.gaussian(130, 770), 20));
}

TEST_P(ManyNeighbours, SmallAndLargeK) {
  const Matrix x = random.low_rank(3400, 24, 4, 0.05);
  for (const int k : {1, 65, 300}) EXPECT_TRUE(is_exact(context, x, k)) << "k = " << k;
}

TEST_P(ManyNeighbours, QueriesFarOutsideTheData) {
  const Matrix x = random.low_rank(4000, 32, 6, 0.05);
  Matrix queries;
  for (const double length : {1.0, 30.0, 1e3, 1e6, 1e12, 1e40}) {
    queries = stack(queries, random.gaussian(50, 32) * length);
  }
  EXPECT_TRUE(is_exact(context, x, queries, 10));
}

TEST_P(ManyNeighbours, Float32WithALargeOffset) {
  const Stored x(random.low_rank(3400, 24, 7, 0.01) + 1000.0, ElementType::float32);
  EXPECT_TRUE(are_neighbours(knn(context, x), 20, x.values()));
}

TEST_P(ManyNeighbours, OneColumnFarLargerThanTheRest) {
  const Stored x(scale_column(random.gaussian(3400, 24), 5, 1e4), ElementType::float32);
  EXPECT_TRUE(are_neighbours(knn(context, x), 20, x.values()));
}

TEST_P(ManyNeighbours, ExtremeScales) {
  const Matrix x = random.gaussian(2100, 8);
  for (const double scale : {1e-100, 1e-16, 1e16, 1e100}) {
    EXPECT_TRUE(is_exact(context, x * scale, 5)) << "scale " << scale;
  }
}

// Low precision cannot tell a cluster's rows apart, so every one of them survives the filter.
TEST_P(ManyNeighbours, ClustersTighterThanTheFilterResolves) {
  Matrix x;
  for (const double spread : {1e-2, 1e-4, 1e-9, 0.0}) {
    const Matrix centre = random.gaussian(1, 24);
    x = stack(x, random.gaussian(900, 24) * spread + centre);
  }
  EXPECT_TRUE(is_exact(context, random.shuffled(x), 20));
}

TEST_P(ManyNeighbours, QueriesInTightClusters) {
  const Matrix centres = random.gaussian(3, 70);
  Matrix x;
  Matrix queries;
  for (int i = 0; i < centres.rows; ++i) {
    x = stack(x, random.gaussian(500, 70) * 1e-5 + slice(centres, i, 1));
    queries = stack(queries, random.gaussian(300, 70) * 1e-5 + slice(centres, i, 1));
  }
  EXPECT_TRUE(is_exact(context, random.shuffled(x), random.shuffled(queries), 7));
}

TEST_P(ManyNeighbours, AnOutlierThatDwarfsTheRest) {
  for (const double far : {1e9, 1e30}) {
    EXPECT_TRUE(is_exact(context, stack(random.gaussian(2100, 16), Matrix(1, 16) + far), 10));
  }
}

TEST_P(Neighbours, DistancesSurviveARowAtTheLimit) {
  for (const double unit : {1.0, 0x1p-900}) {
    const Matrix x = random.gaussian(40, 9) * unit;
    const KnnResult alone = knn(context, x, {.k = 3});
    KnnResult beside = knn(context, stack(x, Matrix(1, 9) + 1e289), {.k = 3});
    beside.distances.resize(alone.distances.size());
    EXPECT_EQ(beside.distances, alone.distances);
  }
}

// The first rows say nothing about the last, so a threshold from a sample of them misleads.
TEST_P(ManyNeighbours, RowsSortedByDensity) {
  Matrix x;
  for (double spread = 1; spread > 1e-3; spread /= 2) {
    x = stack(x, random.gaussian(350, 26) * spread);
  }
  EXPECT_TRUE(is_exact(context, x, 20));
}

}  // namespace
}  // namespace hullscope::test
