#include "host/reference/training_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/backend/output.hpp"
#include "host/frame/limits.hpp"
#include "host/frame/outliers.hpp"
#include "host/hull/distances.hpp"
#include "host/hull/membership.hpp"
#include "host/hull/verdicts.hpp"
#include "host/neighbours/dimension.hpp"
#include "host/volume/volume.hpp"

namespace hullscope::detail {

TrainingSet::TrainingSet(Placement placement, MatrixView rows, std::string name, bool reused)
    : placement_(std::move(placement)),
      name_(std::move(name)),
      reused_(reused),
      data_(*placement_.backend, rows, name_) {}

Dataset TrainingSet::load_queries(MatrixView view, const std::string& name) const {
  if (view.columns != data_.width()) {
    throw InvalidInput(fmt::format("the widths differ: {} has {} columns, but {} has {}", name_,
                                   data_.width(), name, view.columns));
  }
  Dataset queries(data_.backend(), view, name);
  queries.require_within_reach_of(data_);
  return queries;
}

const NeighbourSearch& TrainingSet::search(std::int64_t queries, int k) {
  if (k > most_neighbours) {
    throw InvalidInput(fmt::format("k = {} is too large: the limit is {}", k, most_neighbours));
  }
  if (!search_) search_.emplace(data_, reused_ ? data_.rows() : queries, k);
  watch().begin_stage("neighbours");
  return *search_;
}

Hull& TrainingSet::hull(std::optional<int> components, std::optional<double> rank_tolerance) {
  const double tolerance = rank_tolerance.value_or(Frame::default_rank_tolerance);
  if (!(tolerance >= 0 && tolerance < 1)) {
    throw InvalidInput(
        fmt::format("rank_tolerance must be at least 0 and below 1, not {}", tolerance));
  }
  if (components && *components < 1) {
    throw InvalidInput(fmt::format("components must be at least 1, not {}", *components));
  }
  // As many components as columns is no projection at all.
  const int count = components.value_or(data_.width()) < data_.width() ? *components : 0;
  if (const auto found = hulls_.find({count, rank_tolerance}); found != hulls_.end())
    return found->second;
  watch().begin_stage("preparing");
  if (!frame_) frame_.emplace(data_);
  Subspace space = count > 0 ? frame_->principal(count, tolerance) : frame_->affine_hull(tolerance);
  if (!rank_tolerance) require_no_overwhelming_rows(data_, space);
  return hulls_.try_emplace({count, rank_tolerance}, data_, std::move(space)).first->second;
}

KnnResult TrainingSet::knn(const std::optional<MatrixView>& queries, const KnnOptions& options) {
  Backend& backend = data_.backend();
  const std::int64_t most = data_.rows() - (queries ? 0 : 1);
  if (options.k < 1) throw InvalidInput(fmt::format("k must be at least 1, not {}", options.k));
  if (options.k > most) {
    throw InvalidInput(fmt::format("k = {} is too large: {} has only {} {}rows", options.k, name_,
                                   most, queries ? "" : "other "));
  }
  std::optional<Dataset> others;
  if (queries) others = load_queries(*queries, "queries");
  const Dataset& asked = others ? *others : data_;
  check_output(backend, options.distances_out, asked.rows() * options.k, "distances_out");
  check_output(backend, options.indices_out, asked.rows() * options.k, "indices_out");

  const Watch::Interruptible interruptible(watch());
  const NeighbourSearch& prepared = search(asked.rows(), options.k);
  const int host_arrays = (backend.traits().cuda_device == host_memory ? 2 : 0) +
                          (options.distances_out.data == nullptr ? 1 : 0) +
                          (options.indices_out.data == nullptr ? 1 : 0);
  require_host_memory(8.0 * host_arrays * static_cast<double>(asked.rows() * options.k),
                      "the neighbour lists");
  const NeighbourBuffers lists(backend, asked.rows(), options.k);
  prepared.find(asked, lists.view());
  KnnResult result;
  result.rows = asked.rows();
  result.k = options.k;
  result.distances = deliver(backend, lists.distances, options.distances_out);
  result.indices = deliver(backend, lists.rows, options.indices_out);
  return stamped(std::move(result));
}

DimensionResult TrainingSet::intrinsic_dimension(const DimensionOptions& options) {
  check_dimension_options(data_, options);
  const Watch::Interruptible interruptible(watch());
  return stamped(estimate_dimension(data_, search(data_.rows(), options.k), options));
}

MembershipResult TrainingSet::hull_membership(MatrixView test, const MembershipOptions& options) {
  return membership(load_queries(test, "test"), options);
}

MembershipResult TrainingSet::membership(const Dataset& test, const MembershipOptions& options) {
  check_membership_options(test, options);
  return stamped(
      measure_membership(hull(options.components, options.rank_tolerance), test, options));
}

VolumeResult TrainingSet::hull_volume(const VolumeOptions& options) {
  check_volume_options(options);
  return stamped(measure_volume(hull(options.components, options.rank_tolerance), options));
}

NoveltyResult TrainingSet::novelty(MatrixView queries, const NoveltyOptions& options) {
  if (options.held_out < 1) {
    throw InvalidInput(fmt::format("held_out must be at least 1, not {}", options.held_out));
  }
  if (data_.rows() < 2) throw InvalidInput("novelty needs at least 2 training rows");
  const Dataset asked = load_queries(queries, "queries");
  Hull& whole = hull(std::nullopt, std::nullopt);
  const auto is_nan = [](double value) { return std::isnan(value); };
  NoveltyResult result;
  if (!held_out_.contains(options.held_out)) {
    std::vector<double> distances = held_out_distances(whole, options.held_out);
    if (std::ranges::any_of(distances, is_nan)) {
      throw TimeLimitExceeded("max_seconds passed before the held-out rows were measured");
    }
    std::ranges::sort(distances);
    held_out_[options.held_out] = std::move(distances);
  }
  const std::vector<double>& scale = result.held_out_distances = held_out_[options.held_out];
  result.distances =
      distances_to_hull(whole, asked, decide(whole, asked, std::nullopt, false).status);
  for (const double distance : result.distances) {
    const auto nearer =
        static_cast<double>(std::ranges::lower_bound(scale, distance) - scale.begin());
    result.quantiles.push_back(is_nan(distance) ? distance
                                                : nearer / static_cast<double>(scale.size()));
  }
  result.undecided = std::ranges::count_if(result.distances, is_nan);
  return stamped(std::move(result));
}

}  // namespace hullscope::detail
