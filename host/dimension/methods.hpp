#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/dimension/distortion.hpp"
#include "host/dimension/pooling.hpp"

namespace hullscope::detail {

/// Whether the method is one of those that `Estimators` has.
constexpr bool uses_distances_alone(DimensionMethod method) {
  return method <= DimensionMethod::mada;
}

/// A fitted dimension, and the variance of the items' influence on it: its own variance, if it came
/// from one independent item.
struct Fit {
  double value;
  double variance;
};

/// The maximum of the likelihood of some values of log(T_outer / T_inner), if `target` is 1. A
/// little less removes its bias.
Fit fit_ratios(std::span<const double> logs, int inner, int outer, double target);

/// The `Noise::relative_variance` of such a value.
double ratio_variance(int inner, int outer);

/// The estimators that need only a few sums of each list's distances, on one set of neighbourhoods.
class Estimators {
 public:
  Estimators(const Neighbourhoods& survey, const Distortion& distortion)
      : survey_(survey), distortion_(distortion) {}

  /// Each item's estimate, dropped or not; NaN where its distances tie. The method `is_pooled`.
  std::vector<double> local(DimensionMethod method);

  struct Estimate {
    /// Unset if ties leave too few items, or there is a `fault`.
    std::optional<Pooled> pooled;
    /// Items that were left out for ties.
    std::int64_t undefined = 0;
    Distortion::Fault fault = Distortion::Fault::none;
  };

  /// From the items that are not dropped. Only a local method uses `pooling`, or sets the means.
  Estimate estimate(DimensionMethod method, Pooling pooling);

  /// `Neighbourhoods::profiles`, which are found once.
  const std::vector<DistanceProfile>& profiles();

 private:
  /// log(T_2 / T_1) for TwoNN, and log(T_k / T_(k / 2)) for Gride; NaN for an item that is left
  /// out.
  std::vector<double> log_ratios(DimensionMethod method);

  const Neighbourhoods& survey_;
  const Distortion& distortion_;
  std::vector<DistanceProfile> profiles_;
};

}  // namespace hullscope::detail
