#pragma once

#include "host/kernels/team.hpp"

namespace hullscope::detail {

inline constexpr int most_team_threads = 256;

/// A thread block as the members of a `CooperativeTeam`.
class BlockLanes {
 public:
  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  __device__ static int size() { return static_cast<int>(blockDim.x); }
  __device__ static void sync() { __syncthreads(); }

  template <class T>
  __device__ static T exchange(T value, int mask) {
    return __shfl_xor_sync(~0U, value, mask);
  }

  template <class T>
  __device__ static Maximum<T> exchange(Maximum<T> value, int mask) {
    return {exchange(value.value, mask), exchange(value.index, mask)};
  }

  template <class T, class Operation>
  __device__ static T reduce(T value, Operation operation) {
#pragma unroll
    for (int mask = 16; mask > 0; mask /= 2) value = operation(value, exchange(value, mask));
    return value;
  }

#if __CUDA_ARCH__ >= 800
  /// The warp's own integer reductions are several times faster than five rounds of shuffles.
  template <class T>
  __device__ static Maximum<T> reduce(Maximum<T> own, HigherOf /*operation*/) {
    // Bits that order as the values do; adding zero makes the two zeros one.
    const long long bits = __double_as_longlong(static_cast<double>(own.value) + 0.0);
    const long long key = bits ^ ((bits >> 63) & 0x7fffffffffffffffLL);
    const int high = __reduce_max_sync(~0U, static_cast<int>(key >> 32));
    const bool leads = static_cast<int>(key >> 32) == high;
    const unsigned low = __reduce_max_sync(~0U, leads ? static_cast<unsigned>(key) : 0U);
    const bool wins = leads && static_cast<unsigned>(key) == low;
    const int sign = high >> 31;
    return {
        static_cast<T>(__hiloint2double(high ^ (sign & 0x7fffffff), static_cast<int>(low) ^ sign)),
        __reduce_min_sync(~0U, wins ? own.index : 0x7fffffff)};
  }
#endif

  __device__ static FlagCount count(bool flag) {
    const unsigned flags = __ballot_sync(~0U, flag);
    return {__popc(flags & ((1U << (threadIdx.x % 32)) - 1)), __popc(flags)};
  }
};

}  // namespace hullscope::detail
