#pragma once

#include "host/kernels/random.hpp"

namespace hullscope::detail {

/// Item i draws a row of an endless uniform sample of the unit ball. A row depends only on its
/// number, so any part of the sample can be drawn again. Balls with one seed share their random
/// numbers, which makes a statistic of them smooth in their dimension.
struct DrawBallRows {
  std::uint64_t seed;
  int dimension;
  /// The rows' numbers. If this is null, they are consecutive from `first`.
  const std::int64_t* numbers;
  std::int64_t first;
  double* out;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const std::int64_t number = numbers != nullptr ? numbers[item] : first + item;
    // No other user of a seed has this last field.
    const RandomStream random{seed, static_cast<std::uint32_t>(number >> 32U),
                              static_cast<std::uint32_t>(number), ~1U};
    double* row = out + item * dimension;
    team.each(divide_up(dimension, 2), [&](int pair) {
      const RandomStream::Pair normals = random.normals(pair + 1);
      row[2 * pair] = normals.first;
      if (2 * pair + 1 < dimension) row[2 * pair + 1] = normals.second;
    });
    const double radius = std::pow(random.uniforms(0).first, 1.0 / dimension);
    const double factor = radius / std::sqrt(team.dot(row, row, dimension));
    team.each(dimension, [&](int c) { row[c] *= factor; });
  }
};

}  // namespace hullscope::detail
