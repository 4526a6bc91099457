// The team kernels around the GPU's product, on real threads under ThreadSanitizer.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "host/backend/buffer.hpp"
#include "tests/internal/gpu_model/model_device.hpp"
#include "tests/internal/scan_problem.hpp"
#include "tests/internal/teams/cooperative_runner.hpp"
#include "tests/support/generators.hpp"

namespace hullscope::test {
namespace {

using detail::Buffer;
using detail::ScoreKey;

class ScanKernels : public testing::TestWithParam<int> {
 protected:
  ScanKernels() {
    // Most items of a small launch are padding, so the sample is of the first few.
    model.runner = [this](const auto& kernel, const auto& shape, std::span<std::int64_t> items) {
      std::partition(items.begin(), items.end(), [](std::int64_t item) { return item < 4; });
      ++launches[kernel.index()];
      return run_sample(mock.device.memory(), GetParam(), kernel, shape, items);
    };
  }

  MockContext mock{{.batch_bytes = 1 << 20, .poison = 0x7f}};
  ModelScanDevice model{mock.device, ModelProduct::row_by_row};
  std::array<int, std::variant_size_v<ModelScanDevice::Kernel>> launches{};
};

INSTANTIATE_TEST_SUITE_P(, ScanKernels, testing::Values(8, 64), testing::PrintToStringParamName());

TEST_P(ScanKernels, AreRightAndFreeOfRaces) {
  Random random(1);
  EXPECT_EQ(check_scan(mock.device, {random.gaussian(520, 70), random.gaussian(4, 70), 5}), 1);
  for (const int count : launches) EXPECT_GT(count, 0);
}

TEST_P(ScanKernels, TighteningKeepsTheBestAndClosesAListThatOverflowed) {
  constexpr int capacity = 80;
  constexpr int keep = 6;
  const std::vector<int> scores = Random(2).permutation(capacity);
  std::vector<ScoreKey> lists;
  for (int i = 0; i < 4 * capacity; ++i) {
    lists.push_back(detail::score_key(static_cast<float>(scores[i % capacity]), i % capacity));
  }
  const Buffer<ScoreKey> keys(mock.device, lists);
  const Buffer<int> counts(mock.device, std::vector{capacity, capacity + 1, keep - 1, keep});
  const Buffer<float> thresholds(mock.device, std::vector(4, -1.0F));
  const detail::SelectSurvivors kernel{
      .step = detail::SelectSurvivors::Step::tighten,
      .queries = {.count = 4},
      .survivors = {keys.data(), counts.data(), thresholds.data(), capacity},
      .out = {.keep = keep}};
  model.select(kernel, {4, kernel.scratch_bytes()});

  EXPECT_EQ(counts.download(), (std::vector{keep, capacity + 1, keep - 1, keep}));
  EXPECT_EQ(thresholds.download(),
            (std::vector<float>{capacity - keep, detail::float_infinity, -1, -1}));
  std::vector<ScoreKey> kept = keys.download(keep);
  std::sort(kept.begin(), kept.end());
  std::sort(lists.begin(), lists.begin() + capacity);
  EXPECT_EQ(kept, std::vector(&lists[capacity - keep], &lists[capacity]));
}

}  // namespace
}  // namespace hullscope::test
