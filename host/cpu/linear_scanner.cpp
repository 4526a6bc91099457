#include "host/cpu/linear_scanner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "host/cpu/panels.hpp"

namespace hullscope::detail {
namespace {

double length_of(const float* row, int width) {
  return std::sqrt(std::transform_reduce(row, row + width, 0.0, std::plus(),
                                         [](double value) { return value * value; }));
}

std::vector<int> longest_first(const ScanRows& rows) {
  std::vector<std::pair<float, int>> keyed;
  keyed.reserve(rows.count);
  for (int row = 0; row < rows.count; ++row) {
    if (rows.dropped != nullptr && rows.dropped[row] != 0) continue;
    keyed.emplace_back(-length_of(rows.values + std::ptrdiff_t{row} * rows.width, rows.width), row);
  }
  std::ranges::sort(keyed);
  std::vector<int> order(keyed.size());
  std::ranges::transform(keyed, order.begin(), [](const auto& entry) { return entry.second; });
  return order;
}

class LinearScanner final : public Scanner {
 public:
  LinearScanner(CpuBackend& backend, const ScanRows& rows)
      : backend_(backend),
        width_(rows.width),
        span_(std::clamp(round_up(65536 / rows.width, group_size), group_size, 512)),
        panels_(backend, rows, longest_first(rows)),
        rest_(divide_up(panels_.positions(), span_)) {
    const std::vector<int>& order = panels_.order();
    double bias = -infinity;
    for (int p = static_cast<int>(order.size()) - 1; p >= 0; --p) {
      bias = std::max<double>(bias, rows.bias[order[p]]);
      if (p % span_ != 0) continue;
      // The order came from float32 keys, so a later row may be longer by their rounding.
      const double length = length_of(rows.values + std::ptrdiff_t{order[p]} * width_, width_);
      rest_[p / span_] = {length * (1 + 0x1p-22), bias};
    }
  }

  void scan(const ScanRequest& request) override {
    const int size =
        std::clamp(round_up(divide_up(request.count, 4 * backend_.threads()), 6), 6, 96);
    backend_.parallel(
        divide_up(request.count, size),
        [&](std::int64_t task) {
          const int first = static_cast<int>(task) * size;
          scan_queries(request, first, std::min(size, request.count - first));
        },
        request.progress);
  }

 private:
  /// The largest length and bias from one span onwards.
  struct Rest {
    double length;
    double bias;
  };

  /// The rows to see before a query may stop for having found enough.
  static constexpr int least_rows = 1024;

  void scan_queries(const ScanRequest& request, int first, int count) const {
    std::vector<int> active(count);
    std::iota(active.begin(), active.end(), first);
    RunningLists lists(request, panels_, false, active);
    std::iota(active.begin(), active.end(), 0);
    std::vector<double> lengths(count);
    for (int i = 0; i < count; ++i) lengths[i] = length_of(lists.query(i), width_);

    for (int position = 0; position < panels_.positions() && !active.empty(); position += span_) {
      const Rest rest = rest_[position / span_];
      std::erase_if(active, [&](int i) {
        const bool exhausted = lengths[i] * rest.length + rest.bias <= lists.threshold(i);
        const bool satisfied = request.sufficient != nullptr && position >= least_rows &&
                               lists.score(i, request.quota - 1) > request.sufficient[first + i];
        if (exhausted || satisfied) lists.deliver(i, exhausted);
        return exhausted || satisfied;
      });
      backend_.kernels().sweep(panels_.view(), position,
                               std::min(position + span_, panels_.positions()), lists.view(),
                               active.data(), static_cast<int>(active.size()));
    }
    for (const int i : active) lists.deliver(i);
  }

  CpuBackend& backend_;
  int width_;
  /// The positions that all of a task's queries pass over together, while those are in cache.
  int span_;
  Panels panels_;
  std::vector<Rest> rest_;
};

}  // namespace

std::unique_ptr<Scanner> make_linear_scanner(CpuBackend& backend, const ScanRows& rows) {
  return std::make_unique<LinearScanner>(backend, rows);
}

}  // namespace hullscope::detail
