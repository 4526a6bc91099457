#pragma once

#include <algorithm>
#include <memory>
#include <type_traits>
#include <typeindex>
#include <utility>
#include <vector>

#include "host/data/dataset.hpp"

namespace hullscope::detail {

/// How often some prepared rows are needed.
enum class Use { once, often };

/// Whether to keep all of this process's rows in a form that takes `row_bytes` for each, rather
/// than stream them. Large input is not kept for one use, nor if that would double half precision.
inline bool worth_keeping(const Dataset& data, std::size_t row_bytes, Use use) {
  MemoryBudget& budget = data.backend().budget();
  const std::size_t bytes = row_bytes * data.own().count;
  if (!budget.fits(Share::whole, bytes)) return false;
  return data.expects_many_calls() || bytes <= budget.caps.prepared ||
         (use == Use::often &&
          (element_size(data.type()) > 2 || row_bytes < 2 * data.stored_bytes()));
}

/// Whatever has been prepared from one set, by its type and by the numbers that it depends on.
/// Preparing may be a collective, so every process must make the same requests.
class PreparedCache {
 public:
  using Key = std::vector<double>;

  explicit PreparedCache(const Dataset& data) : data_(data) {}
  PreparedCache(const PreparedCache&) = delete;
  PreparedCache& operator=(const PreparedCache&) = delete;
  /// An entry may refer to earlier ones.
  ~PreparedCache() {
    while (!entries_.empty()) entries_.pop_back();
  }

  /// Something small that stays for good: the entry for this key, or else what prepare() returns.
  template <class Prepare>
  auto& keep(const Key& key, Prepare prepare) {
    using T = std::invoke_result_t<Prepare>;
    // Only `new` can take the result of `prepare` without moving it.
    return *find<T>(key, false, [&] { return std::shared_ptr<T>(new T(prepare())); });
  }

  /// The same for something as large as the rows, to which prepare() returns a pointer. It may be
  /// evicted, and is then freed once its last user has let go of it.
  template <class Prepare>
  auto borrow(const Key& key, Prepare prepare) {
    return find<typename std::invoke_result_t<Prepare>::element_type>(key, true, prepare);
  }

  /// Drops every large entry.
  void evict() {
    std::erase_if(entries_, [](const Entry& entry) { return entry.large; });
  }

  /// Evicts unless one more copy of the rows fits beside what is here. Divided rows are always
  /// evicted, because processes that have different amounts of memory must still prepare together.
  void make_room() {
    if (data_.source()->is_divided() ||
        !worth_keeping(data_, scanned_row_bytes(data_.width()), Use::once))
      evict();
  }

 private:
  struct Entry {
    std::type_index type;
    Key key;
    bool large;
    std::shared_ptr<void> value;
  };

  template <class T, class Prepare>
  std::shared_ptr<T> find(const Key& key, bool large, Prepare prepare) {
    for (const Entry& entry : entries_) {
      if (entry.type == typeid(T) && entry.key == key)
        return std::static_pointer_cast<T>(entry.value);
    }
    make_room();
    std::shared_ptr<T> value = prepare();
    entries_.push_back({typeid(T), key, large, value});
    return value;
  }

  const Dataset& data_;
  std::vector<Entry> entries_;
};

}  // namespace hullscope::detail
