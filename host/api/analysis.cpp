// `analyze`: the three measures, and the context that a probability of 0 needs.

#include "host/api/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/api/findings.hpp"
#include "host/backend/output.hpp"
#include "host/data/classes.hpp"
#include "host/dimension/dimension.hpp"
#include "host/dimension/measures.hpp"
#include "host/hull/levels.hpp"
#include "host/hull/membership.hpp"
#include "host/volume/volume.hpp"

namespace hullscope::detail {
namespace {

/// Rows that have no estimate of dimension, such as one-hot rows, still have the other measures.
/// The options have been checked, so whatever is refused here is such a case.
DimensionResult dimension_or_note(TrainingSet& set, const DimensionOptions& options) {
  DimensionResult result;
  try {
    return measure_dimension(set, options);
  } catch (const InvalidInput& error) {
    result = unmeasured_dimension(set.data().rows(), options, error.what());
  }
  result.local = deliver(set.data().backend(), std::move(result.local), options.local_out);
  return set.stamped(std::move(result));
}

/// By the training rows' labels, whose names may have other positions. A name that only the test
/// rows have is numbered after all of those.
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
    renumbered[found - names.begin() + (found == names.end() ? label : 0)] = std::move(rows);
  }
  return renumbered;
}

/// Lists the classes that have test rows and no training rows, since those rows are the likeliest
/// to be novel.
void add_unseen_classes(const ClassRows& classes, const ClassRows& test_classes,
                        const AnalysisOptions& options, AnalysisResult& result) {
  for (const auto& [label, rows] : test_classes) {
    if (classes.contains(label)) continue;
    ClassResult<AnalysisResult>& part = result.by_class.emplace_back();
    part.label = label;
    const Labels& labels = options.test_labels;
    if (!labels.names.empty()) part.name = labels.names[labels.values[rows.front()]];
    part.note = fmt::format("only the test rows have this class ({} of them)", rows.size());
  }
}

/// The options for a class that has this share of the training rows.
AnalysisOptions for_one_class(AnalysisOptions options, double share) {
  const auto divided = [share](int whole, int least) {
    return std::max(static_cast<int>(std::ceil(whole * share)), std::min(whole, least));
  };
  options.held_out = divided(options.held_out, 100);
  options.distance_sample = divided(options.distance_sample, 64);
  return options;
}

AnalysisOptions without_rows(AnalysisOptions options) {
  options.labels = options.test_labels = options.dimension.labels = {};
  options.dimension.local_out = {};
  options.membership.status_out = {};
  options.membership.distances_out = {};
  return options;
}

/// Sets `membership` and `probability_by_components`, and returns the verdicts of the first.
std::vector<Status> add_verdicts(TrainingSet& set, const Dataset& test,
                                 const AnalysisOptions& options, AnalysisResult& result) {
  const MembershipOptions& settings = options.membership;
  const double start = set.monitor().seconds();
  std::vector<Level> levels{{&prepare_hull(set, settings.components, settings.rank_tolerance), true,
                             settings.certificates}};
  const int rank = prepare_hull(set, std::nullopt, settings.rank_tolerance).space().rank();
  std::vector<int> profile = options.profile_components;
  std::erase_if(profile, [rank](int components) { return components >= rank; });
  for (const int components : profile)
    levels.push_back({&prepare_hull(set, components, settings.rank_tolerance)});
  // A tolerance that the caller sets leaves a band in which either verdict is right, and one for
  // the rank tilts the affine hull. Membership is then decided alone, to agree with
  // `hull_membership`.
  const std::size_t alone = settings.tolerance || settings.rank_tolerance ? 1 : 0;
  decide_levels(std::span(levels).first(alone), test, settings.tolerance);
  decide_levels(std::span(levels).subspan(alone), test, settings.tolerance);

  for (std::size_t i = 0; i < profile.size(); ++i) {
    const Level& level = levels[i + 1];
    MembershipResult counts;
    count_verdicts(level.verdicts.status, counts);
    result.probability_by_components.push_back({profile[i], counts.probability, counts.interval,
                                                counts.undecided,
                                                level.hull->space().explained_variance});
  }
  std::vector<Status> status = levels[0].verdicts.status;
  result.membership =
      complete_membership(*levels[0].hull, test, std::move(levels[0].verdicts), settings);
  result.membership->seconds -= start;
  return status;
}

void require_count(const char* option, int count) {
  if (count < 0) throw InvalidInput(fmt::format("{} must be 0 or more, not {}", option, count));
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
  require_count("distance_sample", options.distance_sample);
  require_count("held_out", options.held_out);
  check_dimension_options(data, options.dimension);
  rows_by_class(options.dimension.labels, data.rows(), "labels");
  set.prepare_rows(options.dimension.metric);
  check_volume_options(options.volume);
  const ClassRows classes = rows_by_class(options.labels, data.rows(), "labels");
  const ClassRows test_classes = test_rows_by_class(queries, options);
  VolumeOptions volume = options.volume;
  if (options.with_volume)
    volume.components = components_or_default(set, volume.components, volume.rank_tolerance);

  AnalysisResult result;
  // Each part reports its own time rather than the time so far.
  const auto timed = [&](auto measure) {
    const double start = set.monitor().seconds();
    auto part = measure();
    part.seconds -= start;
    return part;
  };
  result.dimension = timed([&] { return dimension_or_note(set, options.dimension); });
  if (!data.expects_many_calls()) set.cache().evict();
  find_dominant_rows(data, result);
  std::vector<Status> status;
  if (queries != nullptr) status = add_verdicts(set, *queries, options, result);
  if (options.with_volume) {
    result.volume = timed([&] { return measure_volume(set, volume); });
  } else {
    result.volume.log_volume = result.volume.log_volume_normalized = not_a_number;
  }
  if (queries != nullptr) {
    result.copies = count_copies(set, *queries, status);
    if (result.membership->components) status.clear();
    if (options.distance_sample > 0) {
      compare_distances(prepare_hull(set, std::nullopt, options.membership.rank_tolerance),
                        *queries, status, options, result);
    }
  }
  const AnalysisOptions shared = without_rows(options);
  result.by_class = measure_classes<AnalysisResult>(
      set, classes, options.labels, [&](std::int64_t label, TrainingSet& members) {
        const AnalysisOptions each = for_one_class(
            shared, static_cast<double>(members.data().rows()) / static_cast<double>(data.rows()));
        const auto found = test_classes.find(label);
        if (queries == nullptr || found == test_classes.end())
          return measure_analysis(members, nullptr, each);
        const Dataset test = subset(*queries, found->second, "test");
        require_within_reach(test, members.data());
        return measure_analysis(members, &test, each);
      });
  add_unseen_classes(classes, test_classes, options, result);
  return set.stamped(std::move(result));
}

}  // namespace hullscope::detail
