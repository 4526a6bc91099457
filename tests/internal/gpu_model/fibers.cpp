// `swapcontext` makes a system call, and one step of a product takes ten thousand transfers. So a
// context only starts a fiber, and the compiler's own jumps do the rest. Sanitizers do not
// intercept those, and must not instrument this file.

#include "tests/internal/gpu_model/fibers.hpp"

#include <ucontext.h>

#include <cstdlib>
#include <utility>

namespace hullscope::test {
namespace {

thread_local const std::function<void()>* starting = nullptr;

void start() { (*starting)(); }

}  // namespace

Fibers::Fibers(int count)
    : fibers_(count + 1),
      stacks_(std::make_unique_for_overwrite<std::byte[]>(count * stack_bytes)) {}

void Fibers::restart(std::function<void()> entry) {
  entry_ = std::move(entry);
  for (Fiber& fiber : fibers_) fiber.started = false;
  fibers_.back().started = true;
}

void Fibers::transfer(int from, int to) {
  if (__builtin_setjmp(fibers_[from].jump_buffer) == 0) enter(to);
}

// A jump may not be in the function that set its buffer.
[[gnu::noinline]] void Fibers::enter(int fiber) {
  if (std::exchange(fibers_[fiber].started, true)) __builtin_longjmp(fibers_[fiber].jump_buffer, 1);
  static thread_local ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = &stacks_[fiber * stack_bytes];
  // Stacks that began a power of two apart would all compete for the same cache sets.
  context.uc_stack.ss_size = stack_bytes - fiber % 32 * std::size_t{448};
  makecontext(&context, start, 0);
  starting = &entry_;
  setcontext(&context);
  std::abort();
}

}  // namespace hullscope::test
