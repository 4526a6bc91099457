#include "bench/workloads.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/base/thread_pool.hpp"
#include "host/kernels/random.hpp"

namespace hullscope::bench {
namespace {

// The C library's log, sin and tanh differ between systems in their last bits. These series use
// only operations that IEEE 754 fixes, and this file is compiled without fused multiply-adds.

/// 2 atanh((m - 1) / (m + 1)) for the mantissa m, plus the exponent's share.
double portable_log(double x) {
  int exponent = 0;
  const double mantissa = std::frexp(x, &exponent);
  const double z = (mantissa - 1) / (mantissa + 1);
  double sum = 0;
  for (int n = 31; n > 0; n -= 2) sum = sum * (z * z) + 1.0 / n;
  return 2 * z * sum + exponent * std::numbers::ln2;
}

/// The cosine and sine of `turns` whole turns, for `turns` from 0 to 1.
detail::RandomStream::Pair portable_direction(double turns) {
  const double x = 2 * std::numbers::pi * (turns - 0.5);
  double cosine = 1;
  double sine = 1;
  for (int n = 28; n > 0; n -= 2) {
    cosine = 1 - cosine * (x * x / (n * (n - 1)));
    sine = 1 - sine * (x * x / (n * (n + 1)));
  }
  return {-cosine, -x * sine};
}

/// Lambert's continued fraction.
double portable_tanh(double x) {
  double tail = 41;
  for (int n = 39; n > 0; n -= 2) tail = n + x * x / tail;
  return x / tail;
}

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
      const auto [area, turns] = random.uniforms(c);
      const double radius = std::sqrt(-2 * portable_log(area));
      const auto [cosine, sine] = portable_direction(turns);
      row[c] = static_cast<float>(deviation * (radius * cosine));
      if (c + 1 < width) row[c + 1] = static_cast<float>(deviation * (radius * sine));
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
      row[c] += static_cast<float>(portable_tanh(sum));
    }
  });
  return rows;
}

}  // namespace hullscope::bench
