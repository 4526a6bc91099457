#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"
#include "hullscope/volume.hpp"

namespace hullscope {

struct ScalingOptions {
  /// The subsets' numbers of rows, ascending. The default is up to 7, evenly spaced in the log,
  /// from a 64th of the rows to all of them.
  std::vector<std::int64_t> sizes;
  /// Every subset is measured in this many principal directions of the whole training set. The
  /// default is min(rank, `default_component_limit`); `all_components` is the full space.
  std::optional<int> components;
  /// Random orders of the rows, each of which gives one nest of subsets; at least 3.
  int repeats = 5;
  /// For the orders and for Monte Carlo.
  std::uint64_t seed = 0;
  /// Whether to measure volumes, which take most of the time.
  bool volume = true;
  /// These two are as in `VolumeOptions`, for each subset.
  VolumeMethod method = VolumeMethod::automatic;
  double std_error = 0.05;
  /// These two are as in `MembershipOptions`.
  std::optional<double> tolerance;
  std::optional<double> rank_tolerance;
};

/// value = exp(log_prefactor) * rows^exponent, by least squares on the logs.
struct PowerLaw {
  double exponent = 0;
  /// The noise of `exponent` over fresh training and test rows. It allows for the rows that the
  /// subsets share. It does not say whether the law fits: `r_squared` does.
  double std_error = 0;
  /// The 95% interval of `exponent`, by Student's t.
  std::array<double, 2> interval{};
  double log_prefactor = 0;
  /// The share of the logs' variance that the line explains.
  double r_squared = 0;
  /// The sizes that were fitted.
  std::vector<std::int64_t> sizes;
};

/// The vectors have an entry for each size: a mean over the repeats, or its standard error.
struct ScalingResult : RunInfo {
  std::vector<std::int64_t> sizes;
  /// The lowest rank among the subsets of each size.
  std::vector<int> ranks;
  /// Empty without test rows. NaN where a verdict is undecided. Above three quarters of the rows,
  /// the error draws on a smaller size, and is NaN if that is.
  std::vector<double> probability;
  std::vector<double> probability_std_error;
  /// Empty without `volume`. NaN where a subset has a lower rank than the whole set, and so no
  /// volume in its space.
  std::vector<double> log_volume;
  std::vector<double> log_volume_std_error;
  /// Fitted to the sizes with at least 10 test rows inside and a standard error, if two have.
  std::optional<PowerLaw> probability_law;
  /// Fitted to the sizes with a volume, if two have.
  std::optional<PowerLaw> volume_law;
  /// The rank of the whole training set in the measured space.
  int rank = 0;
  /// The number of principal directions, if the rows were projected.
  std::optional<int> components;
  /// The share of the training set's variance in those directions.
  double explained_variance = 1;
  /// Verdicts that are missing, over all subsets.
  std::int64_t undecided = 0;
  /// Whether every volume reached the requested standard error.
  bool converged = true;
  int repeats = 0;
  std::uint64_t seed = 0;
};

/// How the hull's volume grows over nested random subsets of the rows of `train`.
ScalingResult scaling(Context& context, MatrixView train, const ScalingOptions& options = {});

/// The same, and how the interpolation probability of `test` does.
ScalingResult scaling(Context& context, MatrixView train, MatrixView test,
                      const ScalingOptions& options = {});

}  // namespace hullscope
