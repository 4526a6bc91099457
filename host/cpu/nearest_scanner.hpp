#pragma once

#include <memory>

#include "host/cpu/cpu_backend.hpp"

namespace hullscope::detail {

/// A scanner for nearest rows. It searches a k-d tree, or in a self-join where the tree rules out
/// little, computes each pair of rows once.
std::unique_ptr<Scanner> make_nearest_scanner(CpuBackend& backend, const ScanRows& rows);

}  // namespace hullscope::detail
