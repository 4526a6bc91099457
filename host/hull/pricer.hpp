#pragma once

#include <functional>
#include <memory>

#include "host/hull/exact_pricing.hpp"
#include "host/hull/priced_rows.hpp"
#include "host/hull/pricing_requests.hpp"

namespace hullscope::detail {

/// Prices requests on rows that are not all resident: they are streamed, or in other processes.
/// Solvers see only this interface.
class Pricer {
 public:
  virtual ~Pricer() = default;

  /// Whether any rows are streamed, so that only `thorough` requests are sure of an answer.
  [[nodiscard]] virtual bool streams() const = 0;
  /// The memory that one request takes while it is priced.
  [[nodiscard]] virtual std::size_t request_bytes(int keep) const = 0;
  /// `progress` is told the share of a thorough pass that is done.
  [[nodiscard]] virtual PricedCandidates price(const Requests& requests,
                                               std::function<void(double)> progress) = 0;
  /// Writes the coordinates of any rows, ascending, to back-end memory.
  virtual void fetch(std::span<const std::int64_t> rows, float* out) const = 0;
};

/// The pricer of this process's rows alone, whether they are kept or streamed.
std::unique_ptr<Pricer> make_local_pricer(const PricedRows& rows);

/// What a `RowSource` also implements if other processes have some of its rows. Each is a
/// collective.
class RemotePricing {
 public:
  virtual ~RemotePricing() = default;

  [[nodiscard]] virtual std::unique_ptr<Pricer> open_pricer(const PricedRows& rows) const = 0;
  /// Merges, for this process's requests, what every process's `price_own` gives for them.
  [[nodiscard]] virtual std::vector<HighestRow> price_everywhere(
      const ExactRequests& requests,
      const std::function<std::vector<HighestRow>(const ExactRequests&)>& price_own) const = 0;
};

}  // namespace hullscope::detail
