#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "hullscope/context.hpp"
#include "hullscope/dimension.hpp"
#include "hullscope/matrix_view.hpp"
#include "hullscope/membership.hpp"
#include "hullscope/volume.hpp"

namespace hullscope {

/// A row is novel if it is farther from the hull than more than this share of held-out rows.
inline constexpr double novel_quantile = 0.95;

/// How many training rows are held out, by default, to set the scale of distances.
inline constexpr int default_held_out = 512;

struct AnalysisOptions {
  DimensionOptions dimension;
  MembershipOptions membership;
  /// Its `components` are min(rank, `default_component_limit`) unless they are set here.
  VolumeOptions volume;
  /// Also report the probability at each of these numbers of components that is below the rank.
  std::vector<int> profile_components{2, 4, 8, 16, 32};
  /// At most this many random test rows have their distance to the hull measured.
  int distance_sample = 256;
  /// Also fill `AnalysisResult::by_class`. Test rows then need `test_labels`.
  Labels labels;
  Labels test_labels;
  /// At most this many training rows are held out to compare with the sample. The classes divide
  /// both numbers among them by their sizes, down to 100 held-out rows and 64 test rows each.
  int held_out = default_held_out;
  /// If false, `AnalysisResult::volume` is left empty.
  bool with_volume = true;
};

/// The interpolation probability in the first principal directions; NaN if any row is undecided.
struct ProjectedProbability {
  int components = 0;
  double probability = 0;
  std::array<double, 2> interval{};
  std::int64_t undecided = 0;
  double explained_variance = 0;
};

/// How far a sample of test rows lies from the hull, in the full space.
struct DistanceSummary {
  /// The training rows' root-mean-square distance from their mean.
  double radius = 0;
  std::array<double, 5> levels{0.05, 0.25, 0.5, 0.75, 0.95};
  /// The quantiles of `sample` at `levels`; NaN if the time limit left any of it unmeasured.
  std::array<double, 5> quantiles{};
  /// The sampled rows' distances over `radius`, ascending.
  std::vector<double> sample;
  /// The same two for training rows, each against the hull of the rows that are not its copies.
  std::array<double, 5> held_out_quantiles{};
  std::vector<double> held_out_sample;
};

struct AnalysisResult : RunInfo {
  /// If the rows have no estimate, as with one-hot rows, it is NaN and its `note` says why.
  DimensionResult dimension;
  VolumeResult volume;
  /// This and the two below need test rows.
  std::optional<MembershipResult> membership;
  std::vector<ProjectedProbability> probability_by_components;
  std::optional<DistanceSummary> relative_distances;
  /// With `labels`, by ascending label: each class's training rows alone, and its test rows, if it
  /// has any, against their hull.
  std::vector<ClassResult<AnalysisResult>> by_class;
  /// The share of the sampled test rows that are novel. It is about 0.05 for rows like the training
  /// rows, and unset if either sample was not measured.
  std::optional<double> novel_share;
  /// Test rows that equal a training row; unset without test rows, or if the time limit passed.
  std::optional<std::int64_t> copies;
  /// The training rows that lie far from the rest, farthest first, if together they hold more than
  /// half of the variance, and that share. They then decide the radius and the first components.
  std::vector<std::int64_t> dominant_rows;
  std::optional<double> dominant_share;
};

/// Dimension and volume of `train`, from one preparation of the data.
AnalysisResult analyze(Context& context, MatrixView train, const AnalysisOptions& options = {});

/// The same, and the interpolation probability of `test`.
AnalysisResult analyze(Context& context, MatrixView train, MatrixView test,
                       const AnalysisOptions& options = {});

}  // namespace hullscope
