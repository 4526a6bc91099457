#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "host/base/assert.hpp"

namespace hullscope::detail {

/// Consecutive rows.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  [[nodiscard]] std::int64_t end() const { return first + count; }
};

/// Combines what was computed from the parts of a set into the result for all of it.
///
/// A set's rows may be divided among processes that all run the same estimator. Each method but
/// `share` is then a *collective*: every process must call it, in the same order, and all get the
/// same result. So must they call any function that is said to be a collective. This class is
/// itself the case of one process, in which each method returns its argument.
class Collective {
 public:
  Collective() = default;
  Collective(const Collective&) = delete;
  Collective& operator=(const Collective&) = delete;
  virtual ~Collective() = default;

  /// This process's part of `total` items that any process could work on.
  [[nodiscard]] Range share(std::int64_t total) const { return share_of(rank_, total); }

  /// Every process's values, one after another.
  template <class T>
  std::vector<T> concatenate(std::vector<T> own) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (size_ == 1) return own;
    std::vector<T> all;
    for (const std::vector<std::byte>& part : all_gather(std::as_bytes(std::span(own)))) {
      if (part.empty()) continue;
      const std::size_t start = all.size();
      all.resize(start + part.size() / sizeof(T));
      std::memcpy(static_cast<void*>(&all[start]), part.data(), part.size());
    }
    return all;
  }

  /// The values for all items, of which each process has set its `share`.
  template <class T>
  std::vector<T> join_shares(std::vector<T> values) {
    if (size_ == 1) return values;
    const Range own = share(std::ssize(values));
    return concatenate(std::vector(values.begin() + own.first, values.begin() + own.end()));
  }

  /// The first process's values. Processors may round differently, so a result that later steps
  /// depend on is agreed like this.
  template <class T>
  std::vector<T> agree(std::vector<T> own) {
    return concatenate(rank_ == 0 ? std::move(own) : std::vector<T>());
  }
  template <class T>
  T agree(T own) {
    return each(own).front().value;
  }

  template <class T>
  T max(T own) {
    return std::ranges::max(each(own), {}, &One<T>::value).value;
  }
  template <class T>
  T min(T own) {
    return std::ranges::min(each(own), {}, &One<T>::value).value;
  }
  bool any(bool own) { return max(own); }
  bool all(bool own) { return min(own); }

  /// The sums of the processes' values, taken in the order of the processes.
  template <class T>
  std::vector<T> sum(std::vector<T> own) {
    if (size_ == 1) return own;
    std::vector<T> total(own.size());
    const std::vector<T> parts = concatenate(std::move(own));
    HULLSCOPE_ASSERT(parts.size() == total.size() * size_);
    for (std::size_t i = 0; i < parts.size(); ++i) total[i % total.size()] += parts[i];
    return total;
  }

 protected:
  [[nodiscard]] Range share_of(int rank, std::int64_t total) const {
    const std::int64_t first = total * rank / size_;
    return {first, total * (rank + 1) / size_ - first};
  }

  /// Every process's bytes.
  virtual std::vector<std::vector<std::byte>> all_gather(std::span<const std::byte> own) {
    return {{own.begin(), own.end()}};
  }

  /// This process's number, and the number of processes.
  int rank_ = 0;
  int size_ = 1;

 private:
  /// The wrapper keeps a vector of bool from being packed into bits.
  template <class T>
  struct One {
    T value;
  };

  template <class T>
  std::vector<One<T>> each(T own) {
    return concatenate(std::vector<One<T>>{{own}});
  }
};

}  // namespace hullscope::detail
