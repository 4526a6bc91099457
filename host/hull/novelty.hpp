#pragma once

#include "host/data/training_set.hpp"
#include "hullscope/reference.hpp"

namespace hullscope::detail {

NoveltyResult measure_novelty(TrainingSet& set, MatrixView queries, const NoveltyOptions& options);

}  // namespace hullscope::detail
