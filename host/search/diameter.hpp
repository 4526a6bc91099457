#pragma once

#include "host/data/training_set.hpp"
#include "hullscope/extent.hpp"

namespace hullscope::detail {

DiameterResult measure_diameter(TrainingSet& set);

}  // namespace hullscope::detail
