// Measures queries against a square, with the rows and the results in this program's own buffers:
// on the GPU and in this program's stream if there is a GPU, and otherwise on the host.

#include <cuda_runtime.h>

#include <array>
#include <cstdio>
#include <hullscope/hullscope.hpp>
#include <memory>
#include <stdexcept>

namespace {

constexpr int query_count = 3;

struct Buffers {
  std::array<float, 8> corners{0, 0, 2, 0, 0, 2, 2, 2};
  std::array<float, 2 * query_count> queries{1, 1, 3, 1, 5, 6};
  std::array<double, query_count> distances{};
  std::array<hullscope::Status, query_count> status{};
};

/// `buffers` lies on the CUDA device `place`, or in `host_memory`.
hullscope::MembershipResult measure(hullscope::Context& context, Buffers* buffers, int place) {
  hullscope::MembershipOptions options;
  options.distances = true;
  options.distances_out = {buffers->distances.data(), query_count, place};
  options.status_out = {buffers->status.data(), query_count, place};
  return hullscope::hull_membership(context, {buffers->corners.data(), 4, 2, place},
                                    {buffers->queries.data(), query_count, 2, place}, options);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

hullscope::MembershipResult measure_on_gpu(Buffers& buffers) {
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  const std::unique_ptr<CUstream_st, cudaError_t (*)(cudaStream_t)> stream_owner(stream,
                                                                                 cudaStreamDestroy);
  Buffers* on_gpu = nullptr;
  check(cudaMalloc(&on_gpu, sizeof(Buffers)));
  const std::unique_ptr<void, cudaError_t (*)(void*)> memory_owner(on_gpu, cudaFree);

  // Made after the stream, so that it is destroyed first.
  hullscope::Context context({.device = "cuda:0", .cuda_stream = stream});
  // The library's work follows this copy in the stream, so nothing need wait for it here.
  check(cudaMemcpyAsync(on_gpu, &buffers, sizeof(Buffers), cudaMemcpyHostToDevice, stream));
  hullscope::MembershipResult result = measure(context, on_gpu, 0);
  check(cudaMemcpy(&buffers, on_gpu, sizeof(Buffers), cudaMemcpyDeviceToHost));
  return result;
}

hullscope::MembershipResult measure_on_host(Buffers& buffers) {
  hullscope::Context context({.device = "cpu"});
  return measure(context, &buffers, hullscope::host_memory);
}

}  // namespace

int main() try {
  Buffers buffers;
  // The CPU comes first, and then each GPU or the reason that there is none.
  const bool has_gpu = hullscope::list_devices().at(1).usable;
  const auto result = has_gpu ? measure_on_gpu(buffers) : measure_on_host(buffers);
  std::printf("on %s\n", result.device.c_str());
  for (int row = 0; row < query_count; ++row) {
    const std::string status(hullscope::name_of(buffers.status[row]));
    std::printf("%s, at distance %.3f\n", status.c_str(), buffers.distances[row]);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
