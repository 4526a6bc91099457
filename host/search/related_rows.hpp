#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/search/search.hpp"

namespace hullscope::detail {

/// For each of `rows`, an ascending random sample, the rows that were not drawn independently of
/// it: itself, its copies and views, and the nearby rows of its sequence. Each group ascends. It
/// costs about one search of `rows`, and is a collective.
std::vector<std::vector<std::int64_t>> related_rows(const Dataset& data,
                                                    const NeighbourSearch& search,
                                                    std::span<const std::int64_t> rows);

}  // namespace hullscope::detail
