#pragma once

// Values as the bytes of a message. Ranks run one version on one kind of processor, so values
// travel as they lie in memory.

#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "hullscope/distributed.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::detail {

using distributed::Message;

inline void append_bytes(Message& message, const void* bytes, std::size_t count) {
  if (count == 0) return;
  message.resize(message.size() + count);
  std::memcpy(&message[message.size() - count], bytes, count);
}

template <class T>
void append(Message& message, const T& value) {
  static_assert(std::is_trivially_copyable_v<T>);
  append_bytes(message, &value, sizeof(T));
}

template <class T>
void append(Message& message, const std::vector<T>& values) {
  static_assert(std::is_trivially_copyable_v<T>);
  append(message, values.size());
  append_bytes(message, values.data(), sizeof(T) * values.size());
}

/// The values one after another. Each is plain data, or a vector of that.
Message pack(const auto&... values) {
  Message message;
  (append(message, values), ...);
  return message;
}

/// Reads what `pack` wrote.
class Unpacker {
 public:
  explicit Unpacker(const Message& message) : rest_(message) {}

  [[nodiscard]] bool done() const { return rest_.empty(); }

  template <class T>
  T value() {
    T read{};
    std::memcpy(static_cast<void*>(&read), next(1, sizeof(T)), sizeof(T));
    return read;
  }

  /// Appends a vector's values to `values`, and returns their number.
  template <class T>
  std::size_t extend(std::vector<T>& values) {
    const auto count = value<std::size_t>();
    if (count == 0) return 0;
    const std::byte* bytes = next(count, sizeof(T));
    values.resize(values.size() + count);
    std::memcpy(static_cast<void*>(&values[values.size() - count]), bytes, count * sizeof(T));
    return count;
  }

  template <class T>
  std::vector<T> vector() {
    std::vector<T> values;
    extend(values);
    return values;
  }

 private:
  const std::byte* next(std::size_t count, std::size_t size) {
    if (count > rest_.size() / size) throw Error("a message from another rank is cut short");
    const std::byte* bytes = rest_.data();
    rest_ = rest_.subspan(count * size);
    return bytes;
  }

  std::span<const std::byte> rest_;
};

}  // namespace hullscope::detail
