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

/// The running lists of some of a request's queries.
class RunningLists {
 public:
  /// List i belongs to query members[i]; more lists that accept nothing pad them to `size`. In a
  /// scan for `nearest` rows, they hold scores without the query's own term.
  RunningLists(const ScanRequest& request, const Panels& panels, bool nearest,
               std::vector<int> members, int size = 0);

  [[nodiscard]] TopLists view() {
    return {queries_.data(), units_.data(), thresholds_.data(), keys_.data(), keep_};
  }
  [[nodiscard]] int count() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] const float* query(int i) const {
    return request_.queries + std::ptrdiff_t{members_[i]} * panels_.width();
  }
  /// The score, as the request counts it, that a row must exceed to enter list i.
  [[nodiscard]] double threshold(int i) const { return thresholds_[i] + own_terms_[i]; }
  /// The score at a place in list i; minus infinity if that is empty.
  [[nodiscard]] double score(int i, int place) const;

  /// Writes list i into the request's output. `complete` says that every row was considered.
  void deliver(int i, bool complete = true) const;

 private:
  const ScanRequest& request_;
  const Panels& panels_;
  std::vector<int> members_;
  int keep_;
  std::vector<ColumnPair> queries_;
  std::vector<float> units_;
  std::vector<double> own_terms_;
  std::vector<float> thresholds_;
  std::vector<double> keys_;
};

}  // namespace hullscope::detail
