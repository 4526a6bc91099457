#pragma once

// What `analyze` adds to the three measures, so that a probability of 0 can be understood. Each
// function is a collective.

#include <vector>

#include "host/hull/hull.hpp"
#include "hullscope/analysis.hpp"

namespace hullscope::detail {

/// Sets `dominant_rows` and `dominant_share`.
void find_dominant_rows(const Dataset& data, AnalysisResult& result);

/// The number of test rows that equal a training row; unset if the time limit passed. `status` has
/// their verdicts in any subspace.
std::optional<std::int64_t> count_copies(TrainingSet& set, const Dataset& test,
                                         const std::vector<Status>& status);

/// Sets `relative_distances` and `novel_share`. `status` has the test rows' verdicts on `whole`, or
/// is empty if they are not known.
void compare_distances(const Hull& whole, const Dataset& test, const std::vector<Status>& status,
                       const AnalysisOptions& options, AnalysisResult& result);

}  // namespace hullscope::detail
