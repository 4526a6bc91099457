#pragma once

#include <array>
#include <vector>

#include "host/cpu/cpu_backend.hpp"

namespace hullscope::detail {

/// A k-d tree on the rows' leading coordinates. Each leaf is `group_size` consecutive positions.
struct BoxTree {
  struct Node {
    /// The bounding box: the least value on each axis, then the greatest.
    std::array<float, 2 * box_axes> box{};
    /// The node holds positions `first` to last - 1 of `order`.
    int first = 0;
    int last = 0;
    /// The children are nodes `child` and child + 1. It is 0 for a leaf.
    int child = 0;
    int axis = 0;
    float split = 0;
  };

  BoxTree(CpuBackend& backend, const ScanRows& rows);

  /// The first position of the leaf whose cell holds a point.
  [[nodiscard]] int locate(const float* point) const;

  int axes;
  /// The row at each position; dropped rows have none.
  std::vector<int> order;
  std::vector<Node> nodes;
};

}  // namespace hullscope::detail
