#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "hullscope/analysis.hpp"
#include "hullscope/context.hpp"
#include "hullscope/dimension.hpp"
#include "hullscope/extent.hpp"
#include "hullscope/matrix_view.hpp"
#include "hullscope/membership.hpp"
#include "hullscope/neighbours.hpp"
#include "hullscope/volume.hpp"

namespace hullscope {

namespace detail {
class TrainingSet;
}

struct NoveltyOptions {
  /// At most this many random training rows are held out to set the scale, one at a time, each with
  /// its copies, its augmented views and the nearby rows of its sequence.
  int held_out = default_held_out;
  /// With `cosine`, the rows and the queries are scaled to length 1 first.
  Metric metric = Metric::euclidean;
};

struct NoveltyResult : RunInfo {
  /// For each query, the share of held-out rows that are nearer to the hull than it is: 0 inside
  /// the hull, 1 beyond every held-out row.
  std::vector<double> quantiles;
  /// Each query's Euclidean distance to the hull.
  std::vector<double> distances;
  /// Each held-out row's distance to the hull of the rows that are not its copies, ascending.
  std::vector<double> held_out_distances;
  /// Queries that the time limit left with NaN.
  std::int64_t undecided = 0;
  /// The share of the queries whose quantile is above `novel_quantile`; NaN if any is undecided.
  double novel_share = 0;
  Metric metric = Metric::euclidean;
};

struct ClassDistanceOptions {
  /// With `cosine`, the rows and the queries are scaled to length 1 first.
  Metric metric = Metric::euclidean;
};

struct ClassDistanceResult : RunInfo {
  std::int64_t rows = 0;
  /// The labels that occur, ascending, and their names if they have any.
  std::vector<std::int64_t> classes;
  std::vector<std::string> class_names;
  /// rows x classes: each query's Euclidean distance to each class's hull, which is 0 inside it.
  std::vector<double> distances;
  /// Queries that the time limit left with a NaN.
  std::int64_t undecided = 0;
  Metric metric = Metric::euclidean;
};

/// A training set prepared once, for batch after batch of queries. Each method gives the result of
/// the function of the same name, and keeps what it prepared for later calls.
///
/// It borrows `context` and the memory of `train`: both must outlive it, the rows unchanged.
class Reference {
 public:
  /// `labels` are for `class_distances`.
  Reference(Context& context, MatrixView train, Labels labels = {});
  Reference(Reference&&) noexcept;
  Reference& operator=(Reference&&) noexcept;
  ~Reference();

  KnnResult knn(const KnnOptions& options = {});
  KnnResult knn(MatrixView queries, const KnnOptions& options = {});
  DimensionResult intrinsic_dimension(const DimensionOptions& options = {});
  MembershipResult hull_membership(MatrixView test, const MembershipOptions& options = {});
  VolumeResult hull_volume(const VolumeOptions& options = {});
  AnalysisResult analyze(const AnalysisOptions& options = {});
  AnalysisResult analyze(MatrixView test, const AnalysisOptions& options = {});
  DiameterResult diameter();
  SpectrumResult spectrum();

  /// The dimension around each query. The first call searches all the training rows for repeats,
  /// and later ones with the same k, metric and tolerance reuse that.
  LocalDimensionResult local_dimension(MatrixView queries,
                                       const LocalDimensionOptions& options = {});

  /// Each query's distance to the hull, as a quantile of held-out training rows' distances.
  NoveltyResult novelty(MatrixView queries, const NoveltyOptions& options = {});

  /// Takes the `held_out_distances` that `novelty` gave for the same rows and options, as in an
  /// earlier process, so that it need not measure them again.
  void adopt_held_out(std::vector<double> distances, const NoveltyOptions& options = {});

  /// Each query's distance to the hull of each class's training rows.
  ClassDistanceResult class_distances(MatrixView queries, const ClassDistanceOptions& options = {});

 private:
  std::unique_ptr<detail::TrainingSet> train_;
  Labels labels_;
};

}  // namespace hullscope
