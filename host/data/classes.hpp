#pragma once

// Results for each class: the same call again, on one class's rows at a time.

#include <fmt/core.h>

#include <map>
#include <vector>

#include "host/data/training_set.hpp"
#include "hullscope/classes.hpp"

namespace hullscope::detail {

/// The rows of each label, ascending.
using ClassRows = std::map<std::int64_t, std::vector<std::int64_t>>;

/// Throws `InvalidInput`, naming `option`, unless there are no labels or one for each row.
inline ClassRows rows_by_class(const Labels& labels, std::int64_t rows, const char* option) {
  if (!labels.values.empty() && std::ssize(labels.values) != rows) {
    throw InvalidInput(
        fmt::format("{} has {} values, but there are {} rows", option, labels.values.size(), rows));
  }
  ClassRows classes;
  std::int64_t row = 0;
  for (const std::int64_t label : labels.values) {
    if (!labels.names.empty() && (label < 0 || label >= std::ssize(labels.names))) {
      throw InvalidInput(fmt::format("{} has {} at row {}, but only {} names", option, label, row,
                                     labels.names.size()));
    }
    classes[label].push_back(row++);
  }
  return classes;
}

/// Collects measure(label, its rows). The options have passed their checks on the whole
/// set, so whatever `measure` refuses is the class's own fault.
template <class Result, class Measure>
std::vector<ClassResult<Result>> measure_classes(TrainingSet& set, const ClassRows& classes,
                                                 const Labels& labels, Measure measure) {
  std::vector<ClassResult<Result>> results;
  for (const auto& [label, rows] : classes) {
    ClassResult<Result>& part = results.emplace_back();
    part.label = label;
    if (!labels.names.empty()) part.name = labels.names[label];
    part.rows = std::ssize(rows);
    const double start = set.monitor().seconds();
    try {
      TrainingSet members =
          set.derive([&, &own = rows] { return subset(set.data(), own, "the class"); });
      part.result = measure(label, members);
      part.result->seconds -= start;
    } catch (const InvalidInput& error) {
      part.note = error.what();
    } catch (const TimeLimitExceeded& error) {
      // What has been measured is kept, unless other ranks may have gone on with this class.
      if (set.data().source()->is_divided()) throw;
      part.note = error.what();
    }
  }
  return results;
}

}  // namespace hullscope::detail
