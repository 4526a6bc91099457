// `analyze`: the three measures, and the context that a probability of 0 needs.

#include "host/api/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/base/statistics.hpp"
#include "host/data/classes.hpp"
#include "host/data/random_rows.hpp"
#include "host/dimension/dimension.hpp"
#include "host/dimension/measures.hpp"
#include "host/hull/distances.hpp"
#include "host/hull/membership.hpp"
#include "host/hull/verdicts.hpp"
#include "host/volume/volume.hpp"

namespace hullscope::detail {
namespace {

DistanceSummary summarise_distances(const Hull& hull, const Dataset& test,
                                    const AnalysisOptions& options) {
  const Dataset sample = subset(test, random_sample(test.rows(), options.distance_sample), "test");
  DistanceSummary summary;
  summary.radius = hull.space().radius;
  summary.sample = distances_to_hull(
      hull, sample, decide(hull, sample, options.membership.tolerance, false).status);
  const bool whole =
      std::erase_if(summary.sample, [](double value) { return std::isnan(value); }) == 0;
  for (double& distance : summary.sample) distance = distance == 0 ? 0 : distance / summary.radius;
  for (std::size_t i = 0; i < summary.levels.size(); ++i) {
    summary.quantiles[i] = whole ? quantile(summary.sample, summary.levels[i]) : not_a_number;
  }
  std::ranges::sort(summary.sample);
  return summary;
}

/// By the training rows' labels, whose names may have other positions.
ClassRows test_rows_by_class(const Dataset* test, const AnalysisOptions& options) {
  const bool wanted = test != nullptr && !options.labels.values.empty();
  if (wanted == options.test_labels.values.empty()) {
    throw InvalidInput(wanted ? "labels need test_labels, a class for each test row"
                              : "test_labels need test rows and labels");
  }
  if (test == nullptr) return {};
  const std::vector<std::string>& names = options.labels.names;
  if (names.empty() != options.test_labels.names.empty()) {
    throw InvalidInput("labels and test_labels must both be numbers, or both be names");
  }
  ClassRows classes = rows_by_class(options.test_labels, test->rows(), "test_labels");
  if (names.empty()) return classes;
  ClassRows renumbered;
  for (auto& [label, rows] : classes) {
    const auto found = std::ranges::find(names, options.test_labels.names[label]);
    if (found != names.end()) renumbered[found - names.begin()] = std::move(rows);
  }
  return renumbered;
}

AnalysisOptions for_one_class(AnalysisOptions options) {
  options.labels = options.test_labels = options.dimension.labels = {};
  options.dimension.local_out = {};
  options.membership.status_out = {};
  options.membership.distances_out = {};
  return options;
}

void add_profile(TrainingSet& set, const Dataset& test, const AnalysisOptions& options,
                 AnalysisResult& result) {
  const MembershipOptions& settings = options.membership;
  const Hull& whole = prepare_hull(set, std::nullopt, settings.rank_tolerance);
  for (const int components : options.profile_components) {
    if (components >= whole.space().rank()) continue;
    const Hull& projected = prepare_hull(set, components, settings.rank_tolerance);
    MembershipResult counts;
    count_verdicts(decide(projected, test, settings.tolerance, false).status, counts);
    result.probability_by_components.push_back({components, counts.probability, counts.interval,
                                                counts.undecided,
                                                projected.space().explained_variance});
  }
  if (options.distance_sample > 0)
    result.relative_distances = summarise_distances(whole, test, options);
}

}  // namespace

AnalysisResult measure_analysis(TrainingSet& set, const Dataset* queries,
                                const AnalysisOptions& options) {
  const Dataset& data = set.data();
  // Bad input is refused before any of the work.
  if (queries != nullptr) {
    check_membership_options(*queries, options.membership);
    prepare_hull(set, options.membership.components, options.membership.rank_tolerance);
  }
  if (options.distance_sample < 0) {
    throw InvalidInput(
        fmt::format("distance_sample must be 0 or more, not {}", options.distance_sample));
  }
  check_dimension_options(data, options.dimension);
  check_volume_options(options.volume);
  const ClassRows classes = rows_by_class(options.labels, data.rows(), "labels");
  const ClassRows test_classes = test_rows_by_class(queries, options);
  VolumeOptions volume = options.volume;
  volume.components = components_or_default(set, volume.components, volume.rank_tolerance);

  AnalysisResult result;
  // Each part reports its own time rather than the time so far.
  const auto timed = [&](auto measure) {
    const double start = set.monitor().seconds();
    auto part = measure();
    part.seconds -= start;
    return part;
  };
  result.dimension = timed([&] { return measure_dimension(set, options.dimension); });
  if (!data.expects_many_calls()) set.cache().evict();
  if (queries != nullptr)
    result.membership =
        timed([&] { return measure_membership(set, *queries, options.membership); });
  result.volume = timed([&] { return measure_volume(set, volume); });
  if (queries != nullptr) add_profile(set, *queries, options, result);
  const AnalysisOptions each = for_one_class(options);
  result.by_class = measure_classes<AnalysisResult>(
      set, classes, options.labels, [&](std::int64_t label, TrainingSet& members) {
        const auto found = test_classes.find(label);
        if (queries == nullptr || found == test_classes.end())
          return measure_analysis(members, nullptr, each);
        const Dataset test = subset(*queries, found->second, "test");
        require_within_reach(test, members.data());
        return measure_analysis(members, &test, each);
      });
  return set.stamped(std::move(result));
}

}  // namespace hullscope::detail
