#pragma once

#include "hullscope/dimension.hpp"
#include "hullscope/volume.hpp"
#include "tools/cli/command.hpp"

namespace hullscope::cli {

// The options that several commands share.

void neighbour_options(Command& command, int& k, Metric& metric, std::optional<double>& tolerance);
/// `method` names the estimator's option. The caller sets the seed.
void dimension_options(Command& command, DimensionOptions& options,
                       const std::string& method = "--dimension-method");
void sampling_options(Command& command, VolumeMethod& method, double& std_error);
void rank_option(Command& command, std::optional<double>& tolerance);

}  // namespace hullscope::cli
