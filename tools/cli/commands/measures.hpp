#pragma once

#include "hullscope/dimension.hpp"
#include "tools/cli/command.hpp"

namespace hullscope::cli {

/// The estimator's options, for every command that measures a dimension.
void dimension_options(Command& command, DimensionOptions& options);

}  // namespace hullscope::cli
