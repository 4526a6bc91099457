#pragma once

#include "host/hull/hull.hpp"
#include "hullscope/volume.hpp"

namespace hullscope::detail {

/// Sets the log volume, its error and the Monte-Carlo fields of the result, from
/// volume = volume(unit ball) * mean over uniform directions u of r(u)^d.
void estimate_volume(const Hull& hull, const VolumeOptions& options, VolumeResult& result);

}  // namespace hullscope::detail
