#pragma once

// Minimum spanning trees: Prim's algorithm on all the pairs of some rows, and Kruskal's on a list
// of edges. Both can stop and resume, so that a launch is short and the edges can be streamed.

#include "host/kernels/row_distances.hpp"

namespace hullscope::detail {

struct TreeEdge {
  double length;
  int from;
  int to;
};

/// Item i takes some steps of Prim's algorithm on the rows of tree i.
///
/// A tree has an entry for each of its rows, in `from`. The rows that have joined it are at the
/// end, and each other entry holds the shortest edge to them, which starts out infinite. So in the
/// end every entry but the last is an edge of the tree.
struct GrowTrees {
  RowBlock rows;
  /// As in `RankNeighbours`.
  double scale;
  /// Tree i has the entries from starts[i] to before starts[i + 1].
  TreeEdge* entries;
  const std::int64_t* starts;
  int first_step;
  int steps;

  /// The rows that are measured at a time.
  static constexpr int run = 256;

  [[nodiscard]] std::size_t scratch_bytes() const { return sizeof(double) * (run + rows.width); }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    auto* lengths = reinterpret_cast<double*>(scratch);
    double* newest = lengths + run;
    TreeEdge* tree = entries + starts[item];
    const int size = static_cast<int>(starts[item + 1] - starts[item]);
    for (int step = first_step; step < smaller(first_step + steps, size - 1); ++step) {
      const int waiting = size - 1 - step;
      const int joined = tree[waiting].from;
      load_row(team, rows, joined, newest);
      Maximum<double> nearest{-infinity, 0};
      for (int first = 0; first < waiting; first += run) {
        const int count = smaller(int{run}, waiting - first);
        TreeEdge* some = tree + first;
        measure_from(
            team, rows.type, newest, rows, scale, count, [&](int i) { return some[i].from; },
            lengths);
        team.each(count, [&](int i) {
          if (lengths[i] < some[i].length) some[i] = {lengths[i], some[i].from, joined};
          lengths[i] = -some[i].length;
        });
        const Maximum<double> found = team.maximum(lengths, count);
        if (found.value > nearest.value) nearest = {found.value, first + found.index};
      }
      team.once([&] {
        const TreeEdge next = tree[nearest.index];
        tree[nearest.index] = tree[waiting - 1];
        tree[waiting - 1] = next;
      });
    }
  }
};

/// A subset's spanning forest so far.
struct ForestTotal {
  double length = 0;
  /// The edges that it lacks to be a tree.
  std::int64_t missing = 0;
};

/// Item i passes some edges, shortest first, through Kruskal's algorithm for subset i of the
/// vertices. Each vertex holds the name of its tree, so an edge is tested in two reads, and a join
/// renames the smaller tree.
struct JoinForests {
  const TreeEdge* edges;
  int edge_count;
  int vertices;
  /// Each vertex's group, and for each subset a flag for each of the groups that it has.
  const std::uint8_t* group_of;
  const std::uint8_t* has_group;
  int groups;
  /// Whether these are the first edges, so that the forests hold nothing yet.
  bool first_edges;
  /// `state_per_vertex` numbers for each vertex of each subset.
  int* state;
  ForestTotal* totals;

  static constexpr int state_per_vertex = 3;
  /// The edges that the whole team tests before one member joins those that passed.
  static constexpr int run = 128;

  [[nodiscard]] static std::size_t scratch_bytes() { return sizeof(int) * run; }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    auto* passed = reinterpret_cast<int*>(scratch);
    // A tree is named after one of its vertices, which form a ring. One outside the subset has -1.
    int* name = state + item * state_per_vertex * vertices;
    int* next = name + vertices;
    int* size = next + vertices;
    ForestTotal& total = totals[item];
    if (first_edges) {
      team.each(vertices, [&](int v) {
        name[v] = has_group[item * groups + group_of[v]] != 0 ? v : -1;
        next[v] = v;
        size[v] = 1;
      });
      const int members = team.count(vertices, [&](int v) { return name[v] >= 0; });
      team.once([&] { total = {0, members - 1}; });
    }
    for (int first = 0; first < edge_count && total.missing > 0; first += run) {
      const TreeEdge* some = edges + first;
      const int count = team.compact(
          smaller(int{run}, edge_count - first),
          [&](int i) {
            const int one = name[some[i].from];
            const int other = name[some[i].to];
            // One comparison, which seldom holds, is far cheaper than two that often do.
            return ((one ^ other) | ((one | other) >> 31)) > 0;
          },
          [&](int position, int i) { passed[position] = i; });
      team.once([&] {
        for (int i = 0; i < count; ++i) {
          const TreeEdge& edge = some[passed[i]];
          if (!join(name[edge.from], name[edge.to], name, next, size)) continue;
          total = {total.length + edge.length, total.missing - 1};
        }
      });
    }
  }

  /// Joins two trees, and says whether they differed.
  HULLSCOPE_PORTABLE static bool join(int one, int other, int* name, int* next, int* size) {
    if (one == other) return false;
    const int kept = size[one] < size[other] ? other : one;
    const int lost = kept == one ? other : one;
    for (int v = lost; name[v] != kept; v = next[v]) name[v] = kept;
    const int after = next[kept];
    next[kept] = next[lost];
    next[lost] = after;
    size[kept] += size[lost];
    return true;
  }
};

}  // namespace hullscope::detail
