#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <exception>
#include <numeric>
#include <vector>

#include "hullscope/distributed.hpp"
#include "released_gil.hpp"
#include "results.hpp"

namespace hullscope::python {

/// Messages of any lengths, over the `all_to_all` of a `hullscope._transport.Transport`, whose
/// lengths both ends must know.
///
/// The first collective has a slot of a fixed size for each other rank, with the message's length
/// and its first bytes. Most messages need no more. The rest follows in pieces, which bound the
/// memory in transit.
class Ranks final : public distributed::Communicator {
 public:
  /// Make and destroy it with the GIL, and use it while `released` lives.
  explicit Ranks(nb::handle transport)
      : transport_(transport),
        rank_(nb::cast<int>(transport.attr("rank"))),
        size_(nb::cast<int>(transport.attr("size"))) {}

  const ReleasedGil* released = nullptr;

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  std::vector<distributed::Message> exchange(std::vector<distributed::Message> outgoing) override {
    std::vector<distributed::Message> incoming(size_);
    incoming[rank_].swap(outgoing.at(rank_));
    if (size_ == 1) return incoming;
    std::exception_ptr failure;
    released->with_gil([&] {
      // After Ctrl-C an exception is pending, and the other ranks are yet to be told.
      const nb::error_scope pending;
      try {
        transfer(outgoing, incoming);
      } catch (...) {
        failure = std::current_exception();
      }
      return true;
    });
    if (failure) std::rethrow_exception(failure);
    return incoming;
  }

 private:
  using Messages = std::vector<distributed::Message>;
  using Bytes = nb::ndarray<const std::uint8_t, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

  struct Header {
    std::size_t length;
    /// The length of this sender's longest message, from which every rank knows how many pieces
    /// follow.
    std::size_t longest;
  };

  void transfer(const Messages& outgoing, Messages& incoming) const {
    const std::size_t slot = std::clamp((64 << 10) / (size_ - 1), 512, 8 << 10);
    const std::size_t piece = std::max((8 << 20) / (size_ - 1), 1 << 20);
    const std::size_t first_bytes = slot - sizeof(Header);
    std::size_t longest =
        std::ranges::max_element(outgoing, {}, &distributed::Message::size)->size();

    std::vector<std::uint8_t> sent;
    std::vector<std::size_t> slots(size_, slot);
    slots[rank_] = 0;
    sent.reserve(slot * (size_ - 1));
    for (int other = 0; other < size_; ++other) {
      if (other == rank_) continue;
      const Header header{outgoing[other].size(), longest};
      const std::size_t end = sent.size() + slot;
      append(sent, &header, sizeof(header));
      append(sent, outgoing[other].data(), std::min(first_bytes, header.length));
      sent.resize(end);
    }
    const Bytes first = all_to_all(sent, slots, slots);
    std::vector<std::size_t> lengths(size_);
    const std::uint8_t* next = first.data();
    for (int other = 0; other < size_; next += slots[other++]) {
      if (other == rank_) continue;
      Header header{};
      std::memcpy(&header, next, sizeof(header));
      longest = std::max(longest, header.longest);
      lengths[other] = header.length;
      incoming[other].reserve(header.length);
      append(incoming[other], next + sizeof(header), std::min(first_bytes, header.length));
    }

    for (std::size_t done = first_bytes; done < longest; done += piece) {
      const auto due = [&](std::size_t length) {
        return std::clamp(length, done, done + piece) - done;
      };
      std::vector<std::size_t> giving(size_);
      std::vector<std::size_t> taking(size_);
      std::ranges::transform(outgoing, giving.begin(), due, &distributed::Message::size);
      std::ranges::transform(lengths, taking.begin(), due);
      sent = {};
      sent.reserve(std::reduce(giving.begin(), giving.end()));
      for (int other = 0; other < size_; ++other) {
        if (giving[other] > 0) append(sent, outgoing[other].data() + done, giving[other]);
      }
      const Bytes received = all_to_all(sent, giving, taking);
      next = received.data();
      for (int other = 0; other < size_; next += taking[other++]) {
        append(incoming[other], next, taking[other]);
      }
    }
  }

  template <class Byte>
  static void append(std::vector<Byte>& to, const void* from, std::size_t count) {
    to.insert(to.end(), static_cast<const Byte*>(from), static_cast<const Byte*>(from) + count);
  }

  /// Python takes ownership of `sent`, because a collective that is abandoned may still read it.
  Bytes all_to_all(std::vector<std::uint8_t>& sent, const std::vector<std::size_t>& giving,
                   const std::vector<std::size_t>& taking) const {
    const auto as_list = [](const std::vector<std::size_t>& sizes) {
      nb::list list;
      for (const std::size_t size : sizes) list.append(size);
      return list;
    };
    return nb::cast<Bytes>(
        transport_.attr("all_to_all")(to_array(sent), as_list(giving), as_list(taking)));
  }

  nb::handle transport_;
  int rank_;
  int size_;
};

inline void define_ranks(nb::module_& module) {
  module.def("refuse", [](nb::handle transport, const std::string& reason) {
    Ranks ranks(transport);
    const ReleasedGil released;
    ranks.released = &released;
    distributed::refuse(ranks, reason);
  });
  module.def("all_gather", [](nb::handle transport, const nb::bytes& own) {
    Ranks ranks(transport);
    const auto* first = static_cast<const std::byte*>(own.data());
    std::vector messages(ranks.size(), distributed::Message(first, first + own.size()));
    {
      const ReleasedGil released;
      ranks.released = &released;
      messages = ranks.exchange(std::move(messages));
    }
    nb::list all;
    for (const auto& message : messages) all.append(nb::bytes(message.data(), message.size()));
    return all;
  });
}

}  // namespace hullscope::python
