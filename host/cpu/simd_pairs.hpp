#pragma once

#include <cstddef>

#include "host/cpu/simd.hpp"

namespace hullscope::detail {

/// The loop that measures all the pairs of two tiles of rows in float64.
///
/// A tile is `tile_rows / panel_rows` panels, one after another. A panel holds a column's values
/// for all its rows together, and has the columns in the order of the partial sums of `row_sums`:
/// first 0, 8, 16 and so on, then 1, 9, 17. Zeros pad each such part to `part_columns`.
struct PairKernel {
  static constexpr int panel_rows = 8;
  static constexpr int tile_rows = 24;

  /// Writes the distance from query q to row r to out[q * out_stride + r]. It is null on a path
  /// that cannot give the bits of `row_sums`.
  void (*measure_tile)(const double* queries, const double* rows, int part_columns, double* out,
                       std::ptrdiff_t out_stride);
};

PairKernel pair_kernel(SimdPath path);

}  // namespace hullscope::detail
