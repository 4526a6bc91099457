#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "host/backend/backend.hpp"
#include "host/base/assert.hpp"

namespace hullscope::detail {

/// An owned, uninitialised array in a back end's memory.
template <class T>
class Buffer {
 public:
  Buffer() = default;

  Buffer(Backend& backend, std::size_t size)
      : memory_(size == 0 ? nullptr : static_cast<T*>(backend.allocate(size * sizeof(T))),
                Deleter{&backend, size}) {}

  /// A copy of host values.
  Buffer(Backend& backend, const std::vector<T>& values) : Buffer(backend, values.size()) {
    upload(values);
  }

  [[nodiscard]] T* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return memory_ ? memory_.get_deleter().size : 0; }

  void zero() {
    if (memory_) backend().zero(data(), size() * sizeof(T));
  }

  void upload(std::span<const T> values) {
    HULLSCOPE_ASSERT(values.size() <= size());
    if (!values.empty()) backend().copy(data(), values.data(), values.size_bytes());
  }

  [[nodiscard]] std::vector<T> download(std::size_t count, std::size_t first = 0) const {
    HULLSCOPE_ASSERT(count == 0 || first + count <= size());
    std::vector<T> values(count);
    if (count > 0) backend().copy(values.data(), data() + first, count * sizeof(T));
    return values;
  }

  [[nodiscard]] std::vector<T> download() const { return download(size()); }

 private:
  struct Deleter {
    Backend* backend = nullptr;
    std::size_t size = 0;
    void operator()(T* memory) const noexcept { backend->deallocate(memory, size * sizeof(T)); }
  };

  [[nodiscard]] Backend& backend() const { return *memory_.get_deleter().backend; }

  std::unique_ptr<T, Deleter> memory_{nullptr, Deleter{}};
};

/// Owns the lists that a scan fills.
class ListBuffers {
 public:
  ListBuffers(Backend& backend, std::size_t queries, int keep, bool with_scores = false)
      : rows_(backend, queries * keep),
        scores_(backend, with_scores ? queries * keep : 0),
        counts_(backend, queries),
        ceilings_(backend, queries),
        keep_(keep) {
    HULLSCOPE_ASSERT(keep > 0);
  }

  /// The bytes that one query needs, for its list and for the scan's working memory.
  static std::size_t bytes_per_query(const Backend& backend, int width, int keep) {
    return sizeof(int) * (2 * keep + 2) + backend.scan_bytes(width, keep);
  }

  [[nodiscard]] ScanLists view() const {
    return {rows_.data(), counts_.data(), ceilings_.data(), keep_, scores_.data()};
  }

  [[nodiscard]] const Buffer<int>& counts() const { return counts_; }

 private:
  Buffer<int> rows_;
  Buffer<float> scores_;
  Buffer<int> counts_;
  Buffer<float> ceilings_;
  int keep_;
};

}  // namespace hullscope::detail
