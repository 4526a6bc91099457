#pragma once

// Counter-based random numbers, from the Philox generator of Salmon, Moraes, Dror and Shaw,
// "Parallel random numbers: as easy as 1, 2, 3" (2011).

#include "host/base/portable.hpp"

namespace hullscope::detail {

struct PhiloxBlock {
  std::uint32_t a, b, c, d;
};

/// Philox4x32-10: ten rounds that turn a counter into 128 random bits, differently for each key.
HULLSCOPE_PORTABLE PhiloxBlock philox(PhiloxBlock x, std::uint64_t key) {
  const auto low = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits); };
  const auto high = [](std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32U); };
  std::uint32_t first_key = low(key);
  std::uint32_t second_key = high(key);
  HULLSCOPE_UNROLL()
  for (int round = 0; round < 10; ++round) {
    const std::uint64_t left = std::uint64_t{0xD2511F53} * x.a;
    const std::uint64_t right = std::uint64_t{0xCD9E8D57} * x.c;
    x = {high(right) ^ x.b ^ first_key, low(right), high(left) ^ x.d ^ second_key, low(left)};
    // These are the first bits of the fractions of the golden ratio and of the square root of 3.
    first_key += 0x9E3779B9;
    second_key += 0xBB67AE85;
  }
  return x;
}

/// Each number is a function of these four fields and an index, so results depend on neither
/// threads nor batches. The fields are named for the volume sampler; other callers use them only to
/// tell their streams apart.
struct RandomStream {
  std::uint64_t seed;
  std::uint32_t population;
  std::uint32_t particle;
  /// Distinguishes a particle's moves, over all temperatures.
  std::uint32_t move;

  struct Pair {
    double first;
    double second;
  };

  /// Two independent numbers in (0, 1).
  [[nodiscard]] HULLSCOPE_PORTABLE Pair uniforms(std::uint32_t index) const {
    const PhiloxBlock bits = philox({index, move, particle, population}, seed);
    const auto unit = [](std::uint64_t high, std::uint64_t low) {
      return (static_cast<double>(high << 20U | low >> 12U) + 0.5) * 0x1p-52;
    };
    return {unit(bits.a, bits.b), unit(bits.c, bits.d)};
  }

  /// Two independent standard normal numbers, by Box and Muller.
  [[nodiscard]] HULLSCOPE_PORTABLE Pair normals(std::uint32_t index) const {
    const Pair uniform = uniforms(index);
    const double radius = std::sqrt(-2 * std::log(uniform.first));
    const double angle = 6.283185307179586 * uniform.second;
    return {radius * std::cos(angle), radius * std::sin(angle)};
  }
};

}  // namespace hullscope::detail
