// The CPU's scan for the rows with the greatest products, which prices the solvers' requests. By
// the Cauchy-Schwarz inequality a row scores at most its length times the query's, plus its bias.
// Rows are therefore visited longest first, and a query stops when that bound falls below its
// threshold. A sample of all the rows goes before them, for queries that stop once they have found
// enough.

#include "host/cpu/linear_scanner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>
#include <numeric>
#include <utility>
#include <vector>

#include "host/base/assert.hpp"
#include "host/cpu/running_lists.hpp"

namespace hullscope::detail {
namespace {

double row_length(const float* row, int width) {
  return std::sqrt(std::transform_reduce(row, row + width, 0.0, std::plus(),
                                         [](double value) { return value * value; }));
}

std::vector<float> row_lengths(CpuBackend& backend, const ScanRows& rows) {
  constexpr int run = 2048;
  std::vector<float> lengths(rows.count);
  backend.parallel(divide_up(rows.count, run), [&](std::int64_t task) {
    std::vector<float> spare;
    for (std::int64_t row = task * run; row < std::min<std::int64_t>((task + 1) * run, rows.count);
         ++row) {
      lengths[row] = float_above(row_length(values_of(rows, row, spare), rows.width));
    }
  });
  return lengths;
}

/// A counting sort on the lengths' leading bits, which orders them to within half a percent.
std::vector<int> longest_first(const ScanRows& rows, const std::vector<float>& lengths) {
  constexpr std::uint32_t classes = 4096;
  const auto longest = std::bit_cast<std::uint32_t>(std::ranges::max(lengths));
  const auto class_of = [&](int row) {
    return std::min((longest - std::bit_cast<std::uint32_t>(lengths[row])) >> 15U, classes - 1);
  };
  const auto is_kept = [&](int row) { return rows.dropped == nullptr || rows.dropped[row] == 0; };
  std::vector<int> starts(classes + 1);
  for (int row = 0; row < rows.count; ++row) starts[class_of(row) + 1] += is_kept(row) ? 1 : 0;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<int> order(starts.back());
  for (int row = 0; row < rows.count; ++row) {
    if (is_kept(row)) order[starts[class_of(row)]++] = row;
  }
  return order;
}

/// Moves a scrambled sample of the rows to the front. Where rows form clusters, the longest ones
/// that improve a solution are all alike, and a solver gains only one of them a scan. A sample of
/// those that improve it needs far fewer scans (Clarkson, "Las Vegas algorithms for linear and
/// integer programming when the dimension is small", 1995).
std::vector<int> sample_first(std::vector<int> order, int width) {
  // In few dimensions the longest rows settle most queries, and a large sample would delay that.
  const std::size_t size = std::min(order.size() / 16, std::size_t{1} << std::min(width + 2, 30));
  std::vector<int> arranged;
  arranged.reserve(order.size());
  for (std::uint32_t i = 0; i < size; ++i) {
    // Multiples of the golden ratio, modulo 1, are spread evenly however few of them are taken.
    int& row = order[std::uint64_t{i * 0x9e3779b9U} * order.size() >> 32U];
    if (row >= 0) arranged.push_back(std::exchange(row, -1));
  }
  std::ranges::copy_if(order, std::back_inserter(arranged), [](int row) { return row >= 0; });
  return arranged;
}

class LinearScanner final : public Scanner {
 public:
  LinearScanner(CpuBackend& backend, const ScanRows& rows, const std::vector<float>& lengths)
      : backend_(backend),
        width_(rows.width),
        panels_(backend, rows, sample_first(longest_first(rows, lengths), rows.width)),
        rest_(panels_.positions() / group_size) {
    const std::vector<int>& order = panels_.order();
    RestBound rest{0, -float_infinity};
    for (int p = static_cast<int>(order.size()) - 1; p >= 0; --p) {
      rest = {std::max(rest.length, lengths[order[p]]), std::max(rest.bias, rows.bias[order[p]])};
      if (p % group_size == 0) rest_[p / group_size] = rest;
    }
  }

  void scan(const ScanRequest& request) override {
    HULLSCOPE_ASSERT(request.lists.keep > 0);
    // Several tasks for each thread even out the queries that stop early. Without those, fewer are
    // better, because every task reads all the rows from memory.
    const int least_tasks = (request.sufficient != nullptr ? 4 : 1) * backend_.threads();
    const int tasks =
        std::max(round_up(divide_up(request.count, 96), backend_.threads()), least_tasks);
    const int size = std::max(round_up(divide_up(request.count, tasks), 6), 6);
    backend_.parallel(
        divide_up(request.count, size),
        [&](std::int64_t task) {
          const int first = static_cast<int>(task) * size;
          scan_queries(request, first, std::min(size, request.count - first));
        },
        request.progress);
  }

 private:
  /// The largest length and bias from one group of positions onwards.
  struct RestBound {
    float length;
    float bias;
  };

  /// A query must see this many rows before it may stop for having filled its quota.
  static constexpr int least_rows = 128;

  void scan_queries(const ScanRequest& request, int first, int count) const {
    std::vector<int> members(count);
    std::iota(members.begin(), members.end(), first);
    RunningLists lists(request, panels_, false, members, request.lists.keep + group_size);
    lists.start(0, count);
    std::vector<int> active(count);
    std::iota(active.begin(), active.end(), 0);
    std::vector<double> lengths(count);
    for (int i = 0; i < count; ++i) lengths[i] = row_length(lists.query(i), width_);

    // All of a task's queries pass over one span together, while that is in cache. The first spans
    // are short, because a few long rows often settle a query.
    const int longest_span = std::clamp(round_up(65536 / width_, group_size), 128, 512);
    for (int position = 0; position < panels_.positions() && !active.empty();) {
      const RestBound rest = rest_[position / group_size];
      std::erase_if(active, [&](int i) {
        lists.refresh(i);
        const bool exhausted = lengths[i] * rest.length + rest.bias <= lists.threshold(i);
        const bool satisfied = request.sufficient != nullptr && position >= least_rows &&
                               lists.count_above(i, request.sufficient[first + i]) >= request.quota;
        if (exhausted || satisfied) lists.deliver(i, exhausted);
        return exhausted || satisfied;
      });
      const int end =
          std::min(position + std::clamp(position, 128, longest_span), panels_.positions());
      backend_.kernels().sweep(panels_.view(), position, end, lists.view(), active.data(),
                               static_cast<int>(active.size()));
      position = end;
    }
    for (const int i : active) lists.deliver(i);
  }

  CpuBackend& backend_;
  int width_;

  Panels panels_;
  std::vector<RestBound> rest_;
};

}  // namespace

std::unique_ptr<Scanner> make_linear_scanner(CpuBackend& backend, const ScanRows& rows) {
  HULLSCOPE_ASSERT(rows.count > 0 && rows.bias != nullptr);
  return std::make_unique<LinearScanner>(backend, rows, row_lengths(backend, rows));
}

}  // namespace hullscope::detail
