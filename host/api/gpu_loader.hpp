#pragma once

#include <memory>
#include <string>
#include <vector>

#include "host/backend/backend.hpp"

namespace hullscope::detail {

/// Throws `DeviceError` if the CUDA module or the driver is absent. It starts neither.
void require_gpu_software();

/// A back end on the given path, or if that is empty, on the fastest one that passes the
/// known-answer run. Throws `DeviceError` with the reason.
std::unique_ptr<Backend> open_gpu(CallMonitor& monitor, int ordinal,
                                  const std::string& kernel_path);

/// Every GPU, or one entry that says why none could be listed.
std::vector<DeviceInfo> list_gpus();

}  // namespace hullscope::detail
