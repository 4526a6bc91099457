// The methods of `TrainingSet` that compare rows with each other.

#include <fmt/core.h>

#include <algorithm>

#include "host/api/classes.hpp"
#include "host/api/training_set.hpp"
#include "host/backend/output.hpp"
#include "host/base/limits.hpp"
#include "host/data/repeats.hpp"
#include "host/dimension/dimension.hpp"
#include "host/search/diameter.hpp"

namespace hullscope::detail {

const Dataset& TrainingSet::rows(Metric metric) {
  if (metric == Metric::euclidean) return data_;
  if (!directions_) directions_ = data_.directions();
  return *directions_;
}

const NeighbourSearch& TrainingSet::search(Metric metric, std::int64_t queries, int k) {
  if (!searches_.contains(metric)) make_room(nullptr);
  const NeighbourSearch& search =
      searches_
          .try_emplace(metric, rows(metric), data_.expects_many_calls() ? data_.rows() : queries, k)
          .first->second;
  monitor().begin_stage("neighbours");
  return search;
}

KnnResult TrainingSet::knn(const std::optional<MatrixView>& queries, const KnnOptions& options) {
  Backend& backend = data_.backend();
  const std::int64_t most = data_.rows() - (queries ? 0 : 1);
  if (options.k < 1) throw InvalidInput(fmt::format("k must be at least 1, not {}", options.k));
  if (options.k > most) {
    throw InvalidInput(fmt::format("k = {} is too large: {} has only {} {}rows", options.k,
                                   data_.name(), most, queries ? "" : "other "));
  }
  require_k_within_limit(options.k);
  std::optional<Dataset> others;
  if (queries) others = load_queries(*queries, "queries", options.metric);
  const Dataset& asked = others ? *others : rows(options.metric);
  check_output(backend, options.distances_out, asked.rows() * options.k, "distances_out");
  check_output(backend, options.indices_out, asked.rows() * options.k, "indices_out");

  const CallMonitor::Interruptible interruptible(monitor());
  const NeighbourSearch& prepared = search(options.metric, asked.rows(), options.k);
  const bool cosine = options.metric == Metric::cosine;
  const std::size_t size = asked.rows() * options.k;
  const int host_arrays = (options.distances_out.data == nullptr || cosine ? 1 : 0) +
                          (options.indices_out.data == nullptr ? 1 : 0);
  require_host_memory(8.0 * host_arrays * static_cast<double>(size), "the neighbour lists");
  NeighbourStore lists(backend, asked.rows(), options.k,
                       cosine ? OutputView<double>{} : options.distances_out, options.indices_out);
  Ranks& ranks = data_.ranks();
  if (queries) {
    prepared.find(asked, lists);
  } else if (ranks.alone()) {
    prepared.join(lists);
  } else {
    NeighbourStore own(backend, data_.own(), options.k);
    prepared.join(own);
    HostLists found = own.download(data_.own());
    lists.distances.upload(0, ranks.concatenate(std::move(found.distances)));
    lists.rows.upload(0, ranks.concatenate(std::move(found.rows)));
  }
  KnnResult result;
  result.rows = asked.rows();
  result.k = options.k;
  result.metric = options.metric;
  result.distances = lists.distances.finish();
  result.indices = lists.rows.finish();
  if (cosine) {
    // From the chord, 1 - cos keeps its digits at small angles.
    for (double& distance : result.distances) distance = smaller(square(distance) / 2, 2.0);
    result.distances = deliver(backend, std::move(result.distances), options.distances_out);
  }
  return stamped(std::move(result));
}

DimensionResult TrainingSet::dimension_of_all(const DimensionOptions& options) {
  const Dataset& data = rows(options.metric);
  const std::optional<Repeats> repeats = options.anchors ? std::nullopt : find_many_repeats(data_);
  if (!repeats) {
    return estimate_dimension(
        data, search(options.metric, options.anchors.value_or(data.rows()), options.k), options);
  }
  // The estimate leaves repeats out, so they need not be searched.
  require_more_rows(options.k, std::ssize(repeats->originals), "distinct rows");
  make_room(nullptr);
  TrainingSet fewer(placement_, data_.subset(repeats->originals, data_.name()));
  DimensionOptions in_memory = options;
  in_memory.local_out = {};
  DimensionResult result = fewer.dimension_of_all(in_memory);
  result.duplicates += data.rows() - result.rows;
  result.rows = data.rows();
  std::vector<double> local(data.rows());
  std::ranges::transform(repeats->places, local.begin(),
                         [&](int place) { return result.local[place]; });
  result.local = deliver(data.backend(), std::move(local), options.local_out);
  return result;
}

DimensionResult TrainingSet::intrinsic_dimension(const DimensionOptions& options) {
  check_dimension_options(data_, options);
  const ClassRows classes = rows_by_class(options.labels, data_.rows(), "labels");
  const CallMonitor::Interruptible interruptible(monitor());
  DimensionResult result = dimension_of_all(options);
  if (!classes.empty()) make_room(nullptr);
  DimensionOptions each = options;
  each.labels = {};
  each.local_out = {};
  result.by_class = measure_classes<DimensionResult>(
      data_, classes, options.labels, [&](std::int64_t /*label*/, Dataset part) {
        return TrainingSet(placement_, std::move(part)).intrinsic_dimension(each);
      });
  return stamped(std::move(result));
}

LocalDimensionResult TrainingSet::local_dimension(MatrixView queries,
                                                  const LocalDimensionOptions& options) {
  const Dataset asked = load_queries(queries, "queries", options.metric);
  check_dimension_options(data_, asked, options);
  const CallMonitor::Interruptible interruptible(monitor());
  const Dataset& data = rows(options.metric);
  const NeighbourSearch& prepared = search(options.metric, data_.rows(), options.k);
  const std::optional<double> tolerance = options.duplicate_tolerance;
  if (!distinct_ || !distinct_->serves(data, options.k, tolerance)) {
    distinct_.emplace(data, prepared, options.k, tolerance);
  }
  return stamped(estimate_local_dimension(*distinct_, asked, options));
}

DiameterResult TrainingSet::diameter() {
  const CallMonitor::Interruptible interruptible(monitor());
  make_room(nullptr);
  monitor().begin_stage("diameter");
  return stamped(measure_diameter(data_));
}

}  // namespace hullscope::detail
