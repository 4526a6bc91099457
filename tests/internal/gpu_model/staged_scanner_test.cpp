// The plans of the staged scanner that the contract's own problems do not reach.

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "host/api/known_answer.hpp"
#include "tests/internal/gpu_model/model_device.hpp"
#include "tests/internal/gpu_model/tensor_arithmetic.hpp"
#include "tests/internal/scan_problem.hpp"
#include "tests/support/generators.hpp"

namespace hullscope::test {
namespace {

using Kind = detail::ProductPass::Kind;

/// Just enough rows and queries for thresholds to be tightened between passes.
constexpr int many = 17'800;
constexpr MockOptions very_roomy{
    .batch_bytes = 64 << 20, .block_rows = 1 << 24, .memory_bytes = 64 << 20};

/// The collecting passes since the last sample.
std::vector<Kind> last_passes(const ModelScanDevice& model) {
  const std::vector<Kind>& passes = model.passes();
  return {std::find(passes.rbegin(), passes.rend(), Kind::group_maxima).base(), passes.end()};
}

TEST(StagedScanner, TightensTwiceInALargeSelfJoin) {
  MockContext mock(very_roomy);
  const ModelScanDevice model(mock.device, ModelProduct::wgmma);
  EXPECT_EQ(
      check_scan(mock.device, {.rows = Random(1).gaussian(many, 3), .keep = 8, .judged_every = 97}),
      1);
  EXPECT_EQ(last_passes(model), std::vector(3, Kind::collect_both_ways));
}

TEST(StagedScanner, TightensOnceAfterALargeSampleAndKeepsGivenThresholds) {
  MockContext mock(very_roomy);
  const ModelScanDevice model(mock.device, ModelProduct::row_by_row);
  Random random(2);
  ScanProblem problem{.rows = random.gaussian(many, 3),
                      .queries = random.gaussian(many, 3),
                      .keep = 24,
                      .judged_every = 97};
  for (int i = 0; i < many; ++i) {
    problem.thresholds.push_back(i % 2 == 0 ? -0.01F : -detail::float_infinity);
    problem.dropped.push_back(i % 5 == 0 ? 1 : 0);
  }
  EXPECT_EQ(check_scan(mock.device, problem), 1);
  EXPECT_EQ(last_passes(model), std::vector(2, Kind::collect));
}

TEST(StagedScanner, SplitsQueriesThatExceedItsBudget) {
  MockContext mock({.batch_bytes = 100 << 10, .block_rows = 1 << 24});
  const ModelScanDevice model(mock.device, ModelProduct::wgmma);
  Random random(3);
  ScanProblem problem{random.gaussian(600, 5), random.gaussian(301, 5), 8};
  problem.thresholds = scores_at_rank(problem, 4);
  EXPECT_EQ(check_scan(mock.device, problem), 1);
  // One is for the three queries that `check_scan` asks first.
  EXPECT_GT(std::ranges::count(model.passes(), Kind::collect), 3);
}

// With 13 and 14 blocks, a join does and does not end on a block that meets it from both sides.
TEST(StagedScanner, SkipsFarTilesInAPrunableSelfJoin) {
  for (const ModelProduct product : {ModelProduct::mma, ModelProduct::wgmma}) {
    for (const int rows : {13 * 256, 13 * 256 + 1, 14 * 256 - 127}) {
      MockContext mock(very_roomy);
      const ModelScanDevice model(mock.device, product);
      const ScanProblem problem{
          .rows = Random(rows).gaussian(rows, 2), .keep = 8, .judged_every = 3, .prunable = true};
      // A query at the edge of its cell, or alone in its block, may overflow its list.
      EXPECT_GT(check_scan(mock.device, problem), 0.98) << name_of(product) << rows;
      EXPECT_EQ(model.passes().back(), Kind::collect_marked);
      EXPECT_LT(model.marked_share(), 0.5);
    }
  }
}

// Several words of marks, and runs of more than 32 tiles.
TEST(StagedScanner, SkipsFarTilesInALargeSelfJoin) {
  MockContext mock({.batch_bytes = 128 << 20, .block_rows = 1 << 24, .memory_bytes = 128 << 20});
  const ModelScanDevice model(mock.device, ModelProduct::wgmma);
  const ScanProblem problem{
      .rows = Random(5).gaussian(many, 3), .keep = 24, .judged_every = 23, .prunable = true};
  EXPECT_GT(check_scan(mock.device, problem), 0.98);
  EXPECT_EQ(model.passes().back(), Kind::collect_marked);
  EXPECT_LT(model.marked_share(), 0.25);
}

TEST(StagedScanner, PassesTheKnownAnswerRun) {
  for (const ModelProduct product : {ModelProduct::wgmma, ModelProduct::row_by_row}) {
    MockContext mock(very_roomy);
    const ModelScanDevice model(mock.device, product);
    EXPECT_NO_THROW(detail::check_known_answers(mock.device)) << name_of(product);
    EXPECT_EQ(std::ranges::count(model.passes(), Kind::collect_marked) > 0, model.is_fused());
  }
}

// Every row ties, so every list overflows.
TEST(StagedScanner, AdmitsThatAListOverflowed) {
  MockContext mock(ModelScanDevice::roomy);
  const ModelScanDevice model(mock.device, ModelProduct::wgmma);
  EXPECT_EQ(check_scan(mock.device, {Matrix(700, 4) + 1, {}, 4}), 0);
}

TEST(StagedScanner, StaysTruthfulUnderAnInfiniteThreshold) {
  MockContext mock(ModelScanDevice::roomy);
  const ModelScanDevice model(mock.device, ModelProduct::row_by_row);
  Random random(4);
  ScanProblem problem{random.gaussian(600, 5), random.gaussian(4, 5), 8};
  problem.thresholds.assign(4, detail::float_infinity);
  check_scan(mock.device, problem);
}

// The worst vector for truncation, times itself: a one, then float16 values whose squares fall just
// short of that product's last place.
TEST(StagedScanner, DeclaresWhatTruncationCanLose) {
  constexpr float small = 0x1.6ap-12F;
  for (const int width : {16, 128, 4096}) {
    TensorOperation<8> core{};
    for (int c = 0; c < width; ++c) {
      core.a[0][c % 16] = core.b[c % 16][0] = c == 0 ? 1 : small;
      if (c % 16 == 15) core.accumulate();
    }
    const double exact = 1 + (width - 1) * detail::square<double>(small);
    EXPECT_EQ(core.sums[0][0], 1);
    EXPECT_LE(exact - core.sums[0][0], detail::staged_scan_error(width).accumulation * exact);
  }
}

}  // namespace
}  // namespace hullscope::test
