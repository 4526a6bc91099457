#include "host/hull/priced_rows.hpp"

#include <algorithm>
#include <cmath>

namespace hullscope::detail {

PricedRows::PricedRows(const Dataset& data, const AffineMap& map)
    : backend_(data.backend()), mapper_(backend_, map), width_(map.kept) {
  double squares = 0;
  for (const RowBlock& rows : data.blocks()) {
    const std::size_t count = rows.count;
    Block& block =
        blocks_.emplace_back(Block{rows.first, rows.count, Buffer<float>(backend_, count * width_),
                                   Buffer<float>(backend_, count), nullptr});
    const bool has_rest = map.outputs > map.kept;
    const Buffer<double> lengths(backend_, (has_rest ? 3 : 2) * count);
    mapper_.apply(rows, {.rounded = block.values.data(),
                         .norms = lengths.data(),
                         .rest_norms = has_rest ? lengths.data() + 2 * count : nullptr,
                         .rounding = lengths.data() + count,
                         .margins = block.margins.data(),
                         .scan_error = backend_.scan_error(width_)});
    if (width_ > 0) {
      block.scanner = backend_.make_scanner(
          {block.values.data(), rows.count, width_, block.margins.data(), nullptr});
    }
    const std::vector<double> measured = lengths.download();
    norms_.insert(norms_.end(), measured.begin(), measured.begin() + rows.count);
    for (std::size_t i = 0; i < count; ++i) {
      squares += square(measured[i]);
      largest_norm_ = std::max(largest_norm_, measured[i]);
      rounding_ = std::max(rounding_, measured[count + i]);
      if (has_rest) largest_rest_ = std::max(largest_rest_, measured[2 * count + i]);
    }
  }
  typical_norm_ = std::sqrt(squares / static_cast<double>(data.rows()));
}

std::vector<double> PricedRows::download(const std::vector<std::int64_t>& rows) const {
  std::vector<double> values;
  auto next = rows.begin();
  for (const Block& block : blocks_) {
    std::vector<int> picks;
    for (; next != rows.end() && *next < block.first + block.count; ++next) {
      picks.push_back(static_cast<int>(*next - block.first));
    }
    const Buffer<int> uploaded(backend_, picks);
    const std::vector<float> part = gather_rows(backend_, block.values.data(), width_,
                                                uploaded.data(), static_cast<int>(picks.size()))
                                        .download();
    values.insert(values.end(), part.begin(), part.end());
  }
  return values;
}

}  // namespace hullscope::detail
