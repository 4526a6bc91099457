// The CPU's scan for nearest rows. It has two methods. The first walks a k-d tree and skips the
// leaves whose boxes are too far away, as in Friedman, Bentley and Finkel, "An algorithm for
// finding best matches in logarithmic expected time" (1977), but with a group of nearby queries at
// a time so that each leaf is a small matrix product. The second is for a self-join in which boxes
// rule out little: it computes every pair of rows once, for the lists of both.

#include "host/cpu/nearest_scanner.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <numeric>
#include <span>
#include <vector>

#include "host/base/assert.hpp"
#include "host/cpu/box_tree.hpp"
#include "host/cpu/join_side.hpp"

namespace hullscope::detail {
namespace {

/// Searches the tree for one group of nearby queries. The constructor does the whole search.
class GroupSearch {
 public:
  GroupSearch(const ScanKernels& kernels, const BoxTree& tree, const Panels& panels,
              RunningLists& lists)
      : kernels_(kernels), tree_(tree), panels_(panels), lists_(lists) {
    for (int i = 0; i < lists.count(); ++i) {
      for (int axis = 0; axis < tree.axes; ++axis) {
        const float value = lists.query(i)[axis];
        points_[axis * group_size + i] = value;
        centre_[axis] += value / static_cast<float>(lists.count());
      }
      update_reach(i);
    }
    visit(tree.nodes[0], ~std::uint64_t{0} >> (group_size - lists.count()));
  }

  /// The number of pairs of a query and a leaf that were scored.
  [[nodiscard]] std::int64_t visits() const { return visits_; }

 private:
  /// A query's reach is the squared distance within which a row could enter its list. The factor
  /// covers the rounding of the float32 distance to a box.
  void update_reach(int i) { reach_[i] = static_cast<float>(-2 * lists_.threshold(i) * 1.00001); }

  void visit(const BoxTree::Node& node, std::uint64_t active) {
    active =
        kernels_.within_reach(points_.data(), tree_.axes, node.box.data(), reach_.data(), active);
    if (active == 0) return;
    if (node.child != 0) {
      const int nearer = centre_[node.axis] < node.split ? 0 : 1;
      visit(tree_.nodes[node.child + nearer], active);
      visit(tree_.nodes[node.child + 1 - nearer], active);
      return;
    }
    std::array<int, group_size> members{};
    int count = 0;
    for (; active != 0; active &= active - 1) members[count++] = std::countr_zero(active);
    kernels_.sweep(panels_.view(), node.first, round_up(node.last, group_size), lists_.view(),
                   members.data(), count);
    for (int i = 0; i < count; ++i) {
      lists_.refresh(members[i]);
      update_reach(members[i]);
    }
    visits_ += count;
  }

  const ScanKernels& kernels_;
  const BoxTree& tree_;
  const Panels& panels_;
  RunningLists& lists_;
  std::array<float, std::size_t{box_axes} * group_size> points_{};
  std::array<float, box_axes> centre_{};
  std::array<float, group_size> reach_{};
  std::int64_t visits_ = 0;
};

class NearestScanner final : public Scanner {
 public:
  NearestScanner(CpuBackend& backend, const ScanRows& rows)
      : backend_(backend), rows_(rows), tree_(backend, rows), panels_(backend, rows, tree_.order) {}

  void scan(const ScanRequest& request) override {
    HULLSCOPE_ASSERT(request.lists.keep > 0);
    const bool self_join = request.queries == rows_.values && request.count == rows_.count &&
                           std::ssize(tree_.order) == rows_.count;
    if (self_join && joins_pairs(request.lists.keep)) return scan_pairs(request);
    const std::vector<int> queries = self_join ? tree_.order : queries_by_leaf(request);
    const int size = std::clamp(round_up(request.count / backend_.threads(), 6), 6, group_size);
    backend_.parallel(
        divide_up(request.count, size),
        [&](std::int64_t group) { scan_group(request, queries, group * size, size); },
        request.progress);
  }

  // With long lists of narrow rows, holding all the lists takes much memory, and updating them
  // takes longer than the products that symmetry would save.
  [[nodiscard]] bool wants_whole_join(int keep) override {
    return keep <= 64 + rows_.width / 2 && joins_pairs(keep);
  }

  [[nodiscard]] bool wants_both_ways(int keep) override { return wants_whole_join(keep); }

  /// Successive pairings share no run of either side, so a thread seldom waits for a run's lock.
  void scan_both_ways(const ScanRequest& for_theirs, Scanner& other,
                      const ScanRequest& for_these) override {
    HULLSCOPE_ASSERT(dynamic_cast<const NearestScanner*>(&other) != nullptr);
    const auto& theirs = static_cast<const NearestScanner&>(other);
    HULLSCOPE_ASSERT(for_theirs.count == theirs.rows_.count && for_these.count == rows_.count);
    JoinSide queries(backend_, for_theirs, theirs.panels_, panels_);
    JoinSide rows(backend_, for_these, panels_, theirs.panels_);
    queries.start();
    rows.start();
    backend_.parallel(
        std::int64_t{queries.runs()} * rows.runs(),
        [&](std::int64_t pairing) {
          const auto a = static_cast<int>(pairing % queries.runs());
          queries.join_with(a, rows,
                            static_cast<int>((pairing / queries.runs() + a) % rows.runs()));
        },
        for_theirs.progress);
    queries.deliver();
    rows.deliver();
  }

  [[nodiscard]] const int* near_order() const override {
    return std::ssize(tree_.order) == rows_.count ? tree_.order.data() : nullptr;
  }

 private:
  /// Whether a self-join should compute every pair once rather than search the tree.
  bool joins_pairs(int keep) {
    if (sampled_keep_ != keep) tree_is_faster_ = tree_is_faster(keep);
    sampled_keep_ = keep;
    return !tree_is_faster_;
  }

  [[nodiscard]] std::vector<int> queries_by_leaf(const ScanRequest& request) const {
    constexpr int run = 4096;
    std::vector<int> leaves(request.count);
    std::vector<int> queries(request.count);
    std::iota(queries.begin(), queries.end(), 0);
    const auto by_leaf = [&](int query) { return leaves[query]; };
    backend_.parallel(divide_up(request.count, run), [&](std::int64_t task) {
      const std::int64_t end = std::min<std::int64_t>((task + 1) * run, request.count);
      for (std::int64_t i = task * run; i < end; ++i) {
        leaves[i] = tree_.locate(request.queries + i * rows_.width);
      }
    });
    if (!std::ranges::is_sorted(queries, {}, by_leaf))
      std::ranges::stable_sort(queries, {}, by_leaf);
    return queries;
  }

  /// Scans `size` of the queries from `first`, and returns their visits to leaves. A request
  /// without output lists serves only to count those.
  std::int64_t scan_group(const ScanRequest& request, const std::vector<int>& queries,
                          std::int64_t first, std::int64_t size) const {
    const auto members =
        std::span(queries).subspan(first, std::min(size, std::ssize(queries) - first));
    RunningLists lists(request, panels_, true, members, request.lists.keep + group_size);
    lists.start(0, lists.count());
    const GroupSearch search(backend_.kernels(), tree_, panels_, lists);
    for (int i = 0; i < lists.count() && request.lists.rows != nullptr; ++i) lists.deliver(i);
    return search.visits();
  }

  /// Whether, on a sample of the rows, the tree scores fewer pairs than the half that a symmetric
  /// join would. The tree gets some credit for visiting near rows first, which saves insertions
  /// into the lists; those matter more when the rows are narrow.
  [[nodiscard]] bool tree_is_faster(int keep) const {
    const int samples = std::clamp(rows_.count / 1000, 2, 8);
    constexpr int sample_size = 6;
    const int rows = static_cast<int>(tree_.order.size());
    const ScanRequest request{
        .queries = rows_.values, .count = rows_.count, .lists = {.keep = keep}};
    std::atomic<std::int64_t> visits = 0;
    backend_.parallel(samples, [&](std::int64_t i) {
      visits += scan_group(request, tree_.order, i * rows / samples, sample_size);
    });
    const double pairs = static_cast<double>(visits) * group_size / (samples * sample_size);
    return pairs < 0.5 * rows_.count + 300.0 * keep / (rows_.width + 8);
  }

  /// The symmetric self-join. Runs are paired in the order of a round-robin tournament, in which
  /// successive pairs share no run, so that a thread seldom waits for its two locks.
  void scan_pairs(const ScanRequest& request) const {
    JoinSide rows(backend_, request, panels_, panels_);
    const int runs = rows.runs() | 1;
    rows.start();
    backend_.parallel(rows.runs(),
                      [&](std::int64_t run) { rows.join_within(static_cast<int>(run)); });
    backend_.parallel(
        std::int64_t{runs} * (runs / 2),
        [&](std::int64_t pairing) {
          const auto round = static_cast<int>(pairing / (runs / 2));
          const int gap = static_cast<int>(pairing % (runs / 2)) + 1;
          const int a = (round + gap) % runs;
          const int b = (round + runs - gap) % runs;
          if (std::max(a, b) < rows.runs()) rows.join_with(a, rows, b);
        },
        request.progress);
    rows.deliver();
  }

  CpuBackend& backend_;
  ScanRows rows_;
  BoxTree tree_;
  Panels panels_;
  int sampled_keep_ = 0;
  bool tree_is_faster_ = false;
};

}  // namespace

std::unique_ptr<Scanner> make_nearest_scanner(CpuBackend& backend, const ScanRows& rows) {
  return std::make_unique<NearestScanner>(backend, rows);
}

}  // namespace hullscope::detail
