#pragma once

#include "host/data/training_set.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

/// The dimension of the set, and of each of its classes.
DimensionResult measure_dimension(TrainingSet& set, const DimensionOptions& options);

/// The dimension of the set around each query.
LocalDimensionResult measure_local_dimension(TrainingSet& set, MatrixView queries,
                                             const LocalDimensionOptions& options);

}  // namespace hullscope::detail
