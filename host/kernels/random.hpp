#pragma once

// Counter-based random numbers, from the Philox generator of Salmon, Moraes, Dror and Shaw,
// "Parallel random numbers: as easy as 1, 2, 3" (2011).

#include <Random123/philox.h>

#include "host/base/portable.hpp"

namespace hullscope::detail {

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
    const r123::Philox4x32::ctr_type counter{{index, move, particle, population}};
    const r123::Philox4x32::key_type key{
        {static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32U)}};
    const r123::Philox4x32::ctr_type bits = r123::Philox4x32()(counter, key);
    const auto unit = [](std::uint64_t high, std::uint64_t low) {
      return (static_cast<double>(high << 20U | low >> 12U) + 0.5) * 0x1p-52;
    };
    return {unit(bits.v[0], bits.v[1]), unit(bits.v[2], bits.v[3])};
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
