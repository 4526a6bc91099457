#pragma once

#include <vector>

#include "cuda/scan/products.hpp"

namespace hullscope::bench {

/// Tile shapes to compare with the library's own, named by instruction, queries and stages.
std::vector<detail::ScanProduct> other_mma_shapes();
std::vector<detail::ScanProduct> other_wgmma_shapes();

}  // namespace hullscope::bench
