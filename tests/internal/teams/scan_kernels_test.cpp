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
  const ModelScanDevice::Kernel first_pruning = static_cast<const detail::SplitCells*>(nullptr);
  for (std::size_t i = 0; i < first_pruning.index(); ++i) EXPECT_GT(launches[i], 0);
}

TEST_P(ScanKernels, OrderAndMarkTilesFreeOfRaces) {
  // Three tiles along a line. The thresholds reach one unit, so the outer tiles need not meet.
  constexpr int count = 3 * detail::tile_rows;
  const std::vector<int> places = Random(3).permutation(count);
  const Buffer<float> values(mock.device, std::vector<float>(places.begin(), places.end()));
  const Buffer<detail::OrderKey> keys(mock.device, count);
  const Buffer<detail::OrderKey> order(mock.device, count);
  const detail::SplitCells split{values.data(), count, 1, 512, nullptr, keys.data()};
  model.run_teams(&split, {3, detail::SplitCells::scratch_bytes});
  model.sort(keys.data(), order.data(), count);

  const Buffer<std::uint16_t> halves(mock.device, count * detail::step_columns);
  const Buffer<float> bias(mock.device, count);
  const detail::Operand rows{halves.data(),        bias.data(), count, count,
                             detail::step_columns, 1,           true,  order.data()};
  const detail::PackOperand pack{values.data(), 1, nullptr, nullptr, true, rows};
  model.run_teams(&pack, {count});
  std::vector<float> limits = bias.download();
  for (float& limit : limits) limit = -limit - 0.5F;
  const Buffer<float> thresholds(mock.device, limits);
  const Buffer<float> boxes(mock.device, 3 * detail::box_floats);
  const Buffer<std::uint32_t> bits(mock.device, 3);
  const detail::FitBoxes fit{rows, boxes.data()};
  model.run_teams(&fit, {3});
  const detail::MarkTiles mark{rows, boxes.data(), thresholds.data(), {bits.data(), 1}};
  model.run_teams(&mark, {3, detail::MarkTiles::scratch_bytes});
  EXPECT_EQ(bits.download(), (std::vector<std::uint32_t>{0b011, 0b111, 0b110}));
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
  model.run_teams(&kernel, {4, kernel.scratch_bytes()});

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
