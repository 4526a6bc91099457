#pragma once

#include <cstdint>
#include <vector>

namespace hullscope::detail {

/// The first `count` of a random order of the numbers below `rows`. Each `stream` has its own.
std::vector<std::int64_t> random_rows(std::int64_t rows, std::int64_t count, std::uint64_t seed,
                                      std::uint32_t stream = 0);

}  // namespace hullscope::detail
