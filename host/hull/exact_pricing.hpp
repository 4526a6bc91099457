#pragma once

#include <vector>

#include "host/data/dataset.hpp"
#include "host/kernels/exact_projection.hpp"

namespace hullscope::detail {

/// Hyperplanes to test on every row. The fields are those of `PriceDifferences`.
struct ExactRequests {
  std::vector<double> queries;
  std::vector<double> normals;
  std::vector<std::int64_t> excluded_rows;
  std::vector<double> least_margins;
};

/// Runs `PriceDifferences` for this rank's requests on the rows of all the ranks, and returns each
/// request's buckets. `rule` has its `slack` and `relative`. It is a collective.
std::vector<HighestRow> price_exactly(const Dataset& data, const ExactRequests& requests,
                                      const std::vector<double>& tolerances, PriceDifferences rule);

}  // namespace hullscope::detail
