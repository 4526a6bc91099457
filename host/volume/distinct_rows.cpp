#include "host/volume/distinct_rows.hpp"

#include <algorithm>
#include <string_view>
#include <unordered_set>
#include <utility>

namespace hullscope::detail {

std::vector<float> distinct_rows_if_few(const PricedRows& rows) {
  const std::size_t most = rows.rows() / 2;
  // Equal rows are equally long, which settles the usual case.
  std::vector<double> lengths = rows.norms();
  std::ranges::sort(lengths);
  if (std::cmp_greater(std::unique(lengths.begin(), lengths.end()) - lengths.begin(), most))
    return {};

  const std::size_t width = rows.width();
  const std::size_t piece = 1024 * width;
  std::vector<float> kept;
  // The views in `seen` point into `kept`, so it must never move.
  kept.reserve((most + 1) * width);
  std::unordered_set<std::string_view> seen;
  for (const PricedRows::Block& block : rows.blocks()) {
    for (std::size_t first = 0; first < block.values.size(); first += piece) {
      const std::vector<float> values =
          block.values.download(std::min(piece, block.values.size() - first), first);
      for (std::size_t at = 0; at < values.size(); at += width) {
        kept.insert(kept.end(), &values[at], &values[at] + width);
        const auto* bytes = reinterpret_cast<const char*>(&kept[kept.size() - width]);
        if (!seen.emplace(bytes, width * sizeof(float)).second) kept.resize(kept.size() - width);
        if (seen.size() > most) return {};
      }
    }
  }
  return kept;
}

}  // namespace hullscope::detail
