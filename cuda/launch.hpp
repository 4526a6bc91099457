#pragma once

#include "cuda/runtime.hpp"
#include "host/backend/backend.hpp"

namespace hullscope::detail {

/// Runs a team kernel with a thread block for each item: one warp for a small item, and up to eight
/// for a large one. Scratch is shared memory where it fits. launch.cu instantiates it.
template <class Kernel>
void launch_teams(Backend& backend, const Gpu& gpu, const Kernel& kernel, const Launch& shape);

void launch_any(Backend& backend, const Gpu& gpu, const AnyKernel& kernel, const Launch& shape);

}  // namespace hullscope::detail
