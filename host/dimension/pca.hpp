#pragma once

#include <vector>

#include "host/dimension/method_table.hpp"

namespace hullscope::detail {

/// The method `lpca` without a k, as a `Method::without_neighbours`.
void estimate_by_pca(TrainingSet& set, const DimensionOptions& options, DimensionResult& result);

/// The method `lpca` with a k, as a `Method::local`.
std::vector<double> local_pca_estimates(const Surveyed& given);

}  // namespace hullscope::detail
