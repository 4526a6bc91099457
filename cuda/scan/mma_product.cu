#include "cuda/scan/fused_launch.cuh"
#include "cuda/scan/products.hpp"

namespace hullscope::detail {

void mma_product(const Gpu& gpu, const ProductPass& pass) { launch_fused<MmaShape>(gpu, pass); }

}  // namespace hullscope::detail
