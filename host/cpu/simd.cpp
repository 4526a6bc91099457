#include "host/cpu/simd.hpp"

#include <hwy/targets.h>

namespace hullscope::detail {

std::vector<SimdPath> supported_simd_paths() {
  std::vector<SimdPath> paths;
#if HWY_ARCH_X86
  const auto targets = hwy::SupportedTargets();
  if ((targets & HWY_AVX3) != 0) paths.push_back(SimdPath::avx512);
  if ((targets & HWY_AVX2) != 0) paths.push_back(SimdPath::avx2);
#endif
  paths.push_back(SimdPath::baseline);
  return paths;
}

std::string simd_path_name(SimdPath path) {
  if (path == SimdPath::avx512) return "avx512";
  if (path == SimdPath::avx2) return "avx2";
  return HWY_ARCH_ARM ? "neon" : "baseline";
}

}  // namespace hullscope::detail
