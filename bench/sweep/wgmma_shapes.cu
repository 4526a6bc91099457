#include "bench/sweep/shapes.hpp"
#include "cuda/scan/fused_launch.cuh"

namespace hullscope::bench {

std::vector<detail::ScanProduct> other_wgmma_shapes() {
  using namespace detail;
  return {{"wgmma 128/4", launch_fused<FusedShape<WarpgroupProduct, 1, 4>>, 90, 90},
          {"wgmma 256/6", launch_fused<FusedShape<WarpgroupProduct, 2, 6>>, 90, 90}};
}

}  // namespace hullscope::bench
