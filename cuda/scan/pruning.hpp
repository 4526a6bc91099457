#pragma once

// The team kernels that let a self-join skip tiles. Rows are put in the order of a k-d tree whose
// leaves are the tiles, and a tile is needed only if its box is within some query's reach.

#include "cuda/scan/operands.hpp"
#include "host/kernels/rows.hpp"
#include "host/kernels/scan_lists.hpp"
#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// Item i writes tile i's keys for one level of the tree, whose cells are `span` positions long.
/// Sorting the keys then orders each cell along its widest axis.
struct SplitCells {
  const float* values;
  int count;
  int width;
  int span;
  /// The last level's sorted keys, or null.
  const OrderKey* order;
  OrderKey* keys;

  static constexpr std::size_t scratch_bytes = sizeof(float) * box_axes;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int first = static_cast<int>(item) * tile_rows;
    const int cell = first / span;
    const std::int64_t size = smaller(span, count - cell * span);
    const auto row_at = [&](int position) {
      return order != nullptr ? ordered_row(order[position]) : position;
    };
    const auto value = [&](int row, int axis) { return values[std::int64_t{row} * width + axis]; };
    auto* spreads = reinterpret_cast<float*>(scratch);
    const int axes = smaller(width, int{box_axes});
    team.each(axes, [&](int axis) {
      constexpr int samples = 64;
      double sum = 0;
      double squares = 0;
      for (int i = 0; i < samples; ++i) {
        const double sample =
            value(row_at(cell * span + static_cast<int>(i * size / samples)), axis);
        sum += sample;
        squares += square(sample);
      }
      spreads[axis] = static_cast<float>(squares - square(sum) / samples);
    });
    const int widest = team.maximum(spreads, axes).index;
    team.each(smaller(int{tile_rows}, count - first), [&](int i) {
      const int row = row_at(first + i);
      keys[first + i] = order_key(cell, value(row, widest), row);
    });
  }
};

/// A tile's lows, then its highs.
inline constexpr int box_floats = 2 * box_axes;

HULLSCOPE_PORTABLE float coordinate(const Operand& rows, int position, int axis) {
  return static_cast<float>(static_cast<double>(Float16{rows.values[rows.offset(position, axis)]}));
}

/// Item i finds the box of tile i, from the values that the product sees. Padding has an empty one.
struct FitBoxes {
  Operand rows;
  float* boxes;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const int first = static_cast<int>(item) * tile_rows;
    team.each(box_axes, [&](int axis) {
      float low = float_infinity;
      float high = -float_infinity;
      for (int position = first; position < smaller(first + tile_rows, rows.count); ++position) {
        low = smaller(low, coordinate(rows, position, axis));
        high = larger(high, coordinate(rows, position, axis));
      }
      boxes[item * box_floats + axis] = low;
      boxes[item * box_floats + box_axes + axis] = high;
    });
  }
};

/// Item i marks the tiles that may hold a row above the threshold of one of tile i's queries.
struct MarkTiles {
  Operand rows;
  const float* boxes;
  const float* thresholds;
  TileMarks marks;

  static constexpr std::size_t scratch_bytes = sizeof(float) * tile_rows * (box_axes + 1);

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int first = static_cast<int>(item) * tile_rows;
    const int queries = smaller(int{tile_rows}, rows.count - first);
    auto* reach = reinterpret_cast<float*>(scratch);
    float* points = reach + tile_rows;
    team.each(queries, [&](int i) {
      // A squared distance. The factor covers the rounding of the float32 distance to a box.
      reach[i] = -2.0001F * (thresholds[first + i] + rows.bias[first + i]);
      for (int axis = 0; axis < box_axes; ++axis)
        points[i * box_axes + axis] = coordinate(rows, first + i, axis);
    });
    const float farthest = queries > 0 ? team.maximum(reach, queries).value : 0;
    const float* own = boxes + item * box_floats;
    team.each(marks.words, [&](int word) {
      std::uint32_t bits = 0;
      for (int bit = 0; bit < 32 && queries > 0 && (word * 32 + bit) * tile_rows < rows.count;
           ++bit) {
        float box[box_floats];
        for (int i = 0; i < box_floats; ++i) box[i] = boxes[(word * 32 + bit) * box_floats + i];
        if (squared_gap(own, own + box_axes, box) > farthest) continue;
        int i = 0;
        while (i < queries &&
               squared_gap(points + i * box_axes, points + i * box_axes, box) > reach[i])
          ++i;
        if (i < queries) bits |= 1U << static_cast<unsigned>(bit);
      }
      marks.bits[item * marks.words + word] = bits;
    });
  }

  HULLSCOPE_PORTABLE static float squared_gap(const float* lows, const float* highs,
                                              const float* box) {
    float total = 0;
    HULLSCOPE_UNROLL()
    for (int axis = 0; axis < box_axes; ++axis) {
      total +=
          square(larger(larger(box[axis] - highs[axis], lows[axis] - box[box_axes + axis]), 0.0F));
    }
    return total;
  }
};

}  // namespace hullscope::detail
