#include "host/api/training_set.hpp"

#include <fmt/core.h>

#include "host/data/random_rows.hpp"
#include "host/hull/membership.hpp"
#include "host/hull/novelty.hpp"
#include "host/search/near_copies.hpp"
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
  if (const auto found = hulls_.find({count, tolerance}); found != hulls_.end()) {
    if (!found->second.is_prepared()) make_room(nullptr);
    return found->second;
  }
  make_room(nullptr);
  monitor().begin_stage("preparing");
  if (!frame_) frame_.emplace(data_);
  Subspace space = count > 0 ? frame_->principal(count, tolerance) : frame_->affine_hull(tolerance);
  return hulls_.try_emplace({count, tolerance}, data_, std::move(space)).first->second;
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
  if (!held_out_.contains(options.held_out)) {
    const std::vector<std::int64_t> rows = random_sample(data_.rows(), options.held_out);
    make_room(nullptr);
    monitor().begin_stage("neighbours");
    const auto copies = [&] {
      const CallMonitor::Interruptible interruptible(monitor());
      // A search for so few rows needs less preparation than one that is kept for later calls.
      return near_copies_of(data_, NeighbourSearch(data_, std::ssize(rows), 20), rows);
    }();
    held_out_[options.held_out] =
        held_out_distances(hull(std::nullopt, std::nullopt), rows, copies);
  }
  return stamped(
      measure_novelty(hull(std::nullopt, std::nullopt), asked, held_out_[options.held_out]));
}

}  // namespace hullscope::detail
