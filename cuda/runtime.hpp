#pragma once

#include <cublas_v2.h>
#include <cuda.h>
#include <cuda_runtime_api.h>

#include <cstddef>
#include <nvtx3/nvtx3.hpp>

namespace hullscope::detail {

/// Throw `OutOfMemory` or `DeviceError`, naming what was being done.
void check(cudaError_t status, const char* action);
void check(cublasStatus_t status, const char* action);

/// Makes a GPU current, and afterwards restores the one that the host program had chosen, if any.
class CurrentDevice {
 public:
  explicit CurrentDevice(int ordinal) noexcept;
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice();

 private:
  CUcontext previous_ = nullptr;
};

/// A named span in a profiler's timeline.
using ProfilerRange = nvtx3::scoped_range;

/// What launches need to know of the GPU in use.
struct Gpu {
  int ordinal = 0;
  int multiprocessors = 0;
  /// The most shared memory that a block may have.
  int shared_bytes = 0;
  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;

  /// Raises a kernel's limit on dynamic shared memory if `bytes` exceeds the default.
  void allow_shared_memory(const void* kernel, std::size_t bytes) const;
};

}  // namespace hullscope::detail
