#include "host/reference/training_set.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/frame/outliers.hpp"
#include "host/hull/distances.hpp"
#include "host/hull/membership.hpp"
#include "host/hull/verdicts.hpp"
#include "host/volume/volume.hpp"

namespace hullscope::detail {

TrainingSet::TrainingSet(Placement placement, Dataset rows)
    : placement_(std::move(placement)), data_(std::move(rows)) {}

void TrainingSet::make_room(const Hull* needed) {
  if (data_.keeps_everything()) return;
  for (auto& [key, hull] : hulls_) {
    if (&hull != needed) hull.release();
  }
  distinct_.reset();
  searches_.clear();
}

Dataset TrainingSet::load_queries(MatrixView view, const std::string& name, Metric metric) {
  if (view.columns != data_.width()) {
    throw InvalidInput(fmt::format("the widths differ: {} has {} columns, but {} has {}",
                                   data_.name(), data_.width(), name, view.columns));
  }
  Dataset queries(data_.backend(), view, name);
  if (metric == Metric::cosine) queries.normalise();
  queries.require_within_reach_of(rows(metric));
  return queries;
}

Hull& TrainingSet::hull(std::optional<int> components, std::optional<double> rank_tolerance) {
  const double tolerance = checked_rank_tolerance(rank_tolerance);
  if (components && *components < 1) {
    throw InvalidInput(fmt::format("components must be at least 1, not {}", *components));
  }
  // As many components as columns is no projection at all.
  const int count = components.value_or(data_.width()) < data_.width() ? *components : 0;
  if (const auto found = hulls_.find({count, rank_tolerance}); found != hulls_.end()) {
    if (!found->second.is_prepared()) make_room(nullptr);
    return found->second;
  }
  make_room(nullptr);
  watch().begin_stage("preparing");
  if (!frame_) frame_.emplace(data_);
  Subspace space = count > 0 ? frame_->principal(count, tolerance) : frame_->affine_hull(tolerance);
  if (!rank_tolerance) require_no_overwhelming_rows(data_, space);
  return hulls_.try_emplace({count, rank_tolerance}, data_, std::move(space)).first->second;
}

SpectrumResult TrainingSet::spectrum() {
  if (!frame_) frame_.emplace(data_);
  return stamped(frame_->spectrum());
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
  Hull& measured = hull(options.components, options.rank_tolerance);
  make_room(nullptr);
  return stamped(measure_volume(measured, options));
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
