#pragma once

// Pricing requests and their answers, apart from the solvers, so that they can wait or travel.

#include <span>
#include <vector>

#include "host/kernels/working_set.hpp"

namespace hullscope::detail {

struct Request {
  /// As in `Wanted`.
  double target = 0;
  float threshold = 0;
  float sufficient = 0;
  std::int64_t excluded_row = -1;
};

struct Requests {
  int width = 0;
  /// As in `PricingPlan`.
  int keep = 0;
  int quota = 0;
  /// Whether the rows that are not kept must be priced too.
  bool thorough = false;
  std::vector<Request> each;
  std::vector<double> directions;

  [[nodiscard]] std::size_t size() const { return each.size(); }
  /// Appends one of `others`.
  void add(const Requests& others, std::size_t index);
  /// At most `count` of them, from `first`.
  [[nodiscard]] Requests part(std::size_t first, std::size_t count) const;
};

/// For each request, the best rows that were priced, and a bound on the score of every row.
struct PricedCandidates {
  std::vector<double> bounds;
  /// Request i has entries starts[i] to starts[i + 1] - 1, best first, keyed by minus the score.
  std::vector<std::size_t> starts{0};
  std::vector<KeyedRow> entries;

  [[nodiscard]] std::span<const KeyedRow> of(std::size_t request) const {
    return std::span(entries).subspan(starts[request], starts[request + 1] - starts[request]);
  }
  void add(double bound, std::span<const KeyedRow> rows);

  /// Whether it gives a solver what it asked for: a row above the target, or a proof.
  [[nodiscard]] bool answers(std::size_t request, double target) const {
    return bounds[request] <= target || (!of(request).empty() && -of(request)[0].key > target);
  }

  /// The best `keep` rows of several offers for the same requests. A request that is proven needs
  /// no rows.
  static PricedCandidates best_of(const std::vector<PricedCandidates>& parts,
                                  const Requests& requests);
};

}  // namespace hullscope::detail
