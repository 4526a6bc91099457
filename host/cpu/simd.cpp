#include "host/cpu/simd.hpp"

#include <hwy/detect_targets.h>

namespace hullscope::detail {

std::vector<SimdPath> supported_simd_paths() {
  std::vector<SimdPath> paths;
#if HWY_ARCH_X86
  // Highway's own test of the processor is in its shared library, which nothing else here needs.
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd");
  // With flags such as -march=native, Highway does not compile the targets below the baseline.
  constexpr auto compiled = HWY_TARGETS;
  if (avx512 && (compiled & HWY_AVX3) != 0) paths.push_back(SimdPath::avx512);
  if (avx2 && (compiled & HWY_AVX2) != 0) paths.push_back(SimdPath::avx2);
#endif
  paths.push_back(SimdPath::baseline);
  return paths;
}

std::string simd_path_name(SimdPath path) {
  if (path == SimdPath::avx512) return "avx512";
  if (path == SimdPath::avx2) return "avx2";
  constexpr bool has_vectors = (HWY_STATIC_TARGET & (HWY_EMU128 | HWY_SCALAR)) == 0;
  return HWY_ARCH_ARM && has_vectors ? "neon" : "baseline";
}

}  // namespace hullscope::detail
