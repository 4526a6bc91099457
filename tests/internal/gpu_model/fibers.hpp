#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

namespace hullscope::test {

/// Stacks that take turns on the calling thread. Fibers count from 0, and number `count` is the
/// caller's own stack.
class Fibers {
 public:
  explicit Fibers(int count);

  /// Makes `entry` the start of every fiber. It must neither return nor throw.
  void restart(std::function<void()> entry);
  /// Suspends the running fiber, `from`, and continues `to`.
  void transfer(int from, int to);

 private:
  static constexpr std::size_t stack_bytes = 64 << 10;

  struct Fiber {
    bool started = false;
    void* jump_buffer[5] = {};
  };

  [[noreturn]] void enter(int fiber);

  std::vector<Fiber> fibers_;
  std::unique_ptr<std::byte[]> stacks_;
  std::function<void()> entry_;
};

}  // namespace hullscope::test
