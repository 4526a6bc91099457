#include "cuda/scan/fused_launch.cuh"
#include "cuda/scan/products.hpp"

namespace hullscope::detail {

void wgmma_product(const Gpu& gpu, const ProductPass& pass) { launch_fused<WgmmaShape>(gpu, pass); }

}  // namespace hullscope::detail
