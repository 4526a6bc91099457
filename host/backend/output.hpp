#pragma once

// Per-row results on their way to a result's vector or the caller's buffer.

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "host/backend/buffer.hpp"

namespace hullscope::detail {

template <class T>
void check_output(const Backend& backend, const OutputView<T>& out, std::int64_t size,
                  const char* name) {
  if (out.data == nullptr) return;
  if (out.size != size) {
    throw InvalidInput(
        fmt::format("{} holds {} values, but the result has {}", name, out.size, size));
  }
  if (out.cuda_device != host_memory && out.cuda_device != backend.traits().cuda_device) {
    throw InvalidInput(fmt::format("{} is on cuda:{}, but this job runs on {}", name,
                                   out.cuda_device, backend.traits().device));
  }
}

/// Copies host values to `out` and returns nothing, or without `out` returns them.
template <class T>
std::vector<T> deliver(Backend& backend, std::vector<T> values, const OutputView<T>& out) {
  if (out.data == nullptr) return values;
  backend.copy(out.data, values.data(), values.size() * sizeof(T));
  return {};
}

}  // namespace hullscope::detail
