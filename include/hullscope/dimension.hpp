#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "hullscope/classes.hpp"
#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"
#include "hullscope/neighbours.hpp"

namespace hullscope {

/// How the rows' estimates become one number. `mean` is the paper's Eq. 7, which is biased upwards
/// by (k - 1) / (k - 2), and which one isolated row can dominate. `harmonic` has neither fault.
enum class Pooling { mean, harmonic, median };

/// docs/reference/estimators.md has the formulas, and says which to choose.
enum class DimensionMethod {
  mle,
  twonn,
  gride,
  mom,
  mada,
  tle,
  ess,
  mind_ml,
  corr_int,
  danco,
  fisher_s,
  lpca,
  ph
};

/// Whether the method pools an estimate for each row. The others fit one value to all the rows, so
/// for them the pooling applies to `by_k` alone.
constexpr bool is_pooled(DimensionMethod method) {
  using enum DimensionMethod;
  return method == mle || method == mom || method == mada || method == tle || method == ess;
}

/// How `lpca` counts the principal components. docs/reference/estimators.md describes each rule.
enum class PcaRule {
  fo,
  fan,
  maxgap,
  ratio,
  participation_ratio,
  kaiser,
  broken_stick,
  mp,
  gd,
  kn,
  minka,
  parallel,
  denoised,
  scrmt
};

struct DimensionOptions {
  /// Neighbours per row; at least 2. By default 20, but 100 for `ess` and 10 for `danco`.
  /// `fisher_s` uses none. With a k, `lpca` analyses each row's neighbours, not all the rows.
  /// From `tle` on, a set with too few rows lowers the default.
  std::optional<int> k;
  /// By default `harmonic`, but `mean` for `tle` and `ess`.
  std::optional<Pooling> pooling;
  /// A row is dropped when an earlier one is within this share of the median k-th distance.
  /// 0 drops exact repeats only. By default copies and near-copies are dropped, which a gap sets
  /// apart from the other rows.
  std::optional<double> duplicate_tolerance;
  /// Where to put `DimensionResult::local` instead.
  OutputView<double> local_out;
  DimensionMethod method = DimensionMethod::mle;
  /// With `cosine`, distances are those between the rows scaled to length 1.
  Metric metric = Metric::euclidean;
  /// Estimate from this many random rows, each searched against all the rows; at least 10.
  std::optional<std::int64_t> anchors;
  /// For the choice of `anchors`, the balls of `danco` and the subsets of `ph`.
  std::uint64_t seed = 0;
  /// Also fill `DimensionResult::by_method`.
  bool all_methods = false;
  /// Also fill `DimensionResult::by_class`.
  Labels labels;
  /// For `mle`, take k - 2 for k - 1, as Pope and others (2021) do. That removes the bias of the
  /// rows' estimates and of their mean, and lowers the other poolings by the same factor.
  bool unbiased = false;
  /// These two are for `lpca`. The threshold is that of `fo` or `ratio` (0.05 by default), the gap
  /// of `fan` (10), or the quantile of `parallel` (0.95).
  PcaRule pca_rule = PcaRule::fo;
  std::optional<double> pca_threshold;
  /// The highest estimate that `mind_ml` or `danco` may give. As in scikit-dimension, it is by
  /// default 10 for `mind_ml`, and the number of columns for `danco`.
  std::optional<int> max_dimension;
  /// Also fill `DimensionResult::neighbours` and `neighbour_distances`.
  bool keep_neighbours = false;
};

/// One method's estimate. It is NaN if ties, rounding or a grid leave the method none.
struct MethodEstimate {
  DimensionMethod method = DimensionMethod::mle;
  double value = 0;
  double std_error = 0;
};

struct DimensionResult : RunInfo {
  /// The estimate of the requested method and pooling.
  double value = 0;
  /// The sampling noise of `value`. It leaves out bias: the value grows with the number of rows.
  /// It is NaN for a method that has no tested error.
  double std_error = 0;
  /// The mean of the rows' estimates (the paper's Eq. 7), whatever `pooling` and `unbiased` are.
  double mean = 0;
  /// Their harmonic mean.
  double harmonic = 0;
  /// Each input row's estimate; for a fit to the neighbours, which has none, that of `mle`. A
  /// dropped row has its twin's value. A row with no defined estimate, or that is not an anchor,
  /// has NaN.
  std::vector<double> local;
  /// Entry i is the `mle` estimate from i + 2 neighbours, up to k: harmonic if that was requested,
  /// and otherwise the mean. It is NaN where every row's distances tie.
  std::vector<double> by_k;
  std::int64_t rows = 0;
  /// Rows dropped as repeats; with `anchors`, among those.
  std::int64_t duplicates = 0;
  /// Rows left out because the distances that the method compares tie, or reach across a gap.
  std::int64_t undefined = 0;
  int k = 0;
  Pooling pooling = Pooling::harmonic;
  /// The one that was given, or else 0.
  double duplicate_tolerance = 0;
  DimensionMethod method = DimensionMethod::mle;
  Metric metric = Metric::euclidean;
  /// The anchors, ascending; empty if every row was one.
  std::vector<std::int64_t> anchor_rows;
  /// With `all_methods`: the estimates of `mle`, `twonn`, `gride`, `mom` and `mada`, from the same
  /// neighbours, and of the requested method.
  std::vector<MethodEstimate> by_method;
  /// With `labels`: the result for each class alone, by ascending label.
  std::vector<ClassResult<DimensionResult>> by_class;
  /// Why `analyze` or `batched` has no estimate. `intrinsic_dimension` throws that instead.
  std::string note;
  bool unbiased = false;
  /// The curve that the method reads its value from, if it has one beside `by_k`.
  /// docs/reference/estimators.md gives each method's axes.
  std::vector<double> curve_x;
  std::vector<double> curve_y;
  /// Whether `max_dimension` held the estimate down, so that it is only a lower bound.
  bool at_max_dimension = false;
  /// With `keep_neighbours`, the lists that the method read, row-major: each row's nearest rows
  /// that are not repeats, and their distances. A row that is dropped or is not an anchor has -1
  /// and NaN. With `cosine`, the distances are those between the rows scaled to length 1.
  std::vector<std::int64_t> neighbours;
  std::vector<double> neighbour_distances;
};

struct DimensionByScaleOptions {
  /// The scales are the powers of two from 2 up to this.
  int max_k = 64;
  /// These two are as in `DimensionOptions`.
  Metric metric = Metric::euclidean;
  std::optional<double> duplicate_tolerance;
};

/// Each vector has an entry for each scale.
struct DimensionByScaleResult : RunInfo {
  std::vector<int> k;
  /// Gride's estimate from neighbours k / 2 and k. It is NaN where ties, rounding or a grid leave
  /// none.
  std::vector<double> values;
  std::vector<double> std_errors;
  /// The mean distance to those two neighbours.
  std::vector<double> distances;
  std::int64_t rows = 0;
  /// Rows dropped as repeats.
  std::int64_t duplicates = 0;
  Metric metric = Metric::euclidean;
  /// Why `batched` has no estimates. `dimension_by_scale` throws that instead.
  std::string note;
};

/// The fields are as in `DimensionOptions`.
struct LocalDimensionOptions {
  int k = 20;
  /// `mle`, `mom` or `mada`.
  DimensionMethod method = DimensionMethod::mle;
  Metric metric = Metric::euclidean;
  std::optional<double> duplicate_tolerance;
  OutputView<double> local_out;
};

struct LocalDimensionResult : RunInfo {
  /// Each query's estimate from its k nearest distinct training rows; NaN if their distances tie.
  /// A training row that the query repeats is not among them.
  std::vector<double> local;
  /// The number of queries.
  std::int64_t rows = 0;
  /// Training rows dropped as repeats.
  std::int64_t duplicates = 0;
  /// Queries with NaN.
  std::int64_t undefined = 0;
  int k = 0;
  DimensionMethod method = DimensionMethod::mle;
  Metric metric = Metric::euclidean;
};

/// An estimate of intrinsic dimension from exact neighbours: by default Levina and Bickel's.
DimensionResult intrinsic_dimension(Context& context, MatrixView x,
                                    const DimensionOptions& options = {});

/// The dimension at ever larger scales, from one search (Denti and others, 2022).
DimensionByScaleResult dimension_by_scale(Context& context, MatrixView x,
                                          const DimensionByScaleOptions& options = {});

}  // namespace hullscope
