#include "host/cpu/panels.hpp"

#include <utility>

namespace hullscope::detail {

const float* values_of(const ScanRows& rows, std::int64_t row, std::vector<float>& spare) {
  if (rows.values != nullptr) return rows.values + row * rows.width;
  spare.resize(rows.width);
  rows.halves.visit([&, out = spare.data(), width = rows.width](auto row_at) {
    const auto values = row_at(row);
    for (int c = 0; c < width; ++c) out[c] = values[c];
  });
  return spare.data();
}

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
    std::vector<float> spare;
    for (std::size_t p = group * group_size; p < std::size_t(group + 1) * group_size; ++p) {
      const bool real = p < order_.size();
      const Quantised quantised = kernels_.quantise(
          real ? values_of(rows, order_[p], spare) : padding.data(), width_, row.data());
      units_.data()[p] = quantised.unit;
      bias_.data()[p] = real ? static_cast<float>(-quantised.squared_length / 2) : -float_infinity;
      if (real && rows.bias != nullptr) bias_.data()[p] = rows.bias[order_[p]];
      ColumnPair* to = values_.data() + (p - p % panel_rows) * row.size() + p % panel_rows;
      for (std::size_t c = 0; c < row.size(); ++c) to[c * panel_rows] = row[c];
    }
  });
}

}  // namespace hullscope::detail
