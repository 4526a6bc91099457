#include "host/cpu/panels.hpp"

#include <algorithm>

#include <bit>
#include <cmath>
#include <utility>

namespace hullscope::detail {

Panels::Panels(CpuBackend& backend, const ScanRows& rows, std::vector<int> order)
    : kernels_(backend.kernels()),
      width_(rows.width),
      order_(std::move(order)),
      bias_(backend, round_up<std::size_t>(order_.size(), group_size)),
      units_(backend, bias_.size()),
      values_(backend, bias_.size() * pairs()) {
  const int panel_rows = kernels_.panel_rows;
  const std::vector<float> padding(width_);
  backend.parallel(positions() / group_size, [&](std::int64_t group) {
    std::vector<ColumnPair> row(pairs());
    for (std::size_t p = group * group_size; p < std::size_t(group + 1) * group_size; ++p) {
      const bool real = p < order_.size();
      const Quantised quantised = kernels_.quantise(
          real ? rows.values + std::ptrdiff_t{order_[p]} * width_ : padding.data(), width_,
          row.data());
      units_.data()[p] = quantised.unit;
      bias_.data()[p] = real ? static_cast<float>(-quantised.squared_length / 2) : -float_infinity;
      if (real && rows.bias != nullptr) bias_.data()[p] = rows.bias[order_[p]];
      ColumnPair* to = values_.data() + (p - p % panel_rows) * row.size() + p % panel_rows;
      for (std::size_t c = 0; c < row.size(); ++c) to[c * panel_rows] = row[c];
    }
  });
}

RunningLists::RunningLists(const ScanRequest& request, const Panels& panels, bool nearest,
                           std::vector<int> members, int size)
    : request_(request),
      panels_(panels),
      members_(std::move(members)),
      keep_(round_up(request.lists.keep, 4)),
      queries_(members_.size() * panels.pairs()),
      units_(members_.size()),
      own_terms_(members_.size()),
      thresholds_(std::max(size, count()), float_infinity),
      keys_(members_.size() * (keep_ + 1), -infinity) {
  for (int i = 0; i < count(); ++i) {
    const Quantised quantised = panels.kernels().quantise(
        query(i), panels.width(), &queries_[std::size_t{1} * i * panels.pairs()]);
    units_[i] = quantised.unit;
    own_terms_[i] = nearest ? -quantised.squared_length / 2 : 0;
    const float given =
        request.thresholds != nullptr ? request.thresholds[members_[i]] : -float_infinity;
    thresholds_[i] = nearest && std::isfinite(given) ? float_below(given - own_terms_[i]) : given;
    view().list(i)[-1] = infinity;
  }
}

double RunningLists::score(int i, int place) const {
  const double key = keys_[std::size_t{1} * i * (keep_ + 1) + 1 + place];
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(key) & ~TopLists::position_mask) +
         own_terms_[i];
}

void RunningLists::deliver(int i, bool complete) const {
  const ScanLists& out = request_.lists;
  const int query = members_[i];
  const double* keys = &keys_[std::size_t{1} * i * (keep_ + 1) + 1];
  int* rows = out.rows + std::ptrdiff_t{query} * out.keep;
  int count = 0;
  for (; count < out.keep && keys[count] > -infinity; ++count) {
    rows[count] =
        panels_.order()[std::bit_cast<std::uint64_t>(keys[count]) & TopLists::position_mask];
  }
  out.counts[query] = count;
  float ceiling = request_.thresholds != nullptr ? request_.thresholds[query] : -float_infinity;
  if (count == out.keep) ceiling = float_above(score(i, count - 1));
  if (std::cmp_equal(count, panels_.order().size())) ceiling = -float_infinity;
  out.ceilings[query] = complete ? ceiling : float_infinity;
}

}  // namespace hullscope::detail
