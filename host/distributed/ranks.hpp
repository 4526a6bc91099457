#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "host/base/call_monitor.hpp"
#include "host/data/collective.hpp"
#include "host/distributed/messages.hpp"

namespace hullscope::detail {

/// The processes of one call, over the caller's transport.
///
/// All ranks make the same collectives in the same order. Between two, each works at its own pace
/// and may put any number of questions to a `Service`. A rank answers the others whenever it asks
/// or is in a collective, so batches, time limits and empty shards need no agreement. A rank that
/// computes for long sends a heartbeat every few seconds, so that the transport's timeout is never
/// near and failures are heard.
class Ranks final : public Collective {
 public:
  Ranks(distributed::Communicator& communicator, CallMonitor* monitor);
  ~Ranks() override;

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  using Collective::share_of;

  /// Gives messages[r] to rank r, and returns what each rank gave this one.
  std::vector<Message> all_to_all(std::vector<Message> messages);
  std::vector<Message> all_gather(std::span<const std::byte> own) override {
    return all_to_all(std::vector(size_, Message(own.begin(), own.end())));
  }
  void barrier() { all_gather({}); }

  /// Tells the others of an exception that ends this rank's call, unless they know.
  void fail(const std::exception_ptr& thrown);

  /// Replies to the messages of the ranks that have one. An empty message is none.
  using Answer = std::function<std::vector<Message>(const std::vector<Message>&)>;

  /// Answers questions for as long as it lives. All ranks make their services in the same order. A
  /// collective must come between making one and its first question, and between its last and its
  /// end.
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
  /// One use of the transport. It keeps every message that is not just a heartbeat.
  void transmit(Kind kind, std::vector<Message> messages);
  void send_heartbeat();
  [[nodiscard]] std::vector<Message> answer(const std::vector<Kind>& kinds,
                                            std::vector<Message> questions) const;

  distributed::Communicator* communicator_ = nullptr;
  CallMonitor* monitor_ = nullptr;
  /// Whether the transport has failed, or every rank knows of a failure.
  bool ended_ = false;
  int next_service_ = 0;
  std::map<int, Answer> services_;
  /// From the ranks that have reached the next exchange.
  std::vector<Message> received_;
  std::vector<Kind> kinds_;
  std::chrono::steady_clock::time_point transmitted_at_ = std::chrono::steady_clock::now();
  /// From the ranks that have reached the next collective.
  std::vector<Message> gathered_;
};

/// An `Answer` that replies to each question by itself.
Ranks::Answer one_by_one(std::function<Message(const Message&)> reply);

}  // namespace hullscope::detail
