#pragma once

// A hull needs its rows' own values, so for the cosine metric the directions are stored as rows.

#include <vector>

#include "host/data/training_set.hpp"

namespace hullscope::detail {

/// The set whose hull a metric measures: `set` itself, or its rows scaled to length 1, which are
/// kept with it.
TrainingSet& prepare_set(TrainingSet& set, Metric metric);

/// Queries for the hull of `prepare_set`. Their directions are put in `storage`.
MatrixView queries_for(TrainingSet& set, MatrixView queries, Metric metric,
                       std::vector<double>& storage);

}  // namespace hullscope::detail
