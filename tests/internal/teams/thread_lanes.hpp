#pragma once

// A block of warps made of real threads, which orders memory only where a GPU does, so that
// ThreadSanitizer reports what would be a race there.

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>

#include "host/kernels/team.hpp"

namespace hullscope::test {

/// Where the members of one team or warp meet. It aborts if they come for different reasons, which
/// on a GPU is a hang or undefined.
class Rendezvous {
 public:
  static constexpr int most_members = 64;
  /// Only `sync` orders memory. The others use nothing but relaxed atomics.
  enum class Reason : std::uint32_t { sync, shuffle, vote, exit, kinds };
  using Message = std::array<std::uint32_t, 4>;

  explicit Rendezvous(int size) : size_(size) {}

  [[nodiscard]] int size() const { return size_; }
  /// Posts a message and waits for every member to do so.
  void meet(int rank, Reason reason, const Message& message = {});
  /// What `sender` posted at the last meeting of `rank`.
  [[nodiscard]] Message read(int rank, int sender) const;

 private:
  /// Each word holds a meeting's tag beside a piece of the message, so it needs no ordering.
  using Mailbox = std::array<std::atomic<std::uint64_t>, std::tuple_size_v<Message>>;

  /// Even and odd meetings use different tables. A member can be only one meeting ahead, so a late
  /// reader neither loses a message nor acquires what a fast member released afterwards.
  struct Table {
    std::atomic<std::uint32_t> arrivals;
    std::array<Mailbox, most_members> mailboxes;
  };

  struct Member {
    std::uint32_t meetings = 0;
    std::uint32_t tag = 0;
  };

  int size_;
  std::array<Table, 2> tables_{};
  std::array<Member, most_members> members_{};
};

/// `CooperativeTeam`'s lanes, for one thread of a team.
class ThreadLanes {
 public:
  /// In a team of one warp, `team` and `warp` are the same.
  ThreadLanes(Rendezvous& team, Rendezvous& warp, int rank)
      : team_(&team), warp_(&warp), rank_(rank), lane_(rank % warp.size()) {}

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return team_->size(); }
  void sync() const { team_->meet(rank_, Rendezvous::Reason::sync); }

  template <class T, class Operation>
  T reduce(T value, Operation operation) const {
    post(Rendezvous::Reason::shuffle, value);
    T total = read<T>(0);
    for (int sender = 1; sender < warp_->size(); ++sender)
      total = operation(total, read<T>(sender));
    return total;
  }

  [[nodiscard]] detail::FlagCount count(bool flag) const {
    post(Rendezvous::Reason::vote, flag);
    detail::FlagCount flags{0, 0};
    for (int sender = 0; sender < warp_->size(); ++sender) {
      if (sender == lane_) flags.before = flags.total;
      if (read<bool>(sender)) ++flags.total;
    }
    return flags;
  }

  template <class T>
  T exchange(T value, int mask) const {
    post(Rendezvous::Reason::shuffle, value);
    return read<T>(lane_ ^ mask);
  }

 private:
  template <class T>
  void post(Rendezvous::Reason reason, T value) const {
    Rendezvous::Message message{};
    static_assert(sizeof(T) <= sizeof(message));
    std::memcpy(message.data(), &value, sizeof(T));
    warp_->meet(lane_, reason, message);
  }

  template <class T>
  [[nodiscard]] T read(int sender) const {
    T value;
    std::memcpy(&value, warp_->read(lane_, sender).data(), sizeof(T));
    return value;
  }

  Rendezvous* team_;
  Rendezvous* warp_;
  int rank_;
  int lane_;
};

using ThreadTeam = detail::CooperativeTeam<ThreadLanes>;

/// Calls body(team's number, lanes) on `teams` x `size` threads at once. Nothing orders one team
/// with another. A team of more than 32 is made of warps of 32.
void run_teams(int teams, int size, const std::function<void(int, ThreadLanes)>& body);

}  // namespace hullscope::test
