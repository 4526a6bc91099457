#include "host/distributed/ranks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace hullscope::detail {
namespace {

constexpr int gathering = -1;
constexpr int waiting = -2;
constexpr int reply = -3;
constexpr int failure = -4;
constexpr int alive = -5;

enum class Fault : int { other, input, device, memory, cancelled, time };

Message encode_failure(const std::exception_ptr& thrown) {
  const auto as = [](Fault fault, std::string_view text) {
    return pack(fault, std::vector(text.begin(), text.end()));
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidInput& error) {
    return as(Fault::input, error.what());
  } catch (const DeviceError& error) {
    return as(Fault::device, error.what());
  } catch (const OutOfMemory& error) {
    return as(Fault::memory, error.what());
  } catch (const Cancelled& error) {
    return as(Fault::cancelled, error.what());
  } catch (const TimeLimitExceeded& error) {
    return as(Fault::time, error.what());
  } catch (const std::exception& error) {
    return as(Fault::other, error.what());
  } catch (...) {
    return as(Fault::other, "an unknown exception");
  }
}

[[noreturn]] void throw_described(int rank, const Message& message) {
  Unpacker in(message);
  const auto fault = in.value<Fault>();
  const std::vector<char> words = in.vector<char>();
  const std::string text =
      fmt::format("on rank {}: {}", rank, std::string_view(words.data(), words.size()));
  if (fault == Fault::input) throw InvalidInput(text);
  if (fault == Fault::device) throw DeviceError(text);
  if (fault == Fault::memory) throw OutOfMemory(text);
  if (fault == Fault::cancelled) throw Cancelled(text);
  if (fault == Fault::time) throw TimeLimitExceeded(text);
  throw Error(text);
}

}  // namespace

Ranks::Ranks(distributed::Communicator& communicator, CallMonitor* monitor)
    : communicator_(&communicator), monitor_(monitor) {
  rank_ = communicator.rank();
  size_ = communicator.size();
  if (rank_ < 0 || rank_ >= size_) {
    throw InvalidInput(fmt::format("the communicator says it is rank {} of {}", rank_, size_));
  }
  gathered_.resize(size_);
  received_.resize(size_);
  kinds_.assign(size_, alive);
  if (monitor_ != nullptr) monitor_->on_poll = [this] { send_heartbeat(); };
}

Ranks::~Ranks() {
  if (monitor_ != nullptr) monitor_->on_poll = nullptr;
}

void Ranks::transmit(Kind kind, std::vector<Message> messages) {
  if (std::exchange(ended_, true)) throw Error("another rank has failed");
  for (Message& message : messages) append(message, kind);
  messages = communicator_->exchange(std::move(messages));
  transmitted_at_ = std::chrono::steady_clock::now();
  if (kind == failure) return;
  const auto is_short = [](const Message& message) { return message.size() < sizeof(Kind); };
  if (std::ssize(messages) != size_ || std::ranges::any_of(messages, is_short)) {
    throw Error("the communicator lost a message");
  }
  for (int rank = 0; rank < size_; ++rank) {
    Message& message = messages[rank];
    std::memcpy(&kind, &message[message.size() - sizeof(Kind)], sizeof(Kind));
    message.resize(message.size() - sizeof(Kind));
    if (kind == failure) throw_described(rank, message);
    if (kind == alive) continue;
    kinds_[rank] = kind;
    received_[rank] = std::move(message);
  }
  ended_ = false;
}

void Ranks::send_heartbeat() {
  if (std::chrono::steady_clock::now() - transmitted_at_ < std::chrono::seconds(2)) return;
  transmit(alive, std::vector<Message>(size_));
}

std::vector<Ranks::Kind> Ranks::exchange(Kind kind, std::vector<Message>& messages) {
  // What a rank tells itself needs no transport.
  Message own = std::exchange(messages[rank_], {});
  transmit(kind, std::move(messages));
  while (std::ranges::count(kinds_, alive) > 0) transmit(alive, std::vector<Message>(size_));
  messages = std::exchange(received_, std::vector<Message>(size_));
  messages[rank_] = std::move(own);
  return std::exchange(kinds_, std::vector(size_, alive));
}

Ranks::Step Ranks::step(Kind kind, std::vector<Message>& messages) {
  const std::vector<Kind> kinds = exchange(kind, messages);
  Step step;
  for (int rank = 0; rank < size_; ++rank) {
    step.anyone_asked = step.anyone_asked || kinds[rank] >= 0;
    step.all_gathering = step.all_gathering && kinds[rank] == gathering;
    if (kinds[rank] == gathering && !messages[rank].empty()) {
      gathered_[rank] = std::exchange(messages[rank], {});
    }
  }
  if (step.anyone_asked) {
    messages = answer(kinds, std::move(messages));
    exchange(reply, messages);
  }
  return step;
}

std::vector<Message> Ranks::answer(const std::vector<Kind>& kinds,
                                   std::vector<Message> questions) const {
  // The others wait for a reply, whatever this rank's clock says.
  const CallMonitor::Interruptible patient(*monitor_, false);
  std::map<Kind, std::vector<int>> askers;
  for (int rank = 0; rank < size_; ++rank) {
    if (kinds[rank] >= 0 && !questions[rank].empty()) askers[kinds[rank]].push_back(rank);
  }
  std::vector<Message> replies(size_);
  for (const auto& [service, ranks] : askers) {
    std::vector<Message> asked(size_);
    for (const int rank : ranks) asked[rank] = std::move(questions[rank]);
    std::vector<Message> answered = services_.at(service)(asked);
    for (const int rank : ranks) replies[rank] = std::move(answered[rank]);
  }
  return replies;
}

std::vector<Message> Ranks::all_to_all(std::vector<Message> messages) {
  HULLSCOPE_ASSERT(std::ssize(messages) == size_);
  while (!step(gathering, messages).all_gathering) messages.assign(size_, {});
  return std::exchange(gathered_, std::vector<Message>(size_));
}

void Ranks::fail(const std::exception_ptr& thrown) {
  if (size_ == 1 || ended_) return;
  transmit(failure, std::vector(size_, encode_failure(thrown)));
}

Ranks::Service::Service(Ranks& ranks, Answer answer)
    : ranks_(ranks), number_(ranks.next_service_++) {
  ranks_.services_[number_] = std::move(answer);
}

std::vector<Message> Ranks::Service::ask(std::vector<Message> questions) const {
  ranks_.step(number_, questions);
  return questions;
}

std::vector<Message> Ranks::Service::ask_last(std::vector<Message> questions) const {
  for (bool busy = true; busy;) {
    std::vector<Message> none(ranks_.size());
    busy = ranks_.step(waiting, none).anyone_asked;
  }
  return ask(std::move(questions));
}

Ranks::Answer one_by_one(std::function<Message(const Message&)> reply) {
  return [reply = std::move(reply)](const std::vector<Message>& questions) {
    std::vector<Message> replies(questions.size());
    for (std::size_t rank = 0; rank < questions.size(); ++rank) {
      if (!questions[rank].empty()) replies[rank] = reply(questions[rank]);
    }
    return replies;
  };
}

}  // namespace hullscope::detail
