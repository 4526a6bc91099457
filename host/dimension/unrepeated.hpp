#pragma once

#include <optional>
#include <vector>

#include "host/data/dataset.hpp"

namespace hullscope::detail {

/// A set's rows without their repeats, for the methods that need no search of their own. A search
/// costs far more than they do, so it is made only where there is a sign of near-copies.
class Unrepeated {
 public:
  /// Drops exact repeats, and searches if a `tolerance` asks for that or many near-copies crowd
  /// together. It is a collective, as is `search`.
  static Unrepeated find(const Dataset& data, std::optional<double> tolerance);

  /// Drops what the methods that use neighbours would, and says whether that was any row.
  bool search();
  /// Whether `search` could drop anything.
  [[nodiscard]] bool may_have_near_copies() const { return !complete_; }

  [[nodiscard]] const Dataset& rows() const { return rows_; }
  /// From a value for each of `rows`, one for each row of the whole set.
  [[nodiscard]] std::vector<double> for_all(std::vector<double> values) const;

 private:
  Unrepeated(Dataset rows, std::optional<double> tolerance)
      : rows_(std::move(rows)), tolerance_(tolerance), complete_(tolerance == 0.0) {}

  /// Keeps the `originals` of `rows_`, among which each of `rows_` has one of the `places`.
  void keep(const std::vector<std::int64_t>& originals, std::vector<int> places);

  Dataset rows_;
  std::optional<double> tolerance_;
  bool complete_;
  /// For each row of the whole set, its place in `rows_`; empty if none was dropped.
  std::vector<int> places_;
};

}  // namespace hullscope::detail
