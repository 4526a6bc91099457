#include "host/dimension/measures.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "host/backend/output.hpp"
#include "host/data/classes.hpp"
#include "host/data/repeats.hpp"
#include "host/dimension/dimension.hpp"
#include "host/dimension/method_table.hpp"
#include "host/dimension/methods.hpp"
#include "host/search/knn.hpp"
#include "hullscope/option_fields.hpp"

namespace hullscope::detail {
namespace {

/// The dimension of the rows as they are given.
DimensionResult estimate(TrainingSet& set, const DimensionOptions& options) {
  const Dataset& data = set.prepare_rows(options.metric);
  if (const int k = neighbours_needed(options); k > 0) {
    require_more_rows(k, data.rows(), "rows");
    const std::int64_t items = options.anchors.value_or(data.rows());
    return estimate_dimension(data, *prepare_search(set, options.metric, items, k), options);
  }
  DimensionResult result = estimate_without_neighbours(set, options);
  if (options.all_methods) {
    result.by_method = estimate(set, {.metric = options.metric, .all_methods = true}).by_method;
    result.by_method.push_back({options.method, result.value, result.std_error});
  }
  return result;
}

/// Turns lists among the distinct rows into lists among all the rows.
void renumber_lists(const Repeats& repeats, DimensionResult& result) {
  const std::size_t k = result.neighbours.size() / repeats.originals.size();
  std::vector<std::int64_t> rows(repeats.places.size() * k, -1);
  std::vector<double> distances(rows.size(), not_a_number);
  for (std::size_t i = 0; i < result.neighbours.size(); ++i) {
    if (result.neighbours[i] < 0) continue;
    const std::size_t place = repeats.originals[i / k] * k + i % k;
    rows[place] = repeats.originals[result.neighbours[i]];
    distances[place] = result.neighbour_distances[i];
  }
  result.neighbours = std::move(rows);
  result.neighbour_distances = std::move(distances);
}

/// Leaves out `options.labels`.
DimensionResult dimension_of_all(TrainingSet& set, const DimensionOptions& options) {
  const Dataset& data = set.prepare_rows(options.metric);
  const std::optional<Repeats> repeats =
      options.anchors ? std::nullopt : find_many_repeats(set.data());
  if (!repeats) return estimate(set, options);
  // The estimate leaves repeats out, so they need not be searched.
  require_more_rows(neighbours_needed(options), std::ssize(repeats->originals), "distinct rows");
  TrainingSet fewer =
      set.derive([&] { return subset(set.data(), repeats->originals, data.name()); });
  DimensionOptions in_memory = options;
  in_memory.local_out = {};
  DimensionResult result = dimension_of_all(fewer, in_memory);
  result.duplicates += data.rows() - result.rows;
  result.rows = data.rows();
  renumber_lists(*repeats, result);
  std::vector<double> local(data.rows());
  std::ranges::transform(repeats->places, local.begin(),
                         [&](int place) { return result.local[place]; });
  result.local = deliver(data.backend(), std::move(local), options.local_out);
  return result;
}

/// The same, with a lower k if that is the default's to choose and the distinct rows are too few.
DimensionResult dimension_with_fitting_k(TrainingSet& set, DimensionOptions options) {
  const Method method = method_of(options.method);
  const bool lowers = lowers_k(options);
  for (;;) {
    try {
      return dimension_of_all(set, options);
    } catch (const TooFewRows& error) {
      if (uses_distances_alone(options.method) || method.k == 0) throw;
      const auto most = static_cast<int>(error.rows - 1 - method.extra_neighbours);
      if (!lowers || most < method.least_k) {
        const int k = lowers ? method.least_k : k_of(options);
        throw InvalidInput(fmt::format("{} needs {} distinct rows for k = {}, but there are {}",
                                       name_of(options.method), k + 1 + method.extra_neighbours, k,
                                       error.rows));
      }
      options.k = most;
    }
  }
}

}  // namespace

DimensionResult measure_dimension(TrainingSet& set, const DimensionOptions& options) {
  check_dimension_options(set.data(), options);
  const ClassRows classes = rows_by_class(options.labels, set.data().rows(), "labels");
  const CallMonitor::Interruptible interruptible(set.monitor());
  DimensionResult result = dimension_with_fitting_k(set, options);
  DimensionOptions each = options;
  each.labels = {};
  each.local_out = {};
  result.by_class = measure_classes<DimensionResult>(
      set, classes, options.labels,
      [&](std::int64_t /*label*/, TrainingSet& part) { return measure_dimension(part, each); });
  return set.stamped(std::move(result));
}

LocalDimensionResult measure_local_dimension(TrainingSet& set, MatrixView queries,
                                             const LocalDimensionOptions& options) {
  const Dataset asked = set.load_queries(queries, "queries", options.metric);
  check_dimension_options(set.data(), asked, options);
  const CallMonitor::Interruptible interruptible(set.monitor());
  const PreparedCache::Key key{static_cast<double>(options.metric), static_cast<double>(options.k),
                               options.duplicate_tolerance.value_or(-1)};
  struct Prepared {
    std::shared_ptr<const NeighbourSearch> search;
    DistinctRows rows;
  };
  const auto prepared = set.cache().borrow(key, [&] {
    const auto search = prepare_search(set, options.metric, set.data().rows(), options.k);
    return std::make_shared<Prepared>(
        Prepared{search, DistinctRows::find(*search, options.k, options.duplicate_tolerance)});
  });
  set.monitor().begin_stage("neighbours");
  return set.stamped(estimate_local_dimension(prepared->rows, asked, options));
}

}  // namespace hullscope::detail
