#include "cuda/runtime.hpp"

#include <string>

#include "hullscope/errors.hpp"

namespace hullscope::detail {

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // The runtime would otherwise report this error again after the next launch.
  cudaGetLastError();
  const std::string message = std::string("CUDA failed while ") + action + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw DeviceError(message);
}

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message = std::string("cuBLAS failed in ") + action + ": " + cublasGetStatusString(status);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  throw DeviceError(message);
}

// A failure here shows in the operation that follows.
CurrentDevice::CurrentDevice(int ordinal) noexcept {
  cudaGetDevice(&previous_);
  if (previous_ == ordinal) previous_ = -1;
  if (previous_ >= 0) cudaSetDevice(ordinal);
}

CurrentDevice::~CurrentDevice() {
  if (previous_ >= 0) cudaSetDevice(previous_);
}

// Always the same limit, because other threads may be launching the same kernel.
void Gpu::allow_shared_memory(const void* kernel, std::size_t bytes) const {
  constexpr std::size_t default_limit = std::size_t{48} * 1024;
  if (bytes <= default_limit) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
        "reserving shared memory");
}

}  // namespace hullscope::detail
