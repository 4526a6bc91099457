#include "bench/sweep/shapes.hpp"
#include "cuda/scan/fused_launch.cuh"

namespace hullscope::bench {

std::vector<detail::ScanProduct> other_mma_shapes() {
  using namespace detail;
  return {{"mma 128/3", launch_fused<FusedShape<WarpProduct, 1, 3>>, 80},
          {"mma 256/3", launch_fused<FusedShape<WarpProduct, 2, 3>>, 80}};
}

}  // namespace hullscope::bench
