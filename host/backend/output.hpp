#pragma once

// A per-row result goes either to a vector in the result or to a buffer that the caller supplied.

#include <fmt/core.h>

#include <utility>
#include <vector>

#include "host/backend/buffer.hpp"
#include "host/base/assert.hpp"

namespace hullscope::detail {

/// Throws `InvalidInput` if the caller's buffer has the wrong size or is on another device.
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

/// If the caller supplied `out`, copies the values there and returns an empty vector. Otherwise
/// returns the values.
template <class T>
std::vector<T> deliver(Backend& backend, std::vector<T> values, const OutputView<T>& out) {
  if (out.data == nullptr) return values;
  HULLSCOPE_ASSERT(std::ssize(values) == out.size);
  backend.copy(out.data, values.data(), values.size() * sizeof(T));
  return {};
}

}  // namespace hullscope::detail
