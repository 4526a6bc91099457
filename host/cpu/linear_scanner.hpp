#pragma once

#include <memory>

#include "host/cpu/cpu_backend.hpp"

namespace hullscope::detail {

/// A scanner for rows with a given bias. It takes the longest rows first: they are the likeliest
/// to score high, and once the rest are too short to reach a query's threshold, that query is done.
std::unique_ptr<Scanner> make_linear_scanner(CpuBackend& backend, const ScanRows& rows);

}  // namespace hullscope::detail
