#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace hullscope {

/// An affine map in float64, and then perhaps a ReLU. Before that, unit u is
///   biases[u] + the sum over k < fan_in of weights[u fan_in + k] input[sources[u fan_in + k]].
struct Layer {
  int units = 0;
  int fan_in = 0;
  /// Empty in a dense layer, whose units read all `fan_in` inputs in order. A unit that needs
  /// fewer inputs than `fan_in` has zero weights for the rest.
  std::vector<std::int32_t> sources;
  std::vector<double> weights;
  std::vector<double> biases;
  bool relu = false;
};

struct NetworkOptions {
  /// A triangulation with more simplices is refused. The default is 100,000, or
  /// 10,000,000 / (rank + 1)^2 if that is less; the layers then take at most about 500 MB.
  std::optional<std::int64_t> max_simplices;
};

/// Layers that equal an interpolator's `predict` on the hull of its rows.
struct Network {
  /// The columns of a query.
  int inputs = 0;
  int rank = 0;
  /// The whole triangulation: for each simplex, rank + 1 training rows in ascending order.
  std::vector<std::int64_t> simplices;
  /// The last layer's inputs are the query's barycentric weights on these training rows.
  std::vector<std::int64_t> vertices;
  /// The first two centre and scale the query, and have no ReLU; nor has the last.
  std::vector<Layer> layers;
};

}  // namespace hullscope
