// The groups that `related_rows` gives a sample of rows, against those that were planted.

#include "host/search/related_rows.hpp"

#include <numeric>

#include "host/data/random_rows.hpp"
#include "tests/internal/mock/expectations.hpp"

namespace hullscope::test {
namespace {

/// The share of a sample whose group is exactly the run of `views` rows that it is in.
double share_of_planted_groups(const Matrix& x, int views) {
  MockContext mock({.block_rows = 4000});
  const detail::Dataset data(mock.device, x, "x");
  std::vector<std::int64_t> rows = detail::random_rows(x.rows, std::min(x.rows, 64), 1);
  std::ranges::sort(rows);
  const auto groups = detail::related_rows(data, detail::NeighbourSearch(data, 64, 1), rows);
  double right = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::vector<std::int64_t> planted(views);
    std::iota(planted.begin(), planted.end(), rows[i] / views * views);
    right += groups[i] == planted ? 1 : 0;
  }
  return right / static_cast<double>(rows.size());
}

Matrix in_views(Random& random, const Matrix& x, int views, double jitter) {
  std::vector<int> rows;
  for (int row = 0; row < x.rows; ++row) rows.insert(rows.end(), views, row);
  return select(x, rows) + random.gaussian(x.rows * views, x.columns) * jitter;
}

TEST(NearCopies, OfASampleAreItsViews) {
  Random random(1);
  const Matrix x = random.gaussian(200, 32);
  for (const double jitter : {0.0, 1e-6, 0.01, 0.17, 0.3}) {
    EXPECT_EQ(share_of_planted_groups(in_views(random, x, 3, jitter), 3), 1) << jitter;
  }
  for (const double jitter : {0.0, 0.01}) {
    EXPECT_EQ(share_of_planted_groups(in_views(random, slice(x, 0, 60), 70, jitter), 70), 1);
  }
  EXPECT_EQ(share_of_planted_groups(in_views(random, slice(x, 0, 2), 1100, 0), 1100), 1);
  EXPECT_EQ(share_of_planted_groups(Matrix(100, 3), 100), 1);
  EXPECT_EQ(share_of_planted_groups(Matrix(2, 3), 2), 1);
}

TEST(NearCopies, DistinctRowsAndTightClassesHaveNone) {
  Random random(2);
  for (const Matrix& x : {random.gaussian(2, 3), random.gaussian(3, 1), random.sphere(2000, 2),
                          random.uniform(2000, 2), random.gaussian(500, 32),
                          in_views(random, random.gaussian(10, 8), 200, 1e-4),
                          in_views(random, random.gaussian(40, 32), 60, 0.5)}) {
    EXPECT_EQ(share_of_planted_groups(x, 1), 1) << x.rows << " x " << x.columns;
  }
}

TEST(NearCopies, OfASampleMayDifferInNumber) {
  Random random(3);
  std::vector<int> items;
  for (int item = 0; item < 200; ++item) items.insert(items.end(), 2 + item % 5, item);
  const Matrix noise = random.gaussian(static_cast<int>(items.size()), 128) * 0.5;
  const Matrix x = select(random.gaussian(200, 128), items) + noise;
  MockContext mock({.block_rows = 4000});
  const detail::Dataset data(mock.device, x, "x");
  const std::vector<std::int64_t> rows = detail::random_sample(x.rows, 64);
  const auto groups = detail::related_rows(data, detail::NeighbourSearch(data, 64, 1), rows);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    EXPECT_EQ(std::ssize(groups[i]), 2 + items[rows[i]] % 5);
    for (const std::int64_t row : groups[i]) EXPECT_EQ(items[row], items[rows[i]]);
  }
}

}  // namespace
}  // namespace hullscope::test
