#pragma once

#include "host/data/training_set.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

/// The method `fisher_s`, as a `Method::without_neighbours`.
void estimate_by_separability(TrainingSet& set, const DimensionOptions& options,
                              DimensionResult& result);

}  // namespace hullscope::detail
