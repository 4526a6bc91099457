// Every kernel, compiled for the CPU's team with each instruction set.

#include "host/cpu/simd.hpp"
#include "host/kernels/all.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "host/cpu/simd_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "host/cpu/simd_team.hpp"

HWY_BEFORE_NAMESPACE();
namespace hullscope::detail::HWY_NAMESPACE {

template <class Kernel>
HULLSCOPE_COMPILED_APART void run_kernel(const Kernel& shared, std::int64_t first,
                                         std::int64_t last, std::byte* scratch) {
  // A local copy lets the compiler see that stores to the data leave the arguments alone.
  const Kernel kernel = shared;
  SimdTeam team;
  for (std::int64_t item = first; item < last; ++item) kernel(team, item, scratch);
}

/// This spares each kernel a second compilation.
template <class Kernel>
void run_kernel(const Many<Kernel>& many, std::int64_t first, std::int64_t last,
                std::byte* scratch) {
  for (std::int64_t item = first; item < last; ++item) {
    const int own = many.owner(item);
    run_kernel(many.kernels[own], item - many.starts[own], item - many.starts[own] + 1, scratch);
  }
}

void run_any(const AnyKernel& kernel, std::int64_t first, std::int64_t last, std::byte* scratch) {
  std::visit([=](const auto* typed) { run_kernel(*typed, first, last, scratch); }, kernel);
}

}  // namespace hullscope::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace hullscope::detail {

void run_items(SimdPath path, const AnyKernel& kernel, std::int64_t first, std::int64_t last,
               std::byte* scratch) {
  HULLSCOPE_CHOOSE_SIMD(path, run_any)(kernel, first, last, scratch);
}

}  // namespace hullscope::detail
#endif
