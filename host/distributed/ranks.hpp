#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "host/base/call_monitor.hpp"
#include "host/distributed/messages.hpp"

namespace hullscope::detail {

/// Consecutive rows.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;

  [[nodiscard]] std::int64_t end() const { return first + count; }
};

/// The processes of one call; by default this one alone.
///
/// All ranks make the same *gathers* in the same order. Between two, each goes its own way and may
/// put any number of questions to a `Service`. A rank answers the others whenever it asks or
/// gathers, so batches, time limits and empty shards need no agreement. One that computes for long
/// says so every few seconds, so that the transport's timeout is never near, and failures are
/// heard.
class Ranks {
 public:
  Ranks() = default;
  Ranks(distributed::Communicator& communicator, CallMonitor* monitor);
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool alone() const { return size_ == 1; }
  /// A rank's part of `total` items.
  [[nodiscard]] Range share(std::int64_t total, int rank) const;
  [[nodiscard]] Range share(std::int64_t total) const { return share(total, rank_); }

  /// A collective that gives messages[r] to rank r, and returns what each rank gave this one.
  std::vector<Message> trade(std::vector<Message> messages);
  /// Every rank's message.
  std::vector<Message> gather(const Message& own = {}) { return trade(std::vector(size_, own)); }
  /// A collective of the first rank's message.
  Message broadcast(const Message& own) { return gather(rank_ == 0 ? own : Message()).front(); }

  /// A collective of every rank's values, one after another.
  template <class T>
  std::vector<T> concatenate(std::vector<T> own) {
    if (alone()) return own;
    std::vector<T> all;
    for (const Message& message : gather(pack(own))) Unpacker(message).extend(all);
    return all;
  }

  /// A collective of values for all items, of which each rank has set its `share`.
  template <class T>
  std::vector<T> join_shares(std::vector<T> values) {
    if (alone()) return values;
    const Range own = share(std::ssize(values));
    return concatenate(std::vector(values.begin() + own.first, values.begin() + own.end()));
  }

  /// A collective of one value from each rank.
  template <class T>
  std::vector<T> collect(T own) {
    return concatenate(std::vector<T>{own});
  }

  /// A collective of the sums of the ranks' values, with the same bits on each.
  std::vector<double> sum(std::vector<double> own);

  /// Tells the others of an exception that ends this rank's call, unless they know.
  void fail(const std::exception_ptr& thrown);

  /// Replies to the messages of the ranks that have one. An empty message is none.
  using Answer = std::function<std::vector<Message>(const std::vector<Message>&)>;

  /// Making one is a collective, and a gather must come between its last question and its end.
  class Service {
   public:
    Service(Ranks& ranks, Answer answer);
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    ~Service() { ranks_.services_.erase(number_); }

    /// Puts questions[r] to rank r, which may be this one, and returns the replies.
    [[nodiscard]] std::vector<Message> ask(std::vector<Message> questions) const;
    /// The same, once the others have no more urgent questions, so that costly ones come together.
    [[nodiscard]] std::vector<Message> ask_last(std::vector<Message> questions) const;

   private:
    Ranks& ranks_;
    int number_;
  };

 private:
  /// What a message is: a question for the service of this number, or one of the negative kinds.
  using Kind = int;
  struct Step {
    bool anyone_asked = false;
    bool all_gathering = true;
  };

  /// Sends `messages`, answers what is asked, and leaves the replies in `messages`.
  Step step(Kind kind, std::vector<Message>& messages);
  /// Replaces the messages by those received, and returns their kinds.
  std::vector<Kind> exchange(Kind kind, std::vector<Message>& messages);
  /// One use of the transport. It keeps every message that is not just a sign of life.
  void transmit(Kind kind, std::vector<Message> messages);
  void show_life();
  [[nodiscard]] std::vector<Message> answer(const std::vector<Kind>& kinds,
                                            std::vector<Message> questions) const;

  distributed::Communicator* communicator_ = nullptr;
  CallMonitor* monitor_ = nullptr;
  int rank_ = 0;
  int size_ = 1;
  /// Whether the transport has failed, or every rank knows of a failure.
  bool ended_ = false;
  int next_service_ = 0;
  std::map<int, Answer> services_;
  /// From the ranks that have reached the next exchange.
  std::vector<Message> received_;
  std::vector<Kind> kinds_;
  std::chrono::steady_clock::time_point transmitted_at_ = std::chrono::steady_clock::now();
  /// From the ranks that have reached the next gather.
  std::vector<Message> gathered_;
};

/// An `Answer` that replies to each question by itself.
Ranks::Answer one_by_one(std::function<Message(const Message&)> reply);

}  // namespace hullscope::detail
