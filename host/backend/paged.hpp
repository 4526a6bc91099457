#pragma once

#include <utility>
#include <vector>

#include "host/backend/buffer.hpp"
#include "host/base/assert.hpp"

namespace hullscope::detail {

/// Per-row results that kernels read and write a part at a time. They lie in the back end's memory
/// if they fit there easily, and otherwise on the host, outside its budget.
template <class T>
class Paged {
 public:
  /// Some of the values, where kernels can reach them.
  class Window {
   public:
    [[nodiscard]] T* data() const { return staged_.size() > 0 ? staged_.data() : home_; }
    /// Copies back what kernels wrote, if the window is a staged copy.
    void save() const {
      if (staged_.size() > 0) backend_->copy(home_, staged_.data(), sizeof(T) * staged_.size());
    }

   private:
    friend Paged;
    Backend* backend_ = nullptr;
    T* home_ = nullptr;
    Buffer<T> staged_;
  };

  /// Holds intermediate values, which the caller never sees.
  Paged(Backend& backend, std::size_t size) : backend_(&backend), size_(size) {
    use_storage(fits() ? Buffer<T>(backend, size) : Buffer<T>());
  }

  /// Holds a result. It ends up in `out` if the caller supplied that, and otherwise `finish`
  /// returns it.
  Paged(Backend& backend, std::size_t size, const OutputView<T>& out)
      : backend_(&backend), size_(size), out_(out) {
    const int device = backend.traits().cuda_device;
    if (out.cuda_device != device && fits()) {
      use_storage(Buffer<T>(backend, size));
    } else if (out.data == nullptr) {
      use_storage({});
    } else {
      data_ = out.data;
      reachable_ = out.cuda_device == device;
    }
  }

  /// Whether kernels can reach the values where they lie, so that a window needs no copy.
  [[nodiscard]] bool reachable() const { return reachable_; }

  /// Makes a range of the values available to kernels. With `blank`, the kernels will overwrite all
  /// of them, so the old ones are not copied in.
  [[nodiscard]] Window window(std::size_t first, std::size_t count, bool blank = false) const {
    HULLSCOPE_ASSERT(first + count <= size_);
    Window window;
    window.backend_ = backend_;
    window.home_ = data_ + first;
    if (reachable_ || count == 0) return window;
    window.staged_ = Buffer<T>(*backend_, count);
    if (!blank) window.staged_.upload({window.home_, count});
    return window;
  }

  [[nodiscard]] std::vector<T> download(std::size_t first, std::size_t count) const {
    HULLSCOPE_ASSERT(first + count <= size_);
    if (!reachable_) return {data_ + first, data_ + first + count};
    std::vector<T> values(count);
    if (count > 0) backend_->copy(values.data(), data_ + first, sizeof(T) * count);
    return values;
  }

  void upload(std::size_t first, std::span<const T> values) {
    HULLSCOPE_ASSERT(first + values.size() <= size_);
    if (!reachable_) {
      std::ranges::copy(values, data_ + first);
    } else if (!values.empty()) {
      backend_->copy(data_ + first, values.data(), values.size_bytes());
    }
  }

  /// Returns the values, or nothing if the caller gave a buffer.
  std::vector<T> finish() {
    if (held_.size() > 0 && out_.data == nullptr) return held_.download();
    if (held_.size() > 0) backend_->copy(out_.data, data_, sizeof(T) * size_);
    backend_->synchronize();
    return std::move(spilled_);
  }

 private:
  [[nodiscard]] bool fits() const {
    return backend_->budget().fits(Share::row_results, sizeof(T) * size_);
  }

  void use_storage(Buffer<T> held) {
    held_ = std::move(held);
    if (held_.size() == 0) spilled_.resize(size_);
    data_ = held_.size() > 0 ? held_.data() : spilled_.data();
    reachable_ = held_.size() > 0 || backend_->traits().cuda_device == host_memory;
  }

  Backend* backend_;
  std::size_t size_;
  OutputView<T> out_;
  Buffer<T> held_;
  std::vector<T> spilled_;
  T* data_ = nullptr;
  bool reachable_ = true;
};

}  // namespace hullscope::detail
