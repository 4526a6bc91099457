#pragma once

#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <memory>

namespace hullscope::detail {

/// The number of cores that this process may run on.
int available_cores();

/// Plain threads that start at their first use, and again in a forked child.
class ThreadPool {
 public:
  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int threads() const { return threads_; }

  /// Calls task(i) for each i below `count`. The calling thread takes part, and after each of its
  /// tasks calls `poll` with the fraction that has been started. An exception from either function
  /// stops the remaining tasks and is rethrown.
  void run(std::int64_t count, const std::function<void(std::int64_t)>& task,
           const std::function<void(double)>& poll);

 private:
  class Workers;

  void abandon_workers_after_fork();

  int threads_;
  pid_t owner_ = 0;
  std::unique_ptr<Workers> workers_;
};

}  // namespace hullscope::detail
