#pragma once

#include <optional>
#include <vector>

#include "host/neighbours/pooling.hpp"

namespace hullscope::detail {

/// Whether the method has an estimate for each item, rather than one fit to all of them.
constexpr bool is_local(DimensionMethod method) {
  return method != DimensionMethod::twonn && method != DimensionMethod::gride;
}

/// The estimators of dimension, on one set of neighbourhoods.
class Estimators {
 public:
  explicit Estimators(const Neighbourhoods& survey) : survey_(survey) {}

  /// Each item's estimate, dropped or not; NaN where its distances tie. The method `is_local`.
  /// With `separately`, no item has a say in whether another's do.
  std::vector<double> local(DimensionMethod method, bool separately = false);

  struct Estimate {
    /// Unset if ties leave too few items, or no fair sample of them.
    std::optional<Pooled> pooled;
    /// Items that were left out for ties.
    std::int64_t undefined = 0;
  };

  /// From the items that are not dropped. Only a local method uses `pooling`, or sets the means.
  Estimate estimate(DimensionMethod method, Pooling pooling);

 private:
  const std::vector<DistanceProfile>& profiles();

  struct Ratios {
    /// log(T_2 / T_1) for TwoNN, and otherwise log(T_k / T_(k / 2)); NaN for an item that is left
    /// out.
    std::vector<double> logs;
    /// Whether leaving out the ties also took the smallest ratios of the items that remain.
    bool truncated = false;
  };
  Ratios log_ratios(DimensionMethod method);

  const Neighbourhoods& survey_;
  std::vector<DistanceProfile> profiles_;
};

}  // namespace hullscope::detail
