#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// Selects the longest of the rows that pass by; of equal ones, the first.
class LongestRows {
 public:
  explicit LongestRows(std::size_t count) : count_(count) {}

  void add(std::int64_t first, std::span<const double> norms) {
    for (std::int64_t row = first; const double norm : norms) {
      if (norm > others_norm_) best_.push_back({-norm, row});
      if (best_.size() > count_ + count_ / 2) trim();
      ++row;
    }
  }

  /// Ascending.
  std::vector<std::int64_t> rows() {
    trim();
    std::vector<std::int64_t> numbers(best_.size());
    std::ranges::transform(best_, numbers.begin(), &KeyedRow::row);
    std::ranges::sort(numbers);
    return numbers;
  }

  /// After `rows`, the longest of the others; -1 if there are none.
  [[nodiscard]] double others_norm() const { return others_norm_; }

 private:
  void trim() {
    if (best_.size() <= count_) return;
    const auto end = best_.begin() + static_cast<std::ptrdiff_t>(count_);
    std::nth_element(best_.begin(), end, best_.end());
    others_norm_ = -end->key;
    best_.resize(count_);
  }

  std::size_t count_;
  std::vector<KeyedRow> best_;
  double others_norm_ = -1;
};

}  // namespace hullscope::detail
