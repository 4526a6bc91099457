#pragma once

#include <memory>
#include <span>
#include <vector>

#include "host/cpu/panels.hpp"

namespace hullscope::detail {

/// The best rows so far for some of a request's queries, during a scan. simd_lists.hpp has the
/// operations on a list.
class RunningLists {
 public:
  /// List i belongs to query members[i]. Further lists, which accept nothing, pad their number to
  /// `size`. In a scan for `nearest` rows the stored scores leave out the query's own term,
  /// -|q|^2 / 2. A list may grow to `spare` entries more than it must keep before it is tightened,
  /// that is, cut back to its best entries.
  RunningLists(const ScanRequest& request, const Panels& panels, bool nearest,
               std::span<const int> members, int spare, int size = 0);

  /// With fewer spare entries than this, lists would be tightened too often.
  static int least_spare(int keep) { return keep / 2 + 8; }
  static std::size_t bytes_per_query(const ScanKernels& kernels, int width, int keep);

  /// Readies lists first to last - 1. Threads may start, and deliver, different lists at once.
  void start(int first, int last);

  [[nodiscard]] const TopLists& view() const { return view_; }
  [[nodiscard]] int count() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] const float* query(int i) const {
    return request_.queries + std::ptrdiff_t{members_[i]} * panels_.width();
  }
  /// The score, as the request counts it, that a row must exceed to enter list i.
  [[nodiscard]] double threshold(int i) const { return thresholds_[i] + own_terms_[i]; }
  [[nodiscard]] int count_above(int i, float score) const;

  /// Tightens list i if that would raise its threshold by much.
  void refresh(int i) const {
    const bool first = sizes_[i] >= view_.keep && thresholds_[i] == -float_infinity;
    if (first || sizes_[i] > view_.keep + view_.keep / 2 + 4) panels_.kernels().tighten(view_, i);
  }

  /// Writes list i into the request's output. `complete` says that every row was considered.
  void deliver(int i, bool complete = true) const;

 private:
  const ScanRequest& request_;
  const Panels& panels_;
  bool nearest_;
  std::span<const int> members_;
  std::vector<float> units_;
  std::vector<double> own_terms_;
  std::vector<float> thresholds_;
  std::vector<int> sizes_;
  std::unique_ptr<ColumnPair[]> queries_;
  std::unique_ptr<float[]> scores_;
  std::unique_ptr<int[]> positions_;
  TopLists view_{};
};

}  // namespace hullscope::detail
