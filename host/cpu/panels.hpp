#pragma once

#include <vector>

#include "host/backend/buffer.hpp"
#include "host/cpu/cpu_backend.hpp"

namespace hullscope::detail {

/// Rows packed for the scan's inner tile, in an order of the scanner's choice.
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
