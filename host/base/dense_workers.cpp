#include "host/base/dense_workers.hpp"

#include <algorithm>

#include "host/base/portable.hpp"

namespace hullscope::detail {

void DenseWorkers::multiply(const DenseProduct& product, bool lower) const {
  // Large tiles copy their operands less often, but a small product needs enough tiles to share.
  constexpr int enough_tiles = 8;
  constexpr int tile_width = 512;
  const int across = divide_up(product.width, tile_width);
  int tile_rows = 192;
  while (tile_rows > 24 && divide_up(product.rows, tile_rows) * across < enough_tiles) {
    tile_rows /= 2;
  }
  const std::int64_t tiles = std::int64_t{divide_up(product.rows, tile_rows)} * across;
  parallel(tiles, [&](std::int64_t task) {
    // The last rows of a triangle are the longest. They go first, to balance the threads.
    const int row = static_cast<int>((tiles - 1 - task) / across) * tile_rows;
    const int column = static_cast<int>(task % across) * tile_width;
    DenseProduct tile = product;
    tile.rows = std::min(tile_rows, product.rows - row);
    const int end = lower ? std::min(round_up(row + tile.rows, 8), product.width) : product.width;
    tile.width = std::min(tile_width, end - column);
    if (tile.width <= 0) return;
    tile.a = product.a.from(row, 0);
    tile.b = product.b.from(0, column);
    tile.out += row * product.out_stride + column;
    kernels.multiply(tile);
  });
}

}  // namespace hullscope::detail
