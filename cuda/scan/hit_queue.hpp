#pragma once

#include "cuda/scan/tensor_cores.hpp"

#ifdef __CUDACC__
#define HULLSCOPE_DEVICE_CALL __device__ __noinline__
#else
#define HULLSCOPE_DEVICE_CALL
#endif

namespace hullscope::detail {

/// `bits` is not zero.
template <class Bits>
HULLSCOPE_DEVICE int lowest_bit(Bits bits) {
#ifdef __CUDA_ARCH__
  return (sizeof(Bits) > 4 ? __ffsll(static_cast<long long>(bits))
                           : __ffs(static_cast<int>(bits))) -
         1;
#else
  return __builtin_ctzll(bits);
#endif
}

/// Appending to a list waits for global memory, so each warp saves up, in shared memory, the lanes'
/// scores among which is a survivor, and appends many at a time.
class HitQueue {
 public:
  /// The positions of the query and the row of a lane's first score.
  struct Place {
    int query;
    int row;
    bool mirrored;
  };

  static constexpr int length = 64;
  static constexpr int bytes = length * (sizeof(BlockScores) + 2 * sizeof(int));

  HULLSCOPE_DEVICE explicit HitQueue(std::byte* memory)
      : scores_(reinterpret_cast<BlockScores*>(memory)) {}

  /// The whole warp calls this, and the lanes with a `hit` are queued.
  template <bool both_ways, class Ptx>
  HULLSCOPE_DEVICE void push(Ptx& ptx, const ProductPass& pass, bool hit, const BlockScores& scores,
                             Place place) {
    const std::uint32_t hits = ptx.ballot(hit);
    if (hits == 0) return;
    if (size_ + ptx.popc(hits) > length) flush<both_ways>(ptx, pass);
    if (hit) {
      const int slot = size_ + ptx.popc(hits & ((1U << ptx.thread() % 32) - 1));
      scores_[slot] = scores;
      places(scores_)[slot] = {place.query, place.mirrored ? ~place.row : place.row};
    }
    size_ += ptx.popc(hits);
  }

  template <bool both_ways, class Ptx>
  HULLSCOPE_DEVICE void flush(Ptx& ptx, const ProductPass& pass) {
    ptx.sync_warp();
    append<both_ways>(pass, scores_, ptx.thread() % 32, size_);
    ptx.sync_warp();
    size_ = 0;
  }

 private:
  /// A mirrored row is stored as its complement.
  struct alignas(8) StoredPlace {
    int query;
    int row;
  };

  HULLSCOPE_DEVICE static StoredPlace* places(BlockScores* scores) {
    return reinterpret_cast<StoredPlace*>(scores + length);
  }

  /// A lane takes a whole entry, so that all its loads are in flight together. This is rare and
  /// long, so the sixteen places that call it share one copy.
  template <bool both_ways>
  HULLSCOPE_DEVICE_CALL static void append(const ProductPass& pass, BlockScores* scores, int lane,
                                           int size) {
    const Survivors& survivors = pass.survivors;
    HULLSCOPE_UNROLL(1)
    for (int n = lane; n < size; n += 32) {
      const StoredPlace place = places(scores)[n];
      const bool mirrored = both_ways && place.row < 0;
      const int first_row = mirrored ? ~place.row : place.row;
      // Hits 0 to 7 offer score e to its query, and 8 to 15 offer it to its row.
      const auto candidate = [&](int hit, int& owner, int& other) {
        const int query = place.query + BlockScores::query(0, hit % 8);
        const int row = first_row + BlockScores::row(0, hit % 8);
        owner = hit < 8 ? query : row;
        other = hit < 8 ? row : query;
        return scores[n].values[hit % 8] + pass.rows.bias[other];
      };
      int owner = 0;
      int other = 0;
      unsigned hits = 0;
      HULLSCOPE_UNROLL()
      for (int hit = 0; hit < (both_ways ? 16 : 8); ++hit) {
        const float score = candidate(hit, owner, other);
        hits |= score > survivors.thresholds[owner] ? 1U << hit : 0;
      }
      for (hits &= mirrored ? 0xffffU : 0xffU; hits != 0; hits &= hits - 1) {
        const float score = candidate(lowest_bit(hits), owner, other);
        survivors.append(owner, other, score);
      }
    }
  }

  BlockScores* scores_;
  int size_ = 0;
};

}  // namespace hullscope::detail
