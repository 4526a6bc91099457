#pragma once

// How the fused product divides a pass among thread blocks, and their shared memory.

#include "cuda/scan/hit_queue.hpp"
#include "host/base/assert.hpp"

namespace hullscope::detail {

/// A thread block takes `QueryTiles` tiles of queries, with four warps for each, over a run of row
/// tiles. It has `Stages` steps of columns in shared memory.
template <class ProductType, int QueryTiles, int Stages>
struct FusedShape {
  using Product = ProductType;
  static constexpr int query_tiles = QueryTiles;
  static constexpr int stages = Stages;
  static constexpr int threads = 128 * QueryTiles;
  /// As many blocks as the registers allow. With two, one multiplies while the other tests
  /// thresholds.
  static constexpr int blocks_per_multiprocessor = 2 / QueryTiles;
  static constexpr int step_bytes = tile_rows * step_columns * 2;
  /// A step of rows, then the tile's biases and thresholds.
  static constexpr int row_stage_bytes = step_bytes + 2 * tile_rows * 4;

  /// Queries are `resident`, all their steps loaded once, or pass through the stages as rows do.
  HULLSCOPE_PORTABLE static int query_bytes(bool resident, int steps) {
    return (resident ? steps : Stages) * QueryTiles * step_bytes;
  }

  static int shared_bytes(bool resident, int steps) {
    return query_bytes(resident, steps) + Stages * row_stage_bytes + threads / 32 * HitQueue::bytes;
  }

  /// Whether queries can be resident without costing a multiprocessor one of its blocks.
  static bool keeps_queries(int steps, int available_bytes) {
    constexpr int reserved_per_block = 1024;
    return steps <= Stages ||
           blocks_per_multiprocessor * (shared_bytes(true, steps) + reserved_per_block) <=
               available_bytes;
  }
};

using MmaShape = FusedShape<WarpProduct, 1, 4>;
using WgmmaShape = FusedShape<WarpgroupProduct, 1, 6>;

struct FusedGrid {
  int query_blocks = 0;
  int run_tiles = 0;
  int runs = 0;
  bool resident = false;

  /// Consecutive thread blocks share queries in sets of this many runs, and rows across those
  /// sets, so that what the whole GPU is reading at any moment fits in its cache.
  static constexpr int runs_together = 8;

  /// A run has at most 64 tiles, so that one word can say which of them are needed.
  static constexpr int longest_run = 64;

  /// `slots` thread blocks run at a time.
  FusedGrid(const ProductPass& pass, int query_tiles, int slots, bool resident)
      : resident(resident) {
    HULLSCOPE_ASSERT(pass.first_tile < pass.last_tile);
    const bool symmetric = ProductPass::is_symmetric(pass.kind);
    query_blocks =
        divide_up(symmetric ? pass.queries.positions : pass.queries.count, query_tiles * tile_rows);
    const int tiles = pass.last_tile - pass.first_tile;
    if (pass.kind == ProductPass::Kind::group_maxima) {
      HULLSCOPE_ASSERT(pass.groups > 0 && pass.groups % ProductPass::groups_per_run == 0);
      runs = pass.groups / ProductPass::groups_per_run;
      run_tiles = tiles / runs;
      return;
    }
    // Long runs spread the cost of starting a block over more tiles, and short ones keep every
    // multiprocessor busy to the end.
    const std::int64_t even = std::int64_t{query_blocks} * tiles / (std::int64_t{4} * slots);
    const int longest =
        static_cast<int>(larger<std::int64_t>(smaller<std::int64_t>(even, longest_run), 1));
    runs = divide_up(tiles, longest);
    run_tiles = divide_up(tiles, runs);
  }

  [[nodiscard]] std::int64_t blocks() const { return std::int64_t{query_blocks} * runs; }

  /// The block of queries and the run of row tiles that one thread block works on.
  struct Assignment {
    int query_block;
    int run;
  };

  [[nodiscard]] HULLSCOPE_PORTABLE Assignment assignment(int block) const {
    const int first_run = block / (runs_together * query_blocks) * runs_together;
    const int together = smaller(int{runs_together}, runs - first_run);
    const int within = block - first_run * query_blocks;
    return {within / together, first_run + within % together};
  }
};

}  // namespace hullscope::detail
