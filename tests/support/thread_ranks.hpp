#pragma once

#include <atomic>
#include <barrier>
#include <functional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "hullscope/distributed.hpp"

namespace hullscope::test {

/// Ranks that are threads. One that has returned is lost to those that exchange again.
class ThreadRanks {
 public:
  explicit ThreadRanks(int size)
      : size_(size), boxes_(size, std::vector<distributed::Message>(size)), barrier_(size) {}

  /// Calls job(communicator) on each rank.
  void run(const std::function<void(distributed::Communicator&)>& job) {
    std::vector<std::jthread> threads;
    threads.reserve(size_);
    for (int rank = 0; rank < size_; ++rank) {
      threads.emplace_back([&, rank] {
        Member member(*this, rank);
        job(member);
        lost_ = true;
        barrier_.arrive_and_drop();
      });
    }
  }

 private:
  class Member final : public distributed::Communicator {
   public:
    Member(ThreadRanks& all, int rank) : all_(all), rank_(rank) {}

    [[nodiscard]] int rank() const override { return rank_; }
    [[nodiscard]] int size() const override { return all_.size_; }

    std::vector<distributed::Message> exchange(
        std::vector<distributed::Message> messages) override {
      for (int to = 0; to < size(); ++to) all_.boxes_[to][rank_] = std::move(messages[to]);
      all_.barrier_.arrive_and_wait();
      if (all_.lost_) throw std::runtime_error("a rank is lost");
      messages.swap(all_.boxes_[rank_]);
      all_.barrier_.arrive_and_wait();
      return messages;
    }

   private:
    ThreadRanks& all_;
    int rank_;
  };

  int size_;
  std::vector<std::vector<distributed::Message>> boxes_;
  std::barrier<> barrier_;
  std::atomic<bool> lost_ = false;
};

}  // namespace hullscope::test
