#pragma once

#include "host/dimension/method_table.hpp"

namespace hullscope::detail {

/// The method `lpca` without a k, as a `Method::without_neighbours`.
void estimate_by_pca(TrainingSet& set, const DimensionOptions& options, DimensionResult& result);

}  // namespace hullscope::detail
