#pragma once

#include "host/data/training_set.hpp"
#include "hullscope/reference.hpp"

namespace hullscope::detail {

/// Each query's distance to the hull of each class. `labels` are the same at every call on a set.
ClassDistanceResult measure_class_distances(TrainingSet& set, const Labels& labels,
                                            MatrixView queries);

}  // namespace hullscope::detail
