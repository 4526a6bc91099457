#pragma once

#include <algorithm>
#include <mutex>
#include <numeric>
#include <vector>

#include "host/cpu/running_lists.hpp"

namespace hullscope::detail {

/// One side of a join that computes each pair of rows once, and offers the score to the lists of
/// both. It holds a running list for each row of a block. The rows are divided into runs that fit
/// in cache, and each run has a lock, because any thread may update its lists.
class JoinSide {
 public:
  /// The rows of `own` are the queries, and their lists hold rows of `listed`.
  JoinSide(CpuBackend& backend, const ScanRequest& request, const Panels& own, const Panels& listed)
      : backend_(backend),
        own_(own),
        lists_(request, listed, true, own.order(), 0, own.positions()),
        size_(std::clamp(
            std::min(98304 / own.width(), own.positions() / (8 * backend.threads())) / 96 * 96, 96,
            768)),
        locks_(divide_up(lists_.count(), size_)),
        list_numbers_(lists_.count()) {
    std::iota(list_numbers_.begin(), list_numbers_.end(), 0);
  }

  [[nodiscard]] int runs() const { return static_cast<int>(locks_.size()); }

  void start() {
    each_run([&](int run) { lists_.start(run * size_, end_of(run)); });
  }

  /// Scores every pair of rows within one run. Different runs may do this at once.
  void join_within(int run) {
    backend_.kernels().sweep(own_.view(), run * size_, last_position(run), lists_.view(),
                             members(run), end_of(run) - run * size_);
  }

  /// Scores every row of one run against every row of another, and updates both runs' lists.
  void join_with(int run, JoinSide& other, int other_run) {
    const std::scoped_lock lock(locks_[run], other.locks_[other_run]);
    backend_.kernels().sweep_both_ways(
        other.own_.view(), other_run * other.size_, other.last_position(other_run), lists_.view(),
        members(run), end_of(run) - run * size_, {&other.lists_.view(), own_.view().bias});
  }

  /// Writes the finished lists into the request's output.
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
    return &list_numbers_[std::size_t{1} * run * size_];
  }

  void each_run(const auto& action) {
    backend_.parallel(runs(), [&](std::int64_t run) { action(static_cast<int>(run)); });
  }

  CpuBackend& backend_;
  const Panels& own_;
  RunningLists lists_;
  int size_;
  std::vector<std::mutex> locks_;
  std::vector<int> list_numbers_;
};

}  // namespace hullscope::detail
