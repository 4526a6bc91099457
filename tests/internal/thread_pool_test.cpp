#include "host/base/thread_pool.hpp"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <latch>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

namespace hullscope::detail {
namespace {

void ignore(double /*share*/) {}

/// Whether each of `count` tasks ran exactly once.
bool runs_each_task_once(ThreadPool& pool, int count) {
  std::vector<std::atomic<int>> runs(count);
  pool.run(
      count, [&](std::int64_t i) { ++runs[i]; }, ignore);
  return std::ranges::all_of(runs, [](int times) { return times == 1; });
}

/// Runs `task` on every thread of the pool. It would never return if one were missing.
void on_every_thread(ThreadPool& pool, const std::function<void()>& task,
                     const std::function<void(double)>& poll = ignore) {
  std::latch everyone(pool.threads());
  pool.run(
      pool.threads(),
      [&](std::int64_t) {
        everyone.arrive_and_wait();
        task();
      },
      poll);
}

/// Whether `body` returns true in a forked child, without hanging.
bool succeeds_in_child(const std::function<bool()>& body) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(body() ? 0 : 1);
  }
  int status = -1;
  return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

TEST(ThreadPool, RunsEachTaskOnceJobAfterJob) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (const int count : {0, 1, 2, 4, 5, 6, 10000, 3, 0, 17}) {
      EXPECT_TRUE(runs_each_task_once(pool, count)) << threads << " threads, " << count << " tasks";
    }
  }
}

TEST(ThreadPool, PollsOnTheCallingThreadAlone) {
  ThreadPool pool(4);
  std::vector<std::thread::id> pollers;
  on_every_thread(
      pool, [] {}, [&](double) { pollers.push_back(std::this_thread::get_id()); });
  EXPECT_EQ(pollers, std::vector{std::this_thread::get_id()});
}

TEST(ThreadPool, RethrowsFromAnyThreadOnceTheOthersHaveFinished) {
  ThreadPool pool(3);
  const auto caller = std::this_thread::get_id();
  for (const bool caller_throws : {true, false}) {
    std::atomic<int> finished = 0;
    const auto task = [&] {
      if ((std::this_thread::get_id() == caller) == caller_throws) throw std::range_error("task");
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
      ++finished;
    };
    EXPECT_THROW(on_every_thread(pool, task), std::range_error);
    EXPECT_EQ(finished, caller_throws ? 2 : 1);
    EXPECT_TRUE(runs_each_task_once(pool, 100));
  }
}

TEST(ThreadPool, AnExceptionFromPollStopsAnEndlessJob) {
  for (const int threads : {1, 3}) {
    ThreadPool pool(threads);
    const auto stop = [](double) { throw std::range_error("poll"); };
    EXPECT_THROW(pool.run(
                     std::int64_t{1} << 60, [](std::int64_t) {}, stop),
                 std::range_error);
    EXPECT_TRUE(runs_each_task_once(pool, 100));
  }
}

TEST(ThreadPool, StartsNewThreadsInAForkedChild) {
  ThreadPool pool(3);
  ASSERT_TRUE(runs_each_task_once(pool, 100));
  EXPECT_TRUE(succeeds_in_child([&] {
    std::atomic<int> threads = 0;
    on_every_thread(pool, [&] { ++threads; });
    return threads == 3;
  }));
  EXPECT_TRUE(runs_each_task_once(pool, 100));
}

TEST(ThreadPool, CanBeDestroyedInAForkedChild) {
  auto pool = std::make_unique<ThreadPool>(3);
  ASSERT_TRUE(runs_each_task_once(*pool, 100));
  EXPECT_TRUE(succeeds_in_child([&] {
    pool.reset();
    return true;
  }));
}

}  // namespace
}  // namespace hullscope::detail
