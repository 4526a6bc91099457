#pragma once

#include <algorithm>
#include <mutex>
#include <numeric>
#include <vector>

#include "host/cpu/running_lists.hpp"

namespace hullscope::detail {

/// The lists of all of a block's rows during a join that computes each pair once. They are in runs
/// that fit in cache, each with a lock.
class JoinSide {
 public:
  /// The rows of `own` list those of `listed`.
  JoinSide(CpuBackend& backend, const ScanRequest& request, const Panels& own, const Panels& listed)
      : backend_(backend),
        own_(own),
        lists_(request, listed, true, own.order(), 0, own.positions()),
        size_(std::clamp(
            std::min(98304 / own.width(), own.positions() / (8 * backend.threads())) / 96 * 96, 96,
            768)),
        locks_(divide_up(lists_.count(), size_)),
        everyone_(lists_.count()) {
    std::iota(everyone_.begin(), everyone_.end(), 0);
  }

  [[nodiscard]] int runs() const { return static_cast<int>(locks_.size()); }

  void start() {
    each_run([&](int run) { lists_.start(run * size_, end_of(run)); });
  }

  void meet_itself(int run) {
    backend_.kernels().sweep(own_.view(), run * size_, last_position(run), lists_.view(),
                             members(run), end_of(run) - run * size_);
  }

  void meet(int run, JoinSide& other, int other_run) {
    const std::scoped_lock lock(locks_[run], other.locks_[other_run]);
    backend_.kernels().sweep_both_ways(
        other.own_.view(), other_run * other.size_, other.last_position(other_run), lists_.view(),
        members(run), end_of(run) - run * size_, {&other.lists_.view(), own_.view().bias});
  }

  void deliver() {
    each_run([&](int run) {
      for (int i = run * size_; i < end_of(run); ++i) lists_.deliver(i);
    });
  }

 private:
  [[nodiscard]] int end_of(int run) const { return std::min((run + 1) * size_, lists_.count()); }
  [[nodiscard]] int last_position(int run) const {
    return std::min((run + 1) * size_, own_.positions());
  }
  [[nodiscard]] const int* members(int run) const {
    return &everyone_[std::size_t{1} * run * size_];
  }

  void each_run(const auto& action) {
    backend_.parallel(runs(), [&](std::int64_t run) { action(static_cast<int>(run)); });
  }

  CpuBackend& backend_;
  const Panels& own_;
  RunningLists lists_;
  int size_;
  std::vector<std::mutex> locks_;
  std::vector<int> everyone_;
};

}  // namespace hullscope::detail
