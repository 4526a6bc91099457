#pragma once

#include <cstdint>
#include <vector>

#include "hullscope/matrix_view.hpp"

namespace hullscope::bench {

/// Contiguous float32 rows.
struct Rows {
  Rows(std::int64_t count, int width) : count(count), width(width), values(count * width) {}

  float* row(std::int64_t i) { return &values[i * width]; }
  [[nodiscard]] MatrixView view() const { return {values.data(), count, width}; }

  std::int64_t count;
  int width;
  std::vector<float> values;
};

/// Independent normal values, the same to the last bit on every machine.
Rows gaussian(std::int64_t count, int width, std::uint64_t seed, double deviation = 1);

/// Like a trained network's embeddings: a curved surface of `dimension` dimensions, with a little
/// noise. Every seed samples the same surface.
Rows manifold(std::int64_t count, int width, int dimension, std::uint64_t seed);

}  // namespace hullscope::bench
