#include "tests/internal/teams/thread_lanes.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <thread>
#include <vector>

/// The first report ends the process, so that it fails and death tests can see it.
extern "C" const char* __tsan_default_options() {  // NOLINT(bugprone-reserved-identifier)
  return "halt_on_error=1";
}

namespace hullscope::test {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto reasons = static_cast<std::uint32_t>(Rendezvous::Reason::kinds);

// Waiting members sleep: there are more of them than cores, and on a busy machine a yield gives
// away a whole time slice. `std::atomic::wait` would not do, because its bookkeeping orders memory.
void futex(std::atomic<std::uint32_t>& word, int operation, std::uint32_t value) {
  syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0);
}

}  // namespace

void Rendezvous::meet(int rank, Reason reason, const Message& message) {
  Member& member = members_[rank];
  const std::uint32_t meeting = ++member.meetings;
  member.tag = meeting * reasons + static_cast<std::uint32_t>(reason);
  Table& table = tables_[meeting % 2];
  for (std::size_t i = 0; i < message.size(); ++i) {
    table.mailboxes[rank][i].store(std::uint64_t{member.tag} << 32U | message[i], relaxed);
  }

  const bool orders = reason == Reason::sync;
  const std::uint32_t everyone = (meeting + 1) / 2 * size_;
  if (table.arrivals.fetch_add(1, orders ? std::memory_order_release : relaxed) + 1 == everyone) {
    futex(table.arrivals, FUTEX_WAKE_PRIVATE, INT_MAX);
  }
  for (std::uint32_t seen = 0; (seen = table.arrivals.load(relaxed)) != everyone;) {
    futex(table.arrivals, FUTEX_WAIT_PRIVATE, seen);
  }
  if (orders) static_cast<void>(table.arrivals.load(std::memory_order_acquire));
  // If the reasons differ at all, some member's differs from its neighbour's.
  static_cast<void>(read(rank, (rank + 1) % size_));
}

Rendezvous::Message Rendezvous::read(int rank, int sender) const {
  const Member& member = members_[rank];
  const Mailbox& mailbox = tables_[member.meetings % 2].mailboxes[sender];
  Message message{};
  for (std::size_t i = 0; i < message.size(); ++i) {
    std::uint64_t word = 0;
    while (((word = mailbox[i].load(relaxed)) >> 32U) / reasons != member.meetings) {
      std::this_thread::yield();
    }
    if (word >> 32U != member.tag) {
      std::fputs("the members of a team diverged\n", stderr);
      std::abort();
    }
    message[i] = static_cast<std::uint32_t>(word);
  }
  return message;
}

void run_teams(int teams, int size, const std::function<void(int, ThreadLanes)>& body) {
  constexpr int warp_size = 32;
  std::deque<Rendezvous> places;
  std::vector<std::jthread> threads;
  for (int team = 0; team < teams; ++team) {
    Rendezvous& whole = places.emplace_back(size);
    for (int rank = 0; rank < size; ++rank) {
      if (size > warp_size && rank % warp_size == 0) places.emplace_back(warp_size);
      threads.emplace_back([&body, &whole, &warp = places.back(), team, rank] {
        body(team, ThreadLanes(whole, warp, rank));
        whole.meet(rank, Rendezvous::Reason::exit);
      });
    }
  }
}

}  // namespace hullscope::test
