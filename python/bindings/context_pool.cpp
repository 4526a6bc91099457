#include "context_pool.hpp"

#include <unistd.h>

#include <algorithm>

#include "released_gil.hpp"

namespace hullscope::python {

ContextLease::Entry::Entry(const ContextOptions& options) : options(options), process(getpid()) {
  const ReleasedGil released;
  context = std::make_unique<Context>(options);
}

ContextLease::Entry::~Entry() {
  if (inherited()) {
    [[maybe_unused]] const Context* abandoned = context.release();
  }
}

bool ContextLease::Entry::inherited() const { return process != getpid(); }

std::list<ContextLease::Entry>& ContextLease::idle() {
  // The list is never destroyed, because at exit the CUDA runtime may have shut down first.
  static auto* const entries = new std::list<Entry>;
  return *entries;
}

ContextLease::ContextLease(const ContextOptions& options) {
  const auto found = std::ranges::find_if(idle(), [&](const Entry& entry) {
    return !entry.inherited() && entry.options.device == options.device &&
           entry.options.threads == options.threads &&
           entry.options.memory_limit == options.memory_limit;
  });
  if (found == idle().end()) {
    held_.emplace_back(options);
  } else {
    held_.splice(held_.end(), idle(), found);
  }
}

ContextLease::~ContextLease() {
  constexpr std::size_t most_idle = 4;
  idle().splice(idle().begin(), held_);
  if (idle().size() > most_idle) idle().pop_back();
}

void ContextLease::release_idle() { idle().clear(); }

}  // namespace hullscope::python
