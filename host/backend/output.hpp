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

/// Where kernels write a per-row result: in its final place if they can reach that.
template <class T>
class Destination {
 public:
  Destination(Backend& backend, std::size_t size, const OutputView<T>& out)
      : backend_(backend), out_(out) {
    const int device = backend.traits().cuda_device;
    if (out.data != nullptr && out.cuda_device == device) {
      data_ = out.data;
    } else if (out.data == nullptr && device == host_memory) {
      values_.resize(size);
      data_ = values_.data();
    } else {
      staged_ = Buffer<T>(backend, size);
      data_ = staged_.data();
    }
  }

  [[nodiscard]] T* data() const { return data_; }

  /// Returns the values, or nothing if the caller gave a buffer.
  std::vector<T> finish() {
    if (staged_.size() > 0 && out_.data == nullptr) return staged_.download();
    if (staged_.size() > 0) backend_.copy(out_.data, data_, staged_.size() * sizeof(T));
    backend_.synchronize();
    return std::move(values_);
  }

 private:
  Backend& backend_;
  OutputView<T> out_;
  std::vector<T> values_;
  Buffer<T> staged_;
  T* data_ = nullptr;
};

/// Copies host values to `out` and returns nothing, or without `out` returns them.
template <class T>
std::vector<T> deliver(Backend& backend, std::vector<T> values, const OutputView<T>& out) {
  if (out.data == nullptr) return values;
  backend.copy(out.data, values.data(), values.size() * sizeof(T));
  return {};
}

}  // namespace hullscope::detail
