#include "bench/workloads.hpp"

#include <algorithm>
#include <cmath>

#include "host/cpu/thread_pool.hpp"
#include "host/kernels/random.hpp"

namespace hullscope::bench {
namespace {

template <class Fill>
void fill_rows(Rows& rows, Fill fill) {
  constexpr std::int64_t run = 1024;
  detail::ThreadPool(0).run(
      detail::divide_up(rows.count, run),
      [&](std::int64_t task) {
        for (std::int64_t i = task * run; i < std::min((task + 1) * run, rows.count); ++i) {
          fill(i, rows.row(i));
        }
      },
      [](double /*share*/) {});
}

}  // namespace

Rows gaussian(std::int64_t count, int width, std::uint64_t seed, double deviation) {
  Rows rows(count, width);
  fill_rows(rows, [&](std::int64_t i, float* row) {
    const detail::RandomStream random{seed, 0, static_cast<std::uint32_t>(i), 0};
    for (int c = 0; c < width; c += 2) {
      const detail::RandomStream::Pair pair = random.normals(c);
      row[c] = static_cast<float>(deviation * pair.first);
      if (c + 1 < width) row[c + 1] = static_cast<float>(deviation * pair.second);
    }
  });
  return rows;
}

Rows manifold(std::int64_t count, int width, int dimension, std::uint64_t seed) {
  Rows weights = gaussian(width, dimension, ~std::uint64_t{0}, 0.7 / std::sqrt(dimension));
  Rows latent = gaussian(count, dimension, 2 * seed + 1);
  Rows rows = gaussian(count, width, 2 * seed, 0.003);
  fill_rows(rows, [&](std::int64_t i, float* row) {
    for (int c = 0; c < width; ++c) {
      float sum = 0;
      for (int j = 0; j < dimension; ++j) sum += weights.row(c)[j] * latent.row(i)[j];
      row[c] += std::tanh(sum);
    }
  });
  return rows;
}

}  // namespace hullscope::bench
