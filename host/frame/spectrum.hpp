#pragma once

#include "host/frame/whitening.hpp"
#include "hullscope/extent.hpp"

namespace hullscope::detail {

/// Everything in the result but its `RunInfo`. The moments must still have their covariance.
SpectrumResult measure_spectrum(const Moments& moments);

}  // namespace hullscope::detail
