#pragma once

// Verdicts in a wide space, where whitening the rows costs more than all else. Nearly every query
// there is either far outside the hull or a copy of a row, and neither kind needs whitening.

#include <optional>
#include <vector>

#include "host/hull/verdicts.hpp"

namespace hullscope::detail {

/// Whether the rows are wide, and all in the back end's memory.
bool has_quick_distances(const Hull& hull);

/// Whether it pays to try the queries in the caller's coordinates before the rows are whitened.
bool spares_whitening(const Hull& hull);

/// A query that is farther than this from the hull is outside: it is several times the most by
/// which the weights of an inside query may miss it.
double least_clear_distance(const Hull& hull, const Dataset& queries);

/// A few evenly spaced entries of `status`, with the others undecided. Work in the caller's
/// coordinates is wasted on inside queries, so it is tried on these first.
std::vector<Status> trial_of(const std::vector<Status>& status);

/// Gives a verdict to each query that `status` has undecided, with no certificates. The rows are
/// whitened only if some query needs that. It is a collective.
Verdicts decide_rest(const Hull& hull, const Dataset& queries, std::vector<Status> status,
                     std::optional<double> tolerance);

}  // namespace hullscope::detail
