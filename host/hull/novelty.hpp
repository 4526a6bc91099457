#pragma once

#include <vector>

#include "host/data/training_set.hpp"
#include "hullscope/reference.hpp"

namespace hullscope::detail {

/// The distances of up to `count` random training rows to the hull of the others, ascending. They
/// are measured once and kept with the set. It is a collective.
const std::vector<double>& prepare_held_out(TrainingSet& set, int count);

/// Takes what `prepare_held_out` gave for the same rows and `count`, so that a set that was saved
/// need not measure it again.
void adopt_held_out(TrainingSet& set, int count, std::vector<double> distances);

NoveltyResult measure_novelty(TrainingSet& set, MatrixView queries, const NoveltyOptions& options);

}  // namespace hullscope::detail
