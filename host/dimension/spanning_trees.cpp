// The dimension of 0-dimensional persistent homology, from Schweinhart, "Fractal dimension and the
// persistent homology of random geometric complexes" (2020). The minimum spanning tree of n rows
// has a length that grows as n^(1 - 1 / d). That power is fitted to a thousand random subsets, of
// half of the rows to all of them.
//
// The trees are exact, though the rows' pairs are measured only about twice in all. The rows are
// dealt at random into groups, and each subset is a union of groups. An edge that is in a subset's
// tree is also in the tree of any part of it that has both ends. So the trees of all the pairs of
// groups hold every edge that a subset can need.

#include "host/dimension/spanning_trees.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "host/base/statistics.hpp"
#include "host/data/random_rows.hpp"
#include "host/kernels/spanning_trees.hpp"

namespace hullscope::detail {
namespace {

constexpr int subset_sizes = 100;
constexpr int subsets_per_size = 10;

/// The rows that the trees join. A vertex is a place in `rows`, which ascend.
struct Vertices {
  std::vector<std::int64_t> rows;
  std::vector<std::uint8_t> group_of;
  /// Each group's vertices, ascending.
  std::vector<std::vector<int>> groups;

  [[nodiscard]] int count() const { return static_cast<int>(rows.size()); }
  [[nodiscard]] int group_count() const { return static_cast<int>(groups.size()); }
};

/// More groups give less noise, but more edges. A large set has little noise to begin with.
Vertices deal_rows(const Neighbourhoods& survey, std::uint64_t seed) {
  Vertices vertices;
  for (std::size_t item = 0; item < survey.size(); ++item) {
    if (survey.counts(item))
      vertices.rows.push_back(survey.row_of(static_cast<std::int64_t>(item)));
  }
  const int count = vertices.count();
  const int groups = std::min(count, std::clamp((1 << 20) / count, 32, 128));
  vertices.groups.resize(groups);
  // Stream 0 chose the anchors.
  for (int vertex = 0; const std::int64_t place : random_rows(count, count, seed, 1)) {
    vertices.group_of.push_back(static_cast<std::uint8_t>(place % groups));
    vertices.groups[place % groups].push_back(vertex++);
  }
  return vertices;
}

using GroupPair = std::pair<int, int>;

/// Finds the trees of pairs of groups, with as many groups at a time as the memory holds.
class PairTrees {
 public:
  PairTrees(const Dataset& data, const Vertices& vertices)
      : data_(data),
        backend_(data.backend()),
        vertices_(vertices),
        tree_size_(2 * std::ssize(vertices.groups.front())) {}

  /// The edges of all the trees, shortest first. It is a collective.
  std::vector<TreeEdge> edges() {
    backend_.monitor().begin_stage("spanning trees");
    const int groups = vertices_.group_count();
    const Range own = data_.collective().share(groups * (groups - 1) / 2);
    pairs_ = static_cast<double>(own.count);
    const int side = groups_per_side();
    std::int64_t number = 0;
    for (int top = 0; top < groups; top += side) {
      for (int left = 0; left <= top; left += side) {
        std::vector<GroupPair> pairs;
        for (int one = top; one < std::min(top + side, groups); ++one) {
          for (int other = left; other < std::min(left + side, one); ++other, ++number) {
            if (number >= own.first && number < own.end()) pairs.emplace_back(one, other);
          }
        }
        if (!pairs.empty()) add_tile(pairs);
      }
    }
    tidy(edges_);
    if (!data_.source()->is_divided()) return std::move(edges_);
    std::vector<TreeEdge> all = data_.collective().concatenate(std::move(edges_));
    tidy(all);
    return all;
  }

 private:
  /// The pairs are taken in square tiles of this side. Every process must number them alike.
  [[nodiscard]] int groups_per_side() const {
    const std::size_t pair_bytes = tree_size_ * (data_.stored_bytes() + 2 * sizeof(TreeEdge));
    const std::size_t fit =
        data_.collective().min(backend_.budget().bytes_for(Share::whole) / pair_bytes);
    if (fit == 0) {
      throw OutOfMemory(fmt::format(
          "ph holds {} rows at once, for which memory_limit must be above {} bytes; with anchors "
          "it measures fewer",
          tree_size_, backend_.budget().used() + 2 * pair_bytes));
    }
    // A tile that has every group has each only once.
    const int groups = vertices_.group_count();
    return std::cmp_greater_equal(2 * fit, groups) ? groups : static_cast<int>(fit);
  }

  void add_tile(std::span<const GroupPair> pairs) {
    std::vector<std::uint8_t> wanted(vertices_.group_count());
    for (const auto& [one, other] : pairs) wanted[one] = wanted[other] = 1;
    std::vector<int> place_of(vertices_.count());
    std::vector<int> vertex_at;
    std::vector<std::int64_t> rows;
    for (int vertex = 0; vertex < vertices_.count(); ++vertex) {
      if (wanted[vertices_.group_of[vertex]] == 0) continue;
      place_of[vertex] = static_cast<int>(rows.size());
      vertex_at.push_back(vertex);
      rows.push_back(vertices_.rows[vertex]);
    }
    const bool all = std::ssize(rows) == data_.rows() && !data_.source()->is_divided();
    const HeldRows held = all ? data_.load(data_.own()) : data_.take(rows);
    const std::size_t size =
        backend_.batch_size(std::ssize(pairs), sizeof(TreeEdge) * (tree_size_ + 1));
    for (std::size_t first = 0; first < pairs.size(); first += size) {
      std::vector<TreeEdge> entries;
      std::vector<std::int64_t> starts{0};
      for (const auto& [one, other] : pairs.subspan(first, std::min(size, pairs.size() - first))) {
        for (const int group : {one, other}) {
          for (const int vertex : vertices_.groups[group]) {
            entries.push_back({infinity, place_of[vertex], -1});
          }
        }
        starts.push_back(std::ssize(entries));
      }
      for (const auto& [length, from, to] : grow(held.block, entries, starts)) {
        if (to < 0) continue;
        edges_.push_back({length, vertex_at[std::min(from, to)], vertex_at[std::max(from, to)]});
      }
    }
  }

  /// Runs `GrowTrees` to the end, in launches that are short enough to report between.
  std::vector<TreeEdge> grow(const RowBlock& rows, const std::vector<TreeEdge>& blank,
                             const std::vector<std::int64_t>& starts) {
    const Buffer<TreeEdge> entries(backend_, blank);
    const Buffer<std::int64_t> uploaded(backend_, starts);
    const std::int64_t trees = std::ssize(starts) - 1;
    const std::int64_t per_step = std::ssize(blank) * (rows.width + 32);
    const auto steps = static_cast<int>(
        std::min(std::max<std::int64_t>((std::int64_t{1} << 33) / per_step, 16), tree_size_));
    for (int step = 0; step < tree_size_; step += steps) {
      const GrowTrees kernel{rows, data_.scan_scale(), entries.data(), uploaded.data(), step,
                             steps};
      backend_.launch(kernel, {trees, kernel.scratch_bytes(),
                               static_cast<int>(std::min<std::int64_t>(4 * tree_size_, 2048))});
      backend_.synchronize();
      const double left = std::max(1 - (1.0 * step + steps) / static_cast<double>(tree_size_), 0.0);
      backend_.monitor().report((done_ + static_cast<double>(trees) * (1 - square(left))) / pairs_);
    }
    done_ += static_cast<double>(trees);
    return entries.download();
  }

  /// Sorts the edges. One within a group is in many trees, and is kept once.
  static void tidy(std::vector<TreeEdge>& edges) {
    const auto key = [](const TreeEdge& edge) {
      return std::tuple(edge.length, edge.from, edge.to);
    };
    std::ranges::sort(edges, {}, key);
    const auto same = [&](const TreeEdge& a, const TreeEdge& b) { return key(a) == key(b); };
    edges.erase(std::unique(edges.begin(), edges.end(), same), edges.end());
  }

  const Dataset& data_;
  Backend& backend_;
  const Vertices& vertices_;
  /// The most rows in a pair of groups.
  std::int64_t tree_size_;
  std::vector<TreeEdge> edges_;
  /// This process's pairs, and those that are done.
  double pairs_ = 0;
  double done_ = 0;
};

/// An edge to a far row or between far clusters does not shrink as rows are added, and one can
/// outweigh all the others. So an edge adds no length if it is over ten times as long as 99% of the
/// whole tree's edges. The edges keep their order, and with it every tree keeps its shape.
void ignore_far_edges(std::span<TreeEdge> edges, int vertices) {
  std::vector<int> name(vertices);
  std::iota(name.begin(), name.end(), 0);
  std::vector<int> next = name;
  std::vector<int> size(vertices, 1);
  std::vector<double> lengths;
  for (const TreeEdge& edge : edges) {
    if (JoinForests::join(name[edge.from], name[edge.to], name.data(), next.data(), size.data()))
      lengths.push_back(edge.length);
  }
  const double longest = 10 * lengths[(lengths.size() - 1) * 99 / 100];
  for (TreeEdge& edge : edges) {
    if (edge.length > longest) edge.length = 0;
  }
}

/// For each subset, a flag for each group. The subsets of one size are evenly spaced runs of one
/// random cycle, so that they have each group about equally often. That removes most of the noise.
std::vector<std::uint8_t> draw_subsets(int groups, std::uint64_t seed) {
  std::vector<std::uint8_t> has_group;
  const int fewest = divide_up(groups, 2);
  for (int step = 0; step < subset_sizes; ++step) {
    const int size = fewest + divide_up(step * (groups - fewest), subset_sizes - 1);
    const std::vector<std::int64_t> cycle = random_rows(groups, groups, seed, 2 + step);
    for (int subset = 0; subset < subsets_per_size; ++subset) {
      const int start = subset * groups / subsets_per_size;
      for (const std::int64_t place : cycle) {
        has_group.push_back((place + start) % groups < size ? 1 : 0);
      }
    }
  }
  return has_group;
}

/// The length of each subset's tree. It is a collective.
std::vector<double> tree_lengths(const Dataset& data, const Vertices& vertices,
                                 std::span<const TreeEdge> edges,
                                 std::span<const std::uint8_t> has_group) {
  Backend& backend = data.backend();
  backend.monitor().begin_stage("subsets");
  const int groups = vertices.group_count();
  const Range own = data.collective().share(std::ssize(has_group) / groups);
  const Buffer<std::uint8_t> group_of(backend, vertices.group_of);
  Buffer<TreeEdge> some_edges(backend, backend.batch_size(std::ssize(edges), sizeof(TreeEdge)));
  const std::size_t state_size = std::size_t{JoinForests::state_per_vertex} * vertices.count();
  const std::int64_t size = backend.batch_size(own.count, sizeof(int) * state_size + 2 * groups);
  const Buffer<int> state(backend, size * state_size);
  std::vector<double> lengths;
  for (std::int64_t first = own.first; first < own.end(); first += size) {
    const std::int64_t count = std::min(size, own.end() - first);
    Buffer<std::uint8_t> flags(backend, count * groups);
    flags.upload(has_group.subspan(first * groups, flags.size()));
    const Buffer<ForestTotal> totals(backend, count);
    for (std::size_t edge = 0; edge < edges.size(); edge += some_edges.size()) {
      const auto part = edges.subspan(edge, std::min(some_edges.size(), edges.size() - edge));
      if (first == own.first || part.size() < edges.size()) some_edges.upload(part);
      backend.launch(JoinForests{some_edges.data(), static_cast<int>(part.size()), vertices.count(),
                                 group_of.data(), flags.data(), groups, edge == 0, state.data(),
                                 totals.data()},
                     {count, JoinForests::scratch_bytes(), 32});
    }
    for (const ForestTotal& total : totals.download()) {
      HULLSCOPE_ASSERT(total.missing == 0);
      lengths.push_back(total.length);
    }
    backend.monitor().report(static_cast<double>(lengths.size()) / static_cast<double>(own.count));
  }
  return data.collective().concatenate(std::move(lengths));
}

}  // namespace

Pooled fit_spanning_trees(const Surveyed& given) {
  const Dataset& data = *given.survey.data;
  const Vertices vertices = deal_rows(given.survey, given.options.seed);
  const int groups = vertices.group_count();
  const std::vector<std::uint8_t> has_group = draw_subsets(groups, given.options.seed);
  std::vector<TreeEdge> edges = PairTrees(data, vertices).edges();
  ignore_far_edges(edges, vertices.count());
  std::vector<double> log_lengths = tree_lengths(data, vertices, edges, has_group);
  std::vector<double> log_sizes;
  for (std::size_t subset = 0; subset < log_lengths.size(); ++subset) {
    std::size_t size = 0;
    for (int group = 0; group < groups; ++group) {
      size += has_group[subset * groups + group] * vertices.groups[group].size();
    }
    log_sizes.push_back(std::log(size));
    log_lengths[subset] = std::log(log_lengths[subset]);
  }
  const double mean_size = describe(log_sizes).mean;
  const double mean_length = describe(log_lengths).mean;
  double covariance = 0;
  double variance = 0;
  for (std::size_t subset = 0; subset < log_sizes.size(); ++subset) {
    covariance += (log_sizes[subset] - mean_size) * (log_lengths[subset] - mean_length);
    variance += square(log_sizes[subset] - mean_size);
  }
  const double power = covariance / variance;
  if (!(power < 1)) {
    throw InvalidInput(fmt::format(
        "ph has no estimate: the spanning tree grows at least as fast as the number of rows, so {} "
        "rows are too few for their dimension, or a few lie far from the rest; use mle or ess",
        vertices.count()));
  }
  Pooled fit{1 / (1 - power), not_a_number};
  for (std::size_t first = 0; first < log_sizes.size(); first += subsets_per_size) {
    const auto mean = [first](std::span<const double> logs) {
      return std::exp(describe(logs.subspan(first, subsets_per_size)).mean);
    };
    fit.curve_x.push_back(mean(log_sizes));
    fit.curve_y.push_back(mean(log_lengths));
  }
  return fit;
}

}  // namespace hullscope::detail
