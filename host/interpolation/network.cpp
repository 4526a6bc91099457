// `SimplexInterpolator::to_network`: the hats, between layers that take the caller's rows and give
// the caller's values.

#include "hullscope/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "host/base/limits.hpp"
#include "host/interpolation/interpolant.hpp"
#include "host/interpolation/network_layers.hpp"

namespace hullscope::detail {
namespace {

std::int64_t most_simplices(const NetworkOptions& options, int rank) {
  const std::int64_t size = rank + 1;
  const std::int64_t asked = options.max_simplices.value_or(
      std::clamp<std::int64_t>(10'000'000 / (size * size), 1, 100'000));
  if (asked < 1) throw InvalidInput(fmt::format("max_simplices must be at least 1, not {}", asked));
  const auto fitting =
      static_cast<std::int64_t>(installed_memory() / hat_bytes_per_simplex(rank + 1));
  // Units are numbered with 32 bits.
  return std::min({asked, fitting, std::numeric_limits<int>::max() / (2 * size)});
}

/// A layer of its own, because a weight times a large offset would round away a query's digits.
Layer centring_layer(const AffineMap& map) {
  Layer layer{map.width(), 1, std::vector<int>(map.width()), std::vector(map.width(), 1.0), {}};
  std::iota(layer.sources.begin(), layer.sources.end(), 0);
  for (const double centre : map.centre) layer.biases.push_back(-centre);
  return layer;
}

Layer scaling_layer(const AffineMap& map, const LiftedSites& lifted) {
  Layer layer{map.kept, map.width(), {}, {}, {}};
  for (int k = 0; k < map.kept; ++k) {
    for (std::size_t c = 0; c < map.centre.size(); ++c) {
      const double identity = std::cmp_equal(c, k) ? 1 : 0;
      const double entry = map.matrix.empty() ? identity : map.matrix[c * map.outputs + k];
      layer.weights.push_back(map.scale[c] * entry * lifted.scale[k]);
    }
    layer.biases.push_back(-lifted.centre[k] * lifted.scale[k]);
  }
  return layer;
}

/// The hats sum to 1, so the mean can go in the bias, where their rounding does not multiply it.
Layer value_layer(const Interpolant& model) {
  const int count = model.sites().count();
  Layer layer{model.outputs(), count, {}, {}, {}};
  for (int c = 0; c < model.outputs(); ++c) {
    double mean = 0;
    for (int site = 0; site < count; ++site) mean += model.value_at(site)[c] / count;
    for (int site = 0; site < count; ++site)
      layer.weights.push_back(model.value_at(site)[c] - mean);
    layer.biases.push_back(mean);
  }
  return layer;
}

}  // namespace

Network build_network(const Interpolant& model, const NetworkOptions& options) {
  const Sites& sites = model.sites();
  const std::int64_t most = most_simplices(options, sites.rank());
  const int width = sites.map.width();
  Network network{width, sites.rank(), {}, sites.rows, {centring_layer(sites.map)}};
  if (sites.rank() == 0) {
    // The only vertex's hat is 1 everywhere.
    network.simplices = sites.rows;
    network.layers.push_back({1, width, {}, std::vector(width, 0.0), {1.0}});
  } else {
    CallMonitor& monitor = model.monitor();
    const CallMonitor::Interruptible interruptible(monitor);
    monitor.begin_stage("listing the simplices");
    const LiftedSites lifted(sites);
    const Triangulation triangulation = triangulate(lifted, most, monitor);
    for (const int site : triangulation.corners) network.simplices.push_back(sites.rows[site]);
    network.layers.push_back(scaling_layer(sites.map, lifted));
    for (Layer& layer : hat_layers(lifted.points, triangulation, monitor)) {
      network.layers.push_back(std::move(layer));
    }
  }
  network.layers.push_back(value_layer(model));
  return network;
}

}  // namespace hullscope::detail
