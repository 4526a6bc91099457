#pragma once

#include "hullscope/analysis.hpp"
#include "hullscope/context.hpp"
#include "hullscope/dimension.hpp"
#include "hullscope/errors.hpp"
#include "hullscope/json.hpp"
#include "hullscope/matrix_view.hpp"
#include "hullscope/membership.hpp"
#include "hullscope/neighbours.hpp"
#include "hullscope/npy.hpp"
#include "hullscope/output_file.hpp"
#include "hullscope/reference.hpp"
#include "hullscope/volume.hpp"
