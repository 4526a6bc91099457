#include "host/cpu/panels.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace hullscope::detail {

double nearest_bias(const float* row, int width) {
  std::array<double, 8> parts{};
  int c = 0;
  for (; c + 8 <= width; c += 8) {
    for (int i = 0; i < 8; ++i) parts[i] += square<double>(row[c + i]);
  }
  double squared = 0;
  for (; c < width; ++c) squared += square<double>(row[c]);
  for (const double part : parts) squared += part;
  return -squared / 2;
}

Panels::Panels(CpuBackend& backend, const ScanRows& rows, std::vector<int> order)
    : width_(rows.width),
      order_(std::move(order)),
      bias_(backend, round_up<std::size_t>(order_.size(), group_size)),
      values_(backend, bias_.size() * width_) {
  const int panel_rows = backend.kernels().panel_rows;
  const std::vector<float> padding(width_);
  backend.parallel(positions() / group_size, [&](std::int64_t group) {
    for (std::size_t p = group * group_size; p < std::size_t(group + 1) * group_size; ++p) {
      const float* row = padding.data();
      bias_.data()[p] = -float_infinity;
      if (p < order_.size()) {
        row = rows.values + std::ptrdiff_t{order_[p]} * width_;
        bias_.data()[p] = rows.bias != nullptr ? rows.bias[order_[p]]
                                               : static_cast<float>(nearest_bias(row, width_));
      }
      float* to = values_.data() + (p - p % panel_rows) * width_ + p % panel_rows;
      for (std::ptrdiff_t c = 0; c < width_; ++c) to[c * panel_rows] = row[c];
    }
  });
}

RunningLists::RunningLists(const ScanRequest& request, int width, bool nearest,
                           std::vector<int> members, int size)
    : request_(request),
      members_(std::move(members)),
      keep_(round_up(request.lists.keep, 4)),
      queries_(members_.size()),
      own_terms_(members_.size()),
      thresholds_(std::max(size, count()), float_infinity),
      keys_(members_.size() * (keep_ + 1), -infinity) {
  for (int i = 0; i < count(); ++i) {
    queries_[i] = request.queries + std::ptrdiff_t{members_[i]} * width;
    own_terms_[i] = nearest ? nearest_bias(queries_[i], width) : 0;
    const float given =
        request.thresholds != nullptr ? request.thresholds[members_[i]] : -float_infinity;
    thresholds_[i] =
        nearest && given > -float_infinity ? float_below(given - own_terms_[i]) : given;
    view().list(i)[-1] = infinity;
  }
}

double RunningLists::score(int i, int place) const {
  const double key = keys_[std::size_t{1} * i * (keep_ + 1) + 1 + place];
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(key) & ~TopLists::position_mask) +
         own_terms_[i];
}

void RunningLists::deliver(int i, const Panels& panels, bool complete) const {
  const ScanLists& out = request_.lists;
  const int query = members_[i];
  const double* keys = &keys_[std::size_t{1} * i * (keep_ + 1) + 1];
  int* rows = out.rows + std::ptrdiff_t{query} * out.keep;
  int count = 0;
  for (; count < out.keep && keys[count] > -infinity; ++count) {
    rows[count] =
        panels.order()[std::bit_cast<std::uint64_t>(keys[count]) & TopLists::position_mask];
  }
  out.counts[query] = count;
  float ceiling = request_.thresholds != nullptr ? request_.thresholds[query] : -float_infinity;
  if (count == out.keep) ceiling = float_above(score(i, count - 1));
  if (std::cmp_equal(count, panels.order().size())) ceiling = -float_infinity;
  out.ceilings[query] = complete ? ceiling : float_infinity;
}

}  // namespace hullscope::detail
