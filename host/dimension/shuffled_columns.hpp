#pragma once

// The rules of PCA that compare the rows with copies whose columns are shuffled, each on its own.
// They hold all the rows on the host, as float64. Each is a collective.

#include <cstdint>

#include "host/dimension/principal_components.hpp"

namespace hullscope::detail {

/// The leading `components` of `data` that each exceed this quantile of the copies' variances.
int parallel_analysis(const Dataset& data, const PrincipalComponents& components, double level,
                      std::uint64_t seed);

/// The variances of the standardised rows that lie beyond the bulk.
int beyond_fitted_bulk(const Dataset& data, std::uint64_t seed);

}  // namespace hullscope::detail
