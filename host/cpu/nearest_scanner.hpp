#pragma once

#include <memory>

#include "host/cpu/cpu_backend.hpp"

namespace hullscope::detail {

/// A scanner for nearest rows. It skips the tiles that a box rules out, or, in a self-join where
/// a sample shows that boxes rule out little, computes each pair of rows once.
std::unique_ptr<Scanner> make_nearest_scanner(CpuBackend& backend, const ScanRows& rows);

}  // namespace hullscope::detail
