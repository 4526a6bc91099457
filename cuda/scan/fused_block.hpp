#pragma once

// One thread block of the fused product: float16 tiles arrive by asynchronous copies, tensor cores
// accumulate in float32, thresholds are tested in registers, and only survivors reach memory.

#include "cuda/scan/fused_grid.hpp"
#include "cuda/scan/hit_queue.hpp"

namespace hullscope::detail {

template <class Ptx, class Shape, ProductPass::Kind kind>
class FusedBlock {
 public:
  HULLSCOPE_DEVICE FusedBlock(Ptx ptx, const ProductPass& pass, const FusedGrid& grid, int block,
                              std::byte* shared)
      : ptx_(ptx),
        pass_(pass),
        assignment_(grid.assignment(block)),
        resident_(grid.resident),
        steps_(pass.rows.columns / step_columns),
        first_tile_(pass.first_tile + assignment_.run * grid.run_tiles),
        last_tile_(smaller(first_tile_ + grid.run_tiles, pass.last_tile)),
        query_stages_(shared),
        row_stages_(shared + Shape::query_bytes(resident_, steps_)),
        queue_(row_stages_ + Shape::stages * Shape::row_stage_bytes + warp() * HitQueue::bytes) {}

  HULLSCOPE_DEVICE void run() {
    if constexpr (marked) {
      needed_ = needed_tiles();
      if (needed_ == 0) return;
    }
    HULLSCOPE_UNROLL()
    for (int i = 0; i < own_queries; ++i) {
      if constexpr (!maxima) limits_[i] = pass_.survivors.thresholds[own_query(i)];
      if constexpr (both_ways) query_bias_[i] = pass_.queries.bias[own_query(i)];
    }
    HULLSCOPE_UNROLL()
    for (int i = 0; i < 8 && maxima; ++i) limits_[i] = -float_infinity;
    for (int step = 0; resident_ && step < steps_; ++step) load_queries(step, step);
    Cursor loading{needed_from(first_tile_), 0, 0};
    for (int i = 0; i < lookahead; ++i) load(loading);

    int stage = Shape::stages - 1;
    typename Product::Scores scores = {};
    for (int tile = needed_from(first_tile_); tile < last_tile_; tile = needed_from(tile + 1)) {
      Product::start(ptx_, scores);
      HULLSCOPE_UNROLL(1)
      for (int step = 0; step < steps_; ++step) {
        stage = next(stage);
        ptx_.template cp_async_wait<lookahead - 1>();
        Product::publish_copies(ptx_);
        ptx_.sync_block();
        load(loading);
        const int slot = (resident_ ? step : stage) * Shape::query_tiles + warp() / 4;
        Product::step(ptx_, scores, query_stages_ + slot * Shape::step_bytes, row_stage(stage),
                      step == 0);
      }
      Product::finish(ptx_, scores);
      test(scores, tile, reinterpret_cast<const float*>(row_stage(stage) + Shape::step_bytes));
    }
    if constexpr (maxima) {
      write_maxima();
    } else {
      queue_.flush<both_ways>(ptx_, pass_);
    }
  }

 private:
  using Product = typename Shape::Product;
  static constexpr bool maxima = kind == ProductPass::Kind::group_maxima;
  static constexpr bool both_ways = ProductPass::is_symmetric(kind);
  static constexpr bool marked = kind == ProductPass::Kind::collect_marked;
  static constexpr int own_queries = 2 * Product::query_blocks;
  /// How many steps ahead the copies run. A copy may overwrite only a stage that every warp had
  /// finished reading before the last barrier.
  static constexpr int lookahead = Shape::stages - 1 - Product::steps_in_flight;
  static constexpr int block_tiles = position_padding / tile_rows;

  struct Cursor {
    int tile;
    int step;
    int stage;
  };

  HULLSCOPE_DEVICE static int next(int stage) { return stage + 1 == Shape::stages ? 0 : stage + 1; }
  [[nodiscard]] HULLSCOPE_DEVICE int lane() const { return ptx_.thread() % 32; }
  [[nodiscard]] HULLSCOPE_DEVICE int warp() const { return ptx_.thread() / 32; }
  [[nodiscard]] HULLSCOPE_DEVICE int query_tile() const {
    return assignment_.query_block * Shape::query_tiles;
  }

  [[nodiscard]] HULLSCOPE_DEVICE std::byte* row_stage(int stage) const {
    return row_stages_ + stage * Shape::row_stage_bytes;
  }

  /// The position of the lane's i-th query.
  [[nodiscard]] HULLSCOPE_DEVICE int own_query(int i) const {
    return (query_tile() + warp() / 4) * tile_rows + Product::first_query(warp() % 4, i / 2) +
           BlockScores::query(lane(), i % 2 * 2);
  }

  /// Where a tile of the pass lies in the operand.
  [[nodiscard]] HULLSCOPE_DEVICE int stored_tile(int tile) const {
    if constexpr (!both_ways) return tile;
    const int shifted = tile + query_tile() / block_tiles * block_tiles;
    return shifted < pass_.rows.tiles() ? shifted : shifted - pass_.rows.tiles();
  }

  /// Whether a tile's scores must also be offered to its rows. The block's own tiles, and those
  /// exactly half way round, are computed from both sides anyway.
  [[nodiscard]] HULLSCOPE_DEVICE bool is_mirrored(int tile) const {
    const int distance = tile / block_tiles;
    return both_ways && distance != 0 && 2 * distance * position_padding != pass_.rows.positions;
  }

  /// A bit for each tile of the run, set if the tile cannot be skipped. Every warp computes the
  /// same bits.
  [[nodiscard]] HULLSCOPE_DEVICE std::uint64_t needed_tiles() const {
    std::uint64_t bits = 0;
    for (int first = 0; first < FusedGrid::longest_run; first += 32) {
      const int tile = first_tile_ + first + lane();
      bool needed = false;
      for (int i = 0; i < Shape::query_tiles && tile < last_tile_; ++i) {
        needed |= pass_.marks.needs(query_tile() + i, stored_tile(tile)) ||
                  (is_mirrored(tile) && pass_.marks.needs(stored_tile(tile), query_tile() + i));
      }
      bits |= std::uint64_t{ptx_.ballot(needed)} << static_cast<unsigned>(first);
    }
    return bits;
  }

  /// The first tile from this one on that is not skipped.
  [[nodiscard]] HULLSCOPE_DEVICE int needed_from(int tile) const {
    if constexpr (!marked) return tile;
    const std::uint64_t rest =
        tile < last_tile_ ? needed_ >> static_cast<unsigned>(tile - first_tile_) : 0;
    return rest != 0 ? tile + lowest_bit(rest) : last_tile_;
  }

  HULLSCOPE_DEVICE void copy_step(std::byte* to, const Operand& from, int tile, int step) {
    const auto* source = reinterpret_cast<const std::byte*>(from.values) +
                         (std::int64_t{tile} * steps_ + step) * Shape::step_bytes;
    HULLSCOPE_UNROLL()
    for (int i = 0; i < Shape::step_bytes / 16 / Shape::threads; ++i) {
      const int offset = (i * Shape::threads + ptx_.thread()) * 16;
      ptx_.cp_async(to + offset, source + offset);
    }
  }

  HULLSCOPE_DEVICE void load_queries(int slot, int step) {
    HULLSCOPE_UNROLL()
    for (int i = 0; i < Shape::query_tiles; ++i) {
      copy_step(query_stages_ + (slot * Shape::query_tiles + i) * Shape::step_bytes, pass_.queries,
                query_tile() + i, step);
    }
  }

  /// Starts the copies of the next step. A tile's biases and thresholds come with its last step.
  HULLSCOPE_DEVICE void load(Cursor& at) {
    if (at.tile < last_tile_) {
      const int tile = stored_tile(at.tile);
      copy_step(row_stage(at.stage), pass_.rows, tile, at.step);
      if (!resident_) load_queries(at.stage, at.step);
      if (++at.step == steps_) {
        if (warp() < (both_ways ? 2 : 1)) {
          const float* from = warp() == 0 ? pass_.rows.bias : pass_.survivors.thresholds;
          ptx_.cp_async(row_stage(at.stage) + Shape::step_bytes + ptx_.thread() * 16,
                        from + tile * tile_rows + lane() * 4);
        }
        at.step = 0;
        at.tile = needed_from(at.tile + 1);
      }
      at.stage = next(at.stage);
    }
    ptx_.cp_async_commit();
  }

  /// `extras` holds the tile's biases, then its thresholds.
  HULLSCOPE_DEVICE void test(const typename Product::Scores& scores, int tile,
                             const float* extras) {
    const bool mirrored = is_mirrored(tile);
    const int first_position = stored_tile(tile) * tile_rows;
    HULLSCOPE_UNROLL()
    for (int j = 0; j < Product::row_blocks; ++j) {
      const int row = Product::first_row(warp() % 4, j) + BlockScores::row(lane(), 0);
      float bias[8];
      float limit[8];
      HULLSCOPE_UNROLL()
      for (int e = 0; e < 8; ++e) {
        bias[e] = extras[row + BlockScores::row(0, e)];
        limit[e] = both_ways ? extras[tile_rows + row + BlockScores::row(0, e)] : 0;
      }
      HULLSCOPE_UNROLL()
      for (int i = 0; i < Product::query_blocks; ++i) {
        bool hit = false;
        bool mirror_hit = false;
        HULLSCOPE_UNROLL()
        for (int e = 0; e < 8; ++e) {
          const float product = scores[i][j].values[e];
          const int query = 2 * i + e / 2 % 2;
          float& best = limits_[query + j / 4 * own_queries];
          if constexpr (maxima) best = std::fmax(best, product + bias[e]);
          if constexpr (!maxima) hit |= product + bias[e] > limits_[query];
          if constexpr (both_ways) mirror_hit |= product + query_bias_[query] > limit[e];
        }
        if constexpr (!maxima) {
          queue_.push<both_ways>(ptx_, pass_, hit | (mirror_hit & mirrored), scores[i][j],
                                 {own_query(2 * i), first_position + row, mirrored});
        }
      }
    }
  }

  /// Writes each group's best score. A group is the rows that one lane scored for a query in one
  /// half of each tile.
  HULLSCOPE_DEVICE void write_maxima() {
    HULLSCOPE_UNROLL()
    for (int i = 0; i < 8; ++i) {
      const int half = Product::first_row(warp() % 4, i / own_queries * 4) / 64;
      const int group = assignment_.run * ProductPass::groups_per_run + half * 4 + lane() % 4;
      const int query = own_query(i % own_queries);
      if (query < pass_.queries.count)
        pass_.survivors.list(query)[group] = score_key(limits_[i], group);
    }
  }

  Ptx ptx_;
  const ProductPass& pass_;
  FusedGrid::Assignment assignment_;
  bool resident_;
  int steps_;
  int first_tile_;
  int last_tile_;
  std::byte* query_stages_;
  std::byte* row_stages_;
  HitQueue queue_;
  std::uint64_t needed_ = 0;
  /// The thresholds of the lane's queries; for group maxima, their best scores so far.
  float limits_[8] = {};
  float query_bias_[own_queries] = {};
};

}  // namespace hullscope::detail
