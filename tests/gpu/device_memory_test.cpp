// The caller's device memory and stream, which only the CUDA runtime can supply.

#include <cuda_runtime_api.h>
#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <stdexcept>
#include <thread>

#include "hullscope/hullscope.hpp"
#include "tests/support/generators.hpp"

namespace hullscope::test {
namespace {

void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

using DeviceMemory = std::unique_ptr<void, decltype(&cudaFree)>;

DeviceMemory allocate(std::size_t bytes) {
  void* memory = nullptr;
  must(cudaMalloc(&memory, bytes));
  return {memory, cudaFree};
}

/// A device copy of contiguous rows.
struct OnDevice {
  explicit OnDevice(MatrixView host)
      : bytes(host.rows * host.columns * element_size(host.type)),
        memory(allocate(bytes)),
        view(memory.get(), host.type, host.rows, host.columns, 0) {
    must(cudaMemcpy(memory.get(), host.data, bytes, cudaMemcpyHostToDevice));
  }

  std::size_t bytes;
  DeviceMemory memory;
  MatrixView view;
};

template <class T>
struct DeviceOutput {
  explicit DeviceOutput(std::int64_t size)
      : memory(allocate(size * sizeof(T))), view{static_cast<T*>(memory.get()), size, 0} {}

  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> host(view.size);
    must(cudaMemcpy(host.data(), view.data, host.size() * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
  }

  DeviceMemory memory;
  OutputView<T> view;
};

class DeviceArrays : public testing::Test {
 protected:
  Context cpu{{.device = "cpu"}};
  Context gpu{{.device = "cuda"}};
  Random random{1};
  Matrix train = random.gaussian(2500, 9);
  Matrix test = random.gaussian(300, 9);
};

TEST_F(DeviceArrays, EveryTypeGivesTheCpuResults) {
  for (const ElementType type :
       {ElementType::float64, ElementType::float32, ElementType::float16, ElementType::bfloat16}) {
    const Stored rows(train, type);
    const Stored queries(test, type);
    const OnDevice device_rows(rows);
    const OnDevice device_queries(queries);
    const KnnResult found = knn(gpu, device_rows.view, device_queries.view);
    const KnnResult expected = knn(cpu, rows, queries);
    EXPECT_EQ(found.indices, expected.indices);
    EXPECT_EQ(found.distances, expected.distances);
    EXPECT_EQ(hull_membership(gpu, device_rows.view, device_queries.view).status,
              hull_membership(cpu, rows, queries).status);
  }
}

TEST_F(DeviceArrays, ColumnMajorRowsAreRead) {
  const OnDevice columns(transposed(train));
  MatrixView rows(columns.view.data, ElementType::float64, train.rows, train.columns, 0);
  rows.row_stride = 1;
  rows.column_stride = train.rows;
  EXPECT_EQ(knn(gpu, rows).indices, knn(cpu, train).indices);
}

TEST_F(DeviceArrays, ResultsGoIntoDeviceBuffers) {
  const DeviceOutput<std::int64_t> indices(std::int64_t{train.rows} * 5);
  EXPECT_TRUE(knn(gpu, train, {.k = 5, .indices_out = indices.view}).indices.empty());
  EXPECT_EQ(indices.values(), knn(cpu, train, {.k = 5}).indices);

  const DeviceOutput<Status> status(test.rows);
  hull_membership(gpu, train, test, {.status_out = status.view});
  EXPECT_EQ(status.values(), hull_membership(cpu, train, test).status);
}

TEST_F(DeviceArrays, AutoFollowsThemAndCpuRefusesThem) {
  const OnDevice rows(slice(train, 0, 50));
  Context automatic;
  EXPECT_EQ(intrinsic_dimension(automatic, rows.view).device, "cuda:0");
  EXPECT_THROW(intrinsic_dimension(cpu, rows.view), InvalidInput);
}

TEST_F(DeviceArrays, WorkWaitsForASlowProducerOnTheCallersStream) {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const OnDevice source(train);
  const OnDevice rows(Matrix(train.rows, train.columns));
  gpu.set_cuda_stream(stream);
  const auto pause = [](void* /*unused*/) {
    std::this_thread::sleep_for(std::chrono::milliseconds(300));
  };
  must(cudaLaunchHostFunc(stream, pause, nullptr));
  must(cudaMemcpyAsync(rows.memory.get(), source.memory.get(), rows.bytes, cudaMemcpyDeviceToDevice,
                       stream));
  EXPECT_EQ(knn(gpu, rows.view).indices, knn(cpu, train).indices);
  gpu.set_cuda_stream(nullptr);
  must(cudaStreamDestroy(stream));
}

TEST(CrowdedCard, BatchesShrinkToWhatIsFree) {
  Context gpu({.device = "cuda"});
  Context cpu({.device = "cpu"});
  Random random(2);
  const Matrix train = random.gaussian(30000, 48);
  const Matrix test = random.gaussian(30000, 48) * 0.4;
  Context roomy({.device = "cuda"});
  const MembershipResult expected = hull_membership(roomy, train, test);
  const double dimension = intrinsic_dimension(roomy, train).value;

  std::size_t free = 0;
  std::size_t total = 0;
  must(cudaMemGetInfo(&free, &total));
  const DeviceMemory training_job = allocate(free - (std::size_t{400} << 20U));
  EXPECT_EQ(hull_membership(gpu, train, test).status, expected.status);
  EXPECT_EQ(intrinsic_dimension(gpu, train).value, dimension);

  // These rows are larger than what is free, so they are streamed.
  const std::vector<MatrixView> copies(50, train.view());
  const Matrix few = slice(test, 0, 200);
  EXPECT_EQ(hull_membership(gpu, concatenate(copies), few).status,
            std::vector(expected.status.begin(), expected.status.begin() + few.rows));
  EXPECT_EQ(knn(gpu, concatenate(copies), few, {.k = 1}).indices,
            knn(cpu, train, few, {.k = 1}).indices);
  EXPECT_THROW(spectrum(gpu, random.gaussian(2, 8192)), OutOfMemory);
  EXPECT_EQ(intrinsic_dimension(gpu, train).value, dimension);
}

}  // namespace
}  // namespace hullscope::test
