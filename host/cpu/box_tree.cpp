// A k-d tree (Bentley, "Multidimensional binary search trees used for associative searching",
// 1975). Each node is split near the median of its widest axis, at a multiple of `group_size`. The
// shape is fixed first, and the nodes of one level are then split in parallel.

#include "host/cpu/box_tree.hpp"

#include <algorithm>
#include <utility>

namespace hullscope::detail {
namespace {

using Node = BoxTree::Node;

const float* row_at(const ScanRows& rows, int row) {
  return rows.values + std::ptrdiff_t{row} * rows.width;
}

/// The axis along which a sample of the node's rows varies most.
int widest_axis(const BoxTree& tree, const ScanRows& rows, const Node& node) {
  constexpr int samples = 64;
  std::array<double, box_axes> sums{};
  std::array<double, box_axes> squares{};
  for (std::int64_t i = 0; i < samples; ++i) {
    const float* row =
        row_at(rows, tree.order[node.first + i * (node.last - node.first) / samples]);
    for (int axis = 0; axis < tree.axes; ++axis) {
      sums[axis] += row[axis];
      squares[axis] += square<double>(row[axis]);
    }
  }
  for (int axis = 0; axis < tree.axes; ++axis) squares[axis] -= square(sums[axis]) / samples;
  return static_cast<int>(std::max_element(squares.begin(), squares.begin() + tree.axes) -
                          squares.begin());
}

void split(BoxTree& tree, const ScanRows& rows, Node& node) {
  node.axis = widest_axis(tree, rows, node);
  std::vector<std::pair<float, int>> keyed(node.last - node.first);
  int* order = &tree.order[node.first];
  for (std::size_t i = 0; i < keyed.size(); ++i) {
    keyed[i] = {row_at(rows, order[i])[node.axis], order[i]};
  }
  const auto middle = keyed.begin() + (tree.nodes[node.child].last - node.first);
  std::ranges::nth_element(keyed, middle, {}, &std::pair<float, int>::first);
  node.split = middle->first;
  std::ranges::transform(keyed, order, &std::pair<float, int>::second);
}

void cover(Node& node, int axes, const float* lows, const float* highs) {
  for (int axis = 0; axis < axes; ++axis) {
    node.box[axis] = std::min(node.box[axis], lows[axis]);
    node.box[box_axes + axis] = std::max(node.box[box_axes + axis], highs[axis]);
  }
}

void fit_box(const BoxTree& tree, const ScanRows& rows, Node& node) {
  std::fill_n(node.box.begin(), box_axes, float_infinity);
  std::fill_n(node.box.begin() + box_axes, box_axes, -float_infinity);
  if (node.child != 0) {
    for (const int child : {node.child, node.child + 1}) {
      cover(node, tree.axes, tree.nodes[child].box.data(), &tree.nodes[child].box[box_axes]);
    }
    return;
  }
  for (int p = node.first; p < node.last; ++p) {
    cover(node, tree.axes, row_at(rows, tree.order[p]), row_at(rows, tree.order[p]));
  }
}

}  // namespace

BoxTree::BoxTree(CpuBackend& backend, const ScanRows& rows) : axes(std::min(rows.width, box_axes)) {
  for (int row = 0; row < rows.count; ++row) {
    if (rows.dropped == nullptr || rows.dropped[row] == 0) order.push_back(row);
  }
  nodes.push_back({.last = static_cast<int>(order.size())});
  std::vector<std::size_t> levels{0};
  while (levels.back() < nodes.size()) {
    const std::size_t begin = levels.back();
    levels.push_back(nodes.size());
    for (std::size_t i = begin; i < levels.back(); ++i) {
      const int first = nodes[i].first;
      const int last = nodes[i].last;
      if (last - first <= group_size) continue;
      const int middle = first + divide_up(last - first, group_size) / 2 * group_size;
      nodes[i].child = static_cast<int>(nodes.size());
      nodes.push_back({.first = first, .last = middle});
      nodes.push_back({.first = middle, .last = last});
    }
  }

  const auto each_node_of = [&](std::size_t level, auto action) {
    backend.parallel(static_cast<std::int64_t>(levels[level + 1] - levels[level]),
                     [&](std::int64_t i) { action(nodes[levels[level] + i]); });
  };
  for (std::size_t level = 0; level + 1 < levels.size(); ++level) {
    each_node_of(level, [&](Node& node) {
      if (node.child != 0) split(*this, rows, node);
    });
  }
  for (std::size_t level = levels.size() - 1; level-- > 0;) {
    each_node_of(level, [&](Node& node) { fit_box(*this, rows, node); });
  }
}

int BoxTree::locate(const float* point) const {
  const Node* node = nodes.data();
  while (node->child != 0) node = &nodes[node->child + (point[node->axis] < node->split ? 0 : 1)];
  return node->first;
}

}  // namespace hullscope::detail
