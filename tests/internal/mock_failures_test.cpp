// Failures on the device: the library must survive them, and the mock must notice misuse.

#include <gtest/gtest-spi.h>

#include <functional>
#include <optional>
#include <string>

#include "host/backend/buffer.hpp"
#include "tests/internal/mock/expectations.hpp"
#include "tests/internal/scan_problem.hpp"

namespace hullscope::test {
namespace {

/// Runs on a prepared or unprepared reference, and returns numbers that stand for its result.
struct Job {
  const char* name;
  std::function<std::vector<double>(Reference&, const Matrix& queries)> run;
  /// How far two runs may differ, since the mock's scans and order of items do.
  double tolerance;
};

class InjectedFailure : public testing::TestWithParam<Job> {
 protected:
  std::vector<double> run(std::optional<Reference>& reference) {
    if (!reference) reference.emplace(mock_.context, train_);
    return GetParam().run(*reference, queries_);
  }

  /// Fails the job at each of its first steps and then at ever wider intervals. After each failure
  /// the same reference must still give the right answer, or be released without a leak.
  template <class Exception>
  void sweep(std::int64_t MockCounts::*counter, std::int64_t MockDevice::*trigger) {
    MockDevice& device = mock_.device;
    std::optional<Reference> reference;
    const std::vector<double> wanted = run(reference);
    const std::int64_t steps = device.counts().*counter;
    ASSERT_GE(steps, 10);
    int failures = 0;
    // Runs differ a little in length, so the last steps may not be reached.
    for (std::int64_t step = 1; step < steps * 4 / 5; step += 1 + step / 24) {
      SCOPED_TRACE(step);
      reference.reset();
      ASSERT_EQ(device.memory().live_allocations(), 0U);
      device.*trigger = device.counts().*counter + step;
      ASSERT_THROW(run(reference), Exception);
      if (++failures % 8 == 0) expect_near(run(reference), wanted, GetParam().tolerance);
    }
    reference.reset();
    EXPECT_EQ(device.memory().live_allocations(), 0U);
    expect_near(run(reference), wanted, GetParam().tolerance);
  }

 private:
  MockContext mock_{{.batch_bytes = 128 << 10, .block_rows = 40}};
  Random random_{1};
  Matrix distinct_ = random_.gaussian(60, 3);
  Matrix train_ = stack(distinct_, slice(distinct_, 0, 4));
  Matrix queries_ = random_.gaussian(12, 3) * 1.5;
};

INSTANTIATE_TEST_SUITE_P(
    , InjectedFailure,
    testing::Values(
        Job{"neighbours",
            [](Reference& train, const Matrix& queries) { return train.knn(queries).distances; },
            0},
        Job{"dimension",
            [](Reference& train, const Matrix&) { return train.intrinsic_dimension({5}).local; },
            0},
        Job{"membership",
            [](Reference& train, const Matrix& queries) {
              return train.hull_membership(queries, {.distances = true, .certificates = true})
                  .distances;
            },
            1e-6},
        Job{"novelty",
            [](Reference& train, const Matrix& queries) {
              return train.novelty(queries, {.held_out = 8}).quantiles;
            },
            0},
        Job{"volume",
            [](Reference& train, const Matrix&) {
              return std::vector{
                  train.hull_volume({.method = VolumeMethod::monte_carlo}).log_volume};
            },
            0.2}),
    [](const auto& info) { return info.param.name; });

TEST_P(InjectedFailure, OfAnAllocationLeavesTheContextUsable) {
  sweep<OutOfMemory>(&MockCounts::allocations, &MockDevice::failing_allocation);
}

TEST_P(InjectedFailure, OfALaunchLeavesTheContextUsable) {
  sweep<DeviceError>(&MockCounts::operations, &MockDevice::failing_operation);
}

TEST(MockScanner, KeepsTheContract) {
  MockContext mock;
  Random random(2);
  ScanProblem problem{random.gaussian(200, 5), random.gaussian(50, 5), 8};
  EXPECT_EQ(check_scan(mock.device, problem), 1);
  problem.bias.assign(problem.rows.rows, 0.5F);
  problem.thresholds = scores_at_rank(problem, 6);
  problem.sufficient = scores_at_rank(problem, 3);
  problem.quota = 4;
  EXPECT_EQ(check_scan(mock.device, problem), 1);
}

TEST(Assertions, AViolatedPreconditionIsAnErrorThatNamesIt) {
  MockContext mock;
  detail::Buffer<int> buffer(mock.device, 3);
  buffer.upload(std::vector{1, 2, 3});
  std::string message;
  try {
    buffer.upload(std::vector{4, 5, 6, 7});
  } catch (const Error& error) {
    message = error.what();
  }
  EXPECT_NE(message.find("values.size() <= size() does not hold"), std::string::npos) << message;
  EXPECT_EQ(buffer.download(), (std::vector{1, 2, 3}));
}

TEST(MockMemory, IsPoisonedWhenAllocated) {
  MockContext mock({.poison = 0x7f});
  EXPECT_EQ(detail::Buffer<int>(mock.device, 3).download(), std::vector(3, 0x7f7f7f7f));
}

TEST(MockMemory, ReportsACopyBeyondAnAllocation) {
  MockContext mock;
  const detail::Buffer<int> buffer(mock.device, 3);
  std::vector<int> host(4);
  EXPECT_NONFATAL_FAILURE(mock.device.copy(buffer.data(), host.data(), 4 * sizeof(int)),
                          "destination");
  EXPECT_NONFATAL_FAILURE(mock.device.copy(host.data(), buffer.data() + 2, 2 * sizeof(int)),
                          "source");
}

TEST(MockMemory, ReportsAWriteJustOutsideAnAllocation) {
  DeviceMemory memory(1 << 16, 0xff);
  const DeviceMemory::Access access(memory);
  for (const int place : {-1, 10}) {
    std::byte* bytes = memory.allocate(10);
    bytes[place] = std::byte{0};
    EXPECT_NONFATAL_FAILURE(memory.release(bytes, 10), "guard");
  }
}

TEST(MockMemory, ReportsAWriteAfterRelease) {
  std::optional<DeviceMemory> memory(std::in_place, 1 << 16, 0xff);
  {
    const DeviceMemory::Access access(*memory);
    std::byte* bytes = memory->allocate(10);
    memory->release(bytes, 10);
    bytes[0] = std::byte{0};
  }
  EXPECT_NONFATAL_FAILURE(memory.reset(), "free device memory");
}

TEST(MockMemory, ReportsALeak) {
  EXPECT_NONFATAL_FAILURE(DeviceMemory(1 << 16, 0xff).allocate(10), "leaked");
}

TEST(MockMemoryDeathTest, CannotBeReadByTheHost) {
  MockContext mock;
  const detail::Buffer<int> buffer(mock.device, 1);
  const volatile int* value = buffer.data();
  EXPECT_DEATH(static_cast<void>(*value + 1), "");
}

}  // namespace
}  // namespace hullscope::test
