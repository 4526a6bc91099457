#pragma once

#include <map>
#include <optional>
#include <utility>

#include "host/api/engine.hpp"
#include "host/dimension/queries.hpp"
#include "host/hull/hull.hpp"
#include "hullscope/reference.hpp"
#include "hullscope/scaling.hpp"

namespace hullscope::detail {

/// A training set on one back end, or divided among ranks, and whatever has been prepared from it
/// so far. The public functions and `Reference` are both thin layers over this.
class TrainingSet {
 public:
  /// `rows` are on the placement's back end.
  TrainingSet(Placement placement, Dataset rows);

  [[nodiscard]] CallMonitor& monitor() const { return data_.backend().monitor(); }

  KnnResult knn(const std::optional<MatrixView>& queries, const KnnOptions& options);
  DimensionResult intrinsic_dimension(const DimensionOptions& options);
  MembershipResult hull_membership(MatrixView test, const MembershipOptions& options);
  VolumeResult hull_volume(const VolumeOptions& options);
  AnalysisResult analyze(const std::optional<MatrixView>& test, const AnalysisOptions& options);
  NoveltyResult novelty(MatrixView queries, const NoveltyOptions& options);
  LocalDimensionResult local_dimension(MatrixView queries, const LocalDimensionOptions& options);
  DiameterResult diameter();
  SpectrumResult spectrum();
  ScalingResult scaling(const std::optional<MatrixView>& test, const ScalingOptions& options);

  MembershipResult membership(const Dataset& test, const MembershipOptions& options);
  Hull& hull(std::optional<int> components, std::optional<double> rank_tolerance);

 private:
  [[nodiscard]] Dataset load_queries(MatrixView view, const std::string& name,
                                     Metric metric = Metric::euclidean);
  /// Frees what is prepared, apart from `needed`, if memory is short.
  void make_room(const Hull* needed);
  AnalysisResult analyze(const Dataset* queries, const AnalysisOptions& options);
  const Dataset& rows(Metric metric);
  const NeighbourSearch& search(Metric metric, std::int64_t queries, int k);
  /// Leaves out `options.labels`.
  DimensionResult dimension_of_all(const DimensionOptions& options);
  void add_profile(const Dataset& test, const AnalysisOptions& options, AnalysisResult& result);

  /// Stamps a finished result with its `RunInfo`.
  template <class Result>
  [[nodiscard]] Result stamped(Result result) const {
    placement_.describe(result);
    return result;
  }

  Placement placement_;
  Dataset data_;
  /// For the cosine metric.
  std::optional<Dataset> directions_;
  std::map<Metric, NeighbourSearch> searches_;
  /// For the latest options of `local_dimension`.
  std::optional<DistinctRows> distinct_;
  std::optional<Frame> frame_;
  /// By components (0 for the affine hull) and the rank tolerance.
  std::map<std::pair<int, double>, Hull> hulls_;
  /// Ascending, by the number of rows that were asked for.
  std::map<int, std::vector<double>> held_out_;
};

}  // namespace hullscope::detail
