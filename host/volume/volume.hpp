#pragma once

#include "host/hull/hull.hpp"
#include "hullscope/volume.hpp"

namespace hullscope::detail {

/// Throws `InvalidInput` if the options make no sense.
void check_volume_options(const VolumeOptions& options);

VolumeResult measure_volume(TrainingSet& set, const VolumeOptions& options);

}  // namespace hullscope::detail
