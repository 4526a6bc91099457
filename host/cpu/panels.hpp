#pragma once

#include <vector>

#include "host/backend/buffer.hpp"
#include "host/cpu/cpu_backend.hpp"

namespace hullscope::detail {

/// One row's values. They are written to `spare` if they are not in memory as float32.
const float* values_of(const ScanRows& rows, std::int64_t row, std::vector<float>& spare);

/// Rows rounded to 16 bits and packed for the scan's inner loop. A panel is as many rows as two
/// SIMD vectors have lanes, stored column by column. A row's position is its index in the packed
/// order, which the scanner chooses.
class Panels {
 public:
  /// `order` gives the row at each position.
  Panels(CpuBackend& backend, const ScanRows& rows, std::vector<int> order);

  [[nodiscard]] PanelView view() const {
    return {values_.data(), units_.data(), bias_.data(), pairs()};
  }
  [[nodiscard]] const ScanKernels& kernels() const { return kernels_; }
  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] int pairs() const { return divide_up(width_, 2); }
  [[nodiscard]] const std::vector<int>& order() const { return order_; }
  /// The number of positions, padded to a multiple of `group_size`.
  [[nodiscard]] int positions() const { return static_cast<int>(bias_.size()); }

 private:
  const ScanKernels& kernels_;
  int width_;
  std::vector<int> order_;
  Buffer<float> bias_;
  Buffer<float> units_;
  Buffer<ColumnPair> values_;
};

}  // namespace hullscope::detail
