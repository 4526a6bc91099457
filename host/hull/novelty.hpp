#pragma once

#include <span>
#include <vector>

#include "host/hull/hull.hpp"
#include "hullscope/reference.hpp"

namespace hullscope::detail {

/// The distances of some training rows to the hull of the others, ascending. `rows` is ascending,
/// and `copies` has each one's copies and near-copies, itself included, which leave with it: a new
/// row has no copy in the training set either. It is a collective.
std::vector<double> held_out_distances(Hull& hull, const std::vector<std::int64_t>& rows,
                                       const std::vector<std::vector<std::int64_t>>& copies);

/// Everything in the result but its `RunInfo`.
NoveltyResult measure_novelty(Hull& hull, const Dataset& queries, std::vector<double> held_out);

}  // namespace hullscope::detail
