#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "host/base/dense_workers.hpp"
#include "host/interpolation/locator.hpp"

namespace hullscope::detail {

/// Finds the simplices of the points in a list, and removes from the list those that it finds.
using SimplexSearch = std::function<void(std::vector<std::int64_t>&)>;

/// If the `open` points far outnumber the sites, it gives a few of them to `search`, and answers
/// those that lie in the same simplices. It removes from `open` all that are found. Above rank 3
/// it does nothing, because simplices are then so many that points seldom share one.
void reuse_simplices(const DenseWorkers& workers, const Sites& sites, Points& points,
                     std::vector<std::int64_t>& open, const SimplexSearch& search);

/// Takes the simplices of consecutive queries from `first` on, laid out as in `LocateResult`.
/// Several threads may call it at once, for different queries.
using SimplexConsumer = std::function<void(std::int64_t first, std::span<const std::int64_t> rows,
                                           std::span<const double> weights)>;

/// Answers the queries that lie clearly inside a simplex of the sample's, in one pass. It returns
/// the others, ascending, whose answers must be replaced. The rank is the width, and at most 3.
std::vector<std::int64_t> answer_from_sample(const Sites& sites, const Points& sample,
                                             const Dataset& queries,
                                             const SimplexConsumer& consume);

/// Gives the `listed` points that are found the very bits that `reuse_simplices` would have, so
/// that no answer depends on the other points of a call.
void standardise_weights(const DenseWorkers& workers, const Sites& sites, Points& points,
                         std::span<const std::int64_t> listed);

}  // namespace hullscope::detail
