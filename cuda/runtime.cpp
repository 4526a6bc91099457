#include "cuda/runtime.hpp"

#include <dlfcn.h>

#include <string>

#include "hullscope/errors.hpp"

namespace hullscope::detail {
namespace {

/// The driver is present, or no GPU would have been listed.
template <class Function>
Function* driver_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name));
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  // The runtime would otherwise report this error again after the next launch.
  cudaGetLastError();
  const std::string message =
      std::string("CUDA failed while ") + action + ": " + cudaGetErrorString(status);
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw DeviceError(message);
}

void check(cublasStatus_t status, const char* action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  const std::string message =
      std::string("cuBLAS failed in ") + action + ": " + cublasGetStatusString(status);
  if (status == CUBLAS_STATUS_ALLOC_FAILED) throw OutOfMemory(message);
  throw DeviceError(message);
}

// The previous context is saved and restored through the driver. Restoring it with cudaSetDevice
// would create a context on GPU 0 for a thread that had chosen none. Errors are ignored here,
// because the next operation reports them.
CurrentDevice::CurrentDevice(int ordinal) noexcept {
  static const auto get_current = driver_function<decltype(cuCtxGetCurrent)>("cuCtxGetCurrent");
  get_current(&previous_);
  cudaSetDevice(ordinal);
}

CurrentDevice::~CurrentDevice() {
  static const auto set_current = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  if (previous_ != nullptr) set_current(previous_);
}

// The limit is always set to the card's maximum, because other threads may be launching the same
// kernel with other sizes.
void Gpu::allow_shared_memory(const void* kernel, std::size_t bytes) const {
  constexpr std::size_t default_limit = std::size_t{48} * 1024;
  if (bytes <= default_limit) return;
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes),
        "reserving shared memory");
}

}  // namespace hullscope::detail
