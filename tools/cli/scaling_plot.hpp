#pragma once

#include <string>

#include "hullscope/scaling.hpp"

namespace hullscope::cli {

/// An SVG picture with a panel for each measure: its log against the log of the size, with one
/// standard error either way, and its power law.
std::string scaling_svg(const ScalingResult& result);

}  // namespace hullscope::cli
