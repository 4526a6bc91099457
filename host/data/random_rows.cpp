#include "host/data/random_rows.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "host/kernels/random.hpp"

namespace hullscope::detail {

// Fisher and Yates's shuffle, which holds only the places that it has touched beyond the result.
std::vector<std::int64_t> random_rows(std::int64_t rows, std::int64_t count, std::uint64_t seed,
                                      std::uint32_t stream) {
  std::vector<std::int64_t> order(8 * count < rows ? count : rows);
  std::iota(order.begin(), order.end(), 0);
  std::unordered_map<std::int64_t, std::int64_t> beyond;
  for (std::int64_t i = 0; i < count; ++i) {
    // The sampler's moves never reach this number, so a seed that both use gives unrelated draws.
    const RandomStream random{seed, stream, static_cast<std::uint32_t>(i >> 32U), ~0U};
    const double share = random.uniforms(static_cast<std::uint32_t>(i)).first;
    const auto step = static_cast<std::int64_t>(share * static_cast<double>(rows - i));
    const std::int64_t other = std::min(i + step, rows - 1);
    std::swap(order[i], other < std::ssize(order) ? order[other]
                                                  : beyond.try_emplace(other, other).first->second);
  }
  order.resize(count);
  return order;
}

std::vector<std::int64_t> random_sample(std::int64_t rows, std::int64_t count) {
  // No caller's seed is given this stream, so the sample is unrelated to any anchors.
  std::vector<std::int64_t> sample = random_rows(rows, std::min(rows, count), 0, ~0U);
  std::ranges::sort(sample);
  return sample;
}

}  // namespace hullscope::detail
