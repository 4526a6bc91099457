// Choosing a device, and the life of a `Context`.

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <thread>
#include <utility>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Contexts, every_back_end());
BACK_END_SUITE(Fork, fastest_cpu());

const Matrix line = Matrix::of({{0}, {1}, {3}});

RunInfo run_small_job(ContextOptions options) {
  Context context(std::move(options));
  return knn(context, line, {.k = 1});
}

TEST(Devices, TheCpuComesFirstAndEachDeviceExplainsItself) {
  const std::vector<DeviceInfo> devices = list_devices();
  ASSERT_GE(devices.size(), 2);
  EXPECT_EQ(devices[0].device, "cpu");
  EXPECT_TRUE(devices[0].usable);
  EXPECT_TRUE(devices[1].device.starts_with("cuda"));
  for (const DeviceInfo& device : devices) {
    EXPECT_EQ(device.reason.empty(), device.usable) << device.device;
    if (!device.usable) continue;
    EXPECT_NE(device.description, "");
    EXPECT_EQ(run_small_job({.device = device.device}).kernel_path, device.kernel_paths.at(0));
  }
}

TEST(Devices, BadSettingsAreNamed) {
  for (const char* device : {"", "gpu", "CPU", "cuda:", "cuda:-1", "cuda:x", "cuda:0 ", "cpu:0"}) {
    EXPECT_ERROR(Context({.device = device}), InvalidInput, "device must be", device);
  }
  EXPECT_ERROR(Context({.threads = -1}), InvalidInput, "threads");
  EXPECT_ERROR(Context({.max_seconds = -1}), InvalidInput, "max_seconds");
  EXPECT_ERROR(Context({.device = "cpu", .kernel_path = "abacus"}), InvalidInput, "abacus");
  EXPECT_ERROR(Context({.kernel_path = "baseline"}), InvalidInput, "kernel_path", "auto");
}

TEST(Devices, TheCpuRefusesAnArrayOnAGpu) {
  Context context({.device = "cpu"});
  MatrixView view = line;
  view.cuda_device = 0;
  EXPECT_ERROR(knn(context, view, {.k = 1}), InvalidInput, "cuda:0", "cpu");
}

TEST(Devices, AutoSaysWhyASmallJobRanOnTheCpu) {
  const RunInfo info = run_small_job({});
  EXPECT_EQ(info.device, "cpu");
  EXPECT_NE(info.fallback_reason, "");
}

// This suite's name is in lower case so that --gtest_filter=*cuda* selects it.
TEST(cuda, RunsOrFailsWithTheListedReason) {
  const DeviceInfo gpu = list_devices().at(1);
  if (gpu.usable) {
    EXPECT_EQ(run_small_job({.device = "cuda"}).device, "cuda:0");
  } else {
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no test changes the environment.
    EXPECT_EQ(std::getenv("HULLSCOPE_REQUIRE_GPU"), nullptr) << "no usable GPU: " << gpu.reason;
    EXPECT_ERROR(Context({.device = "cuda"}), DeviceError, gpu.reason);
  }
  EXPECT_THROW(Context({.device = "cuda:999"}), DeviceError);
}

TEST(cuda, AutoTakesTheGpuForALargeJobOrSaysWhyNot) {
  const DeviceInfo gpu = list_devices().at(1);
  Context context;
  const KnnResult result = knn(context, Random(input_seed()).low_rank(40000, 32, 3, 0), {.k = 1});
  EXPECT_EQ(result.device, gpu.usable ? "cuda:0" : "cpu");
  EXPECT_EQ(result.fallback_reason, gpu.reason);
}

TEST_P(Contexts, EveryResultSaysWhereItRan) {
  const Matrix x = random.gaussian(40, 3);
  const AnalysisResult analysis = analyze(context, x, x);
  const RunInfo runs[] = {knn(context, x),
                          intrinsic_dimension(context, x),
                          hull_membership(context, x, x),
                          hull_volume(context, x),
                          Reference(context, x).novelty(x),
                          analysis,
                          analysis.dimension,
                          analysis.volume,
                          analysis.membership.value()};
  for (const RunInfo& run : runs) {
    EXPECT_EQ(run.device, GetParam().device);
    EXPECT_EQ(run.kernel_path, GetParam().kernel_path);
    EXPECT_EQ(run.fallback_reason, "");
    EXPECT_GT(run.seconds, 0);
  }
}

TEST_P(Contexts, AMovedContextKeepsItsSettings) {
  context.set_max_seconds(0);
  Context moved = std::move(context);
  EXPECT_THROW(knn(moved, line, {.k = 1}), TimeLimitExceeded);
  moved.set_max_seconds(std::nullopt);
  EXPECT_EQ(knn(moved, line, {.k = 1}).kernel_path, GetParam().kernel_path);
}

TEST_P(Contexts, TwoRunAtOnce) {
  const Matrix first = random.gaussian(1100, 10);
  const Matrix second = random.gaussian(1200, 7);
  Context other = open();
  KnnResult concurrent;
  std::jthread thread([&] { concurrent = knn(other, second); });
  const KnnResult result = knn(context, first);
  thread.join();
  EXPECT_TRUE(are_neighbours(result, 20, first));
  EXPECT_TRUE(are_neighbours(concurrent, 20, second));
}

// The child inherits the context but none of its threads.
TEST_P(Fork, AContextWorksInBothProcesses) {
#ifdef __SANITIZE_THREAD__
  GTEST_SKIP() << "ThreadSanitizer stops when a forked child reuses a thread id of its parent";
#endif
  const Matrix x = random.gaussian(2000, 10);
  context = open({.threads = 3});
  const KnnResult expected = knn(context, x);
  const pid_t child = fork();
  ASSERT_NE(child, -1);
  if (child == 0) {
    alarm(30);  // Turns a deadlock into a failure.
    const bool inherited = same_neighbours(knn(context, x), expected);
    context = open({.threads = 2});
    _exit(inherited && same_neighbours(knn(context, x), expected) ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(same_neighbours(knn(context, x), expected));
}

}  // namespace
}  // namespace hullscope::test
