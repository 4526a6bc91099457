#pragma once

#include "host/data/training_set.hpp"
#include "host/dimension/queries.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

/// Each throws `InvalidInput` if the options suit no data.
void check_neighbourhoods(int k, std::optional<double> duplicate_tolerance);
void check_dimension_options(const DimensionOptions& options);
/// Each throws `InvalidInput` if the options do not suit the data.
void check_dimension_options(const Dataset& data, const DimensionOptions& options);
void check_dimension_options(const Dataset& data, const Dataset& queries,
                             const LocalDimensionOptions& options);

/// Everything in the result but its `RunInfo` and its classes.
DimensionResult estimate_dimension(const Dataset& data, const NeighbourSearch& search,
                                   const DimensionOptions& options);

/// The same for a method that needs no search.
DimensionResult estimate_without_neighbours(TrainingSet& set, const DimensionOptions& options);

/// The result for rows that have no estimate: NaN, and why.
DimensionResult unmeasured_dimension(std::int64_t rows, const DimensionOptions& options,
                                     std::string note);

/// Everything in the result but its `RunInfo`.
LocalDimensionResult estimate_local_dimension(const DistinctRows& rows, const Dataset& queries,
                                              const LocalDimensionOptions& options);

}  // namespace hullscope::detail
