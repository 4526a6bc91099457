#pragma once

#include <cstdint>
#include <vector>

namespace hullscope::detail {

/// The first `count` of a random order of the numbers below `rows`. Each `stream` has its own.
std::vector<std::int64_t> random_rows(std::int64_t rows, std::int64_t count, std::uint64_t seed,
                                      std::uint32_t stream = 0);

/// At most `count` of the numbers below `rows`, ascending: always the same random choice. An evenly
/// spaced choice would fall in step with rows that come in sequences, or with classes in turn.
std::vector<std::int64_t> random_sample(std::int64_t rows, std::int64_t count);

}  // namespace hullscope::detail
