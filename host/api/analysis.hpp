#pragma once

#include "host/data/training_set.hpp"
#include "hullscope/analysis.hpp"

namespace hullscope::detail {

/// `queries` may be null.
AnalysisResult measure_analysis(TrainingSet& set, const Dataset* queries,
                                const AnalysisOptions& options);

}  // namespace hullscope::detail
