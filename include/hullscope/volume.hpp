#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>

#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope {

/// `automatic` is exact where the hull has few facets, and Monte Carlo elsewhere.
enum class VolumeMethod { automatic, exact, monte_carlo };

/// The value of `components` that asks for every dimension, however long that takes.
inline constexpr int all_components = std::numeric_limits<int>::max();

/// Unless `components` is set, `analyze` and `scaling` measure in at most this many.
inline constexpr int default_component_limit = 16;

struct VolumeOptions {
  /// Measure in the first principal directions (centred, not rescaled). More than 1,000 rows in
  /// more than 64 dimensions need a choice here: a number, or `all_components`.
  std::optional<int> components;
  VolumeMethod method = VolumeMethod::automatic;
  /// Monte Carlo runs until the standard error of the log volume is at most this.
  double std_error = 0.05;
  std::uint64_t seed = 0;
  /// A direction that varies by less than this share of the columns' spread is flat. By default,
  /// only one that the rounding of the values explains is.
  std::optional<double> rank_tolerance;
};

struct VolumeResult : RunInfo {
  /// The natural log of the volume within the affine hull; 0 at rank 0. NaN if the time limit
  /// left no estimate.
  double log_volume = 0;
  /// The standard error of `log_volume`: 0 if exact, infinite if the time limit left it unknown.
  double std_error = 0;
  /// The 95% interval of `log_volume`, by Student's t.
  std::array<double, 2> interval{};
  /// The rows' root-mean-square distance from their mean, in the space that was measured.
  double scale = 0;
  /// The log volume of the same rows at unit scale.
  double log_volume_normalized = 0;
  int rank = 0;
  /// `exact` or `monte_carlo`.
  VolumeMethod method = VolumeMethod::exact;
  /// Whether the requested standard error was reached.
  bool converged = false;
  /// The number of principal directions, if the rows were projected.
  std::optional<int> components;
  /// The share of the variance in those directions.
  double explained_variance = 1;
  std::uint64_t seed = 0;
  /// Monte Carlo: the independent populations behind the estimate.
  int populations = 0;
  /// Monte Carlo: the steps from uniform directions to the hull's own.
  int temperatures = 0;
  /// Monte Carlo: the ray lengths that were computed, each a linear program.
  std::int64_t linear_programs = 0;

  /// Whether no volume was asked for, as `analyze` allows.
  [[nodiscard]] bool empty() const { return device.empty(); }
};

/// The volume of the convex hull of the rows of `x`.
VolumeResult hull_volume(Context& context, MatrixView x, const VolumeOptions& options = {});

}  // namespace hullscope
