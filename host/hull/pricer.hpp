#pragma once

#include <optional>

#include "host/hull/offers.hpp"
#include "host/hull/priced_rows.hpp"

namespace hullscope::detail {

/// Prices requests on rows that are not all at hand: they are on other ranks, or streamed.
class Pricer {
 public:
  /// A collective.
  explicit Pricer(const PricedRows& rows);

  /// Whether any rank streams, so that only `thorough` requests are sure of an answer.
  [[nodiscard]] bool streams() const { return streams_; }
  /// What a request takes on each rank, counting one from every other.
  [[nodiscard]] std::size_t request_bytes(int keep) const;

  /// `progress` is told the share of a thorough pass that is done.
  [[nodiscard]] Offers offer(const Requests& requests, std::function<void(double)> progress);

 private:
  class Market;

  /// Appends each rank's offers to its part, in batches that the one with the least memory can
  /// hold.
  void ask_ranks(const Requests& requests, std::vector<Offers>& parts) const;
  [[nodiscard]] std::vector<Message> answer(const std::vector<Message>& questions);
  /// From this rank's rows.
  [[nodiscard]] Offers own_offers(const Requests& requests);
  void in_pass(std::size_t row_bytes, const std::function<void(const RowBlock&)>& use) const;
  /// Prices the rows that may matter, and returns each request's bound on the others.
  std::vector<double> sift(Market& market, const Requests& requests) const;
  /// Keeps the streamed rows that were offered, since later requests are likely to want them too.
  void learn(const Requests& requests, const Offers& offers);

  const PricedRows& rows_;
  bool streams_;
  std::size_t least_room_;
  std::function<void(double)> progress_;
  /// Ascending.
  std::vector<std::int64_t> learnt_rows_;
  std::optional<PricedRows::Block> learnt_;
  Ranks::Service service_;
};

}  // namespace hullscope::detail
