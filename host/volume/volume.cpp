#include "host/volume/volume.hpp"

#include <fmt/core.h>

#include <cmath>

#include "host/volume/exact.hpp"
#include "host/volume/monte_carlo.hpp"

namespace hullscope::detail {
namespace {

/// Returns whether the result is settled, by an exact answer or by the time limit.
bool try_exact(const Hull& hull, bool required, VolumeResult& result) {
  struct Exact {
    bool settled = true;
    double log_volume = not_a_number;
  } exact;
  try {
    const std::optional<double> log_volume = exact_log_volume(hull, required);
    exact = {log_volume.has_value(), log_volume.value_or(0)};
  } catch (const TimeLimitExceeded&) {
    exact = {};
  }
  // The time limit may have passed in one process and not in another.
  exact = hull.data().collective().agree(exact);
  if (!exact.settled) return false;
  result.log_volume = exact.log_volume;
  result.converged = !std::isnan(exact.log_volume);
  result.std_error = result.converged ? 0 : infinity;
  result.interval = result.converged ? std::array{exact.log_volume, exact.log_volume}
                                     : std::array{-infinity, infinity};
  return true;
}

}  // namespace

void check_volume_options(const VolumeOptions& options) {
  if (!(options.std_error > 0 && std::isfinite(options.std_error))) {
    throw InvalidInput(fmt::format("std_error must be above 0, not {}", options.std_error));
  }
}

VolumeResult measure_volume(TrainingSet& set, const VolumeOptions& options) {
  check_volume_options(options);
  const Hull& hull = prepare_hull(set, options.components, options.rank_tolerance);
  set.cache().make_room();
  const Subspace& space = hull.space();
  if (!options.components && hull.data().rows() > 1000 && space.rank() > 64) {
    throw InvalidInput(fmt::format(
        "the volume of {} rows in {} dimensions can take hours; set components to a number, such "
        "as 16, or to all",
        hull.data().rows(), space.rank()));
  }
  space.require_resolved(hull.data(), "a volume");
  VolumeResult result;
  result.rank = space.rank();
  result.scale = space.radius;
  result.components = space.components;
  result.explained_variance = space.explained_variance;
  result.seed = options.seed;
  const bool sample = options.method == VolumeMethod::monte_carlo && result.rank > 0;
  if (sample || !try_exact(hull, options.method == VolumeMethod::exact, result)) {
    estimate_volume(hull, options, result);
  }
  result.log_volume_normalized =
      result.rank == 0 ? 0 : result.log_volume - result.rank * std::log(result.scale);
  return set.stamped(std::move(result));
}

}  // namespace hullscope::detail
