#include "host/frame/subset.hpp"

#include <algorithm>
#include <numeric>

#include "host/kernels/coordinates.hpp"
#include "host/kernels/random.hpp"

namespace hullscope::detail {

Subset::Subset(const Dataset& data, std::span<const std::int64_t> rows) {
  Backend& backend = data.backend();
  const ElementType type = data.view().type;
  const std::size_t row_bytes = element_size(type) * data.width();
  values_ = Buffer<std::byte>(backend, row_bytes * rows.size());
  view_ = {values_.data(), type, std::ssize(rows), data.width(), backend.traits().cuda_device};
  std::size_t next = 0;
  for (const RowBlock& block : data.blocks()) {
    std::byte* out = values_.data() + row_bytes * next;
    std::vector<int> picks;
    for (; next < rows.size() && block.holds(rows[next]); ++next) {
      picks.push_back(static_cast<int>(rows[next] - block.first));
    }
    const Buffer<int> uploaded(backend, picks);
    backend.launch(GatherRows{block.data, static_cast<int>(element_size(type)), block.width,
                              block.stride, 1, uploaded.data(), out},
                   {std::ssize(picks)});
  }
}

std::vector<std::int64_t> random_rows(std::int64_t rows, std::int64_t count, std::uint64_t seed,
                                      std::uint32_t stream) {
  std::vector<std::int64_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  for (std::int64_t i = 0; i < count; ++i) {
    // The sampler's moves never reach this number, so a seed that both use gives unrelated draws.
    const RandomStream random{seed, stream, static_cast<std::uint32_t>(i >> 32U), ~0U};
    const double share = random.uniforms(static_cast<std::uint32_t>(i)).first;
    const auto step = static_cast<std::int64_t>(share * static_cast<double>(rows - i));
    std::swap(order[i], order[std::min(i + step, rows - 1)]);
  }
  order.resize(count);
  return order;
}

}  // namespace hullscope::detail
