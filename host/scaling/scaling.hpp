#pragma once

#include <optional>

#include "host/data/training_set.hpp"
#include "hullscope/scaling.hpp"

namespace hullscope::detail {

ScalingResult measure_scaling(TrainingSet& set, const std::optional<MatrixView>& test,
                              const ScalingOptions& options);

}  // namespace hullscope::detail
