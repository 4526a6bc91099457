// Builds ReLU layers that compute every vertex's hat function, which is 1 at the vertex, 0 at the
// others and linear on each simplex. With b the barycentric coordinates of a simplex s, on the hull
//
//     hat_v = max over the simplices s at v of relu(b_v - sum over j != v of M_vj relu(-b_j)).
//
// Inside s the term is hat_v itself. docs/reference/network.md shows that it is no greater anywhere
// else if M_vj is at least the greatest value that any simplex's b_v takes at vertex j. The first
// layer computes the coordinates, the second the terms, and the rest take maxima in pairs.

#include "host/interpolation/network_layers.hpp"

#include <algorithm>
#include <initializer_list>
#include <utility>

namespace hullscope::detail {
namespace {

/// M is this multiple of its bound. The bound can be tight, and the margin keeps a term below the
/// hat function in spite of rounding.
constexpr double bound_margin = 1.25;

/// A vertex's star: the corners, of all the simplices, that lie at the vertex.
using Stars = std::vector<std::vector<int>>;

/// Units 2c and 2c + 1 are relu(b) and relu(-b) for corner c's coordinate b.
Layer coordinate_layer(const Matrix& points, const Triangulation& triangulation,
                       CallMonitor& monitor) {
  const int rank = triangulation.size - 1;
  Layer layer{2 * static_cast<int>(triangulation.corners.size()), rank, {}, {}, {}, true};
  layer.weights.reserve(static_cast<std::size_t>(layer.units) * rank);
  for (int s = 0; s < triangulation.count(); ++s) {
    const Matrix map = barycentric_map(points, triangulation.simplex(s));
    for (int corner = 0; corner <= rank; ++corner) {
      for (const double sign : {1.0, -1.0}) {
        for (int k = 0; k < rank; ++k) layer.weights.push_back(sign * map(k, corner));
        layer.biases.push_back(sign * map(rank, corner));
      }
    }
    monitor.poll();
  }
  return layer;
}

Layer sparse_layer(int units, int fan_in) {
  Layer layer{units, fan_in, {}, {}, std::vector<double>(units), true};
  layer.sources.reserve(static_cast<std::size_t>(units) * fan_in);
  layer.weights.reserve(static_cast<std::size_t>(units) * fan_in);
  return layer;
}

void connect(Layer& layer, int source, double weight) {
  layer.sources.push_back(source);
  layer.weights.push_back(weight);
}

/// The greatest value at a point of the barycentric coordinates of a star's corners.
double greatest_coordinate(const Layer& coordinates, const std::vector<int>& star,
                           const Vector& point) {
  double greatest = 0;
  for (const std::size_t corner : star) {
    const auto gradient =
        Vector::Map(&coordinates.weights[2 * corner * point.size()], point.size());
    greatest = std::max(greatest, gradient.dot(point) + coordinates.biases[2 * corner]);
  }
  return greatest;
}

/// One unit for each term of the maxima, in the order of the stars. Where b_v is negative so is the
/// term, so relu(b_v) can stand for b_v.
Layer term_layer(const Matrix& points, const Triangulation& triangulation, const Stars& stars,
                 const Layer& coordinates, CallMonitor& monitor) {
  const int size = triangulation.size;
  Layer layer = sparse_layer(static_cast<int>(triangulation.corners.size()), size);
  // The bound on M from one star's vertex to each point, and which star that is.
  std::vector<std::pair<double, const void*>> bounds(points.rows());
  for (const std::vector<int>& star : stars) {
    for (const int corner : star) {
      connect(layer, 2 * corner, 1);
      const int first = corner - corner % size;
      for (int other = first; other < first + size; ++other) {
        if (other == corner) continue;
        const int point = triangulation.corners[other];
        auto& [bound, owner] = bounds[point];
        if (std::exchange(owner, &star) != &star) {
          bound = greatest_coordinate(coordinates, star, points.row(point).transpose());
        }
        // No point of the hull is beyond a boundary facet. An M above 1 serves only to keep the
        // hats between 0 and 1 outside the hull, and to bring them to 0 far from it.
        const double needed = triangulation.on_boundary[other] ? 1 : std::max(1.0, bound);
        connect(layer, 2 * other + 1, -bound_margin * needed);
      }
    }
    monitor.poll();
  }
  return layer;
}

/// A value that is not negative: one unit, or the sum of that unit and the next.
struct Candidate {
  int unit;
  bool is_pair;
};

/// Adds a unit that is the ReLU of a signed sum of candidates, and returns its number.
int add_unit(Layer& layer, std::initializer_list<std::pair<Candidate, double>> terms) {
  const std::size_t end = layer.sources.size() + layer.fan_in;
  for (const auto& [candidate, sign] : terms) {
    connect(layer, candidate.unit, sign);
    if (candidate.is_pair) connect(layer, candidate.unit + 1, sign);
  }
  while (layer.sources.size() < end) connect(layer, layer.sources.back(), 0);
  return static_cast<int>(end / layer.fan_in) - 1;
}

/// Halves each group by max(a, b) = relu(a) + relu(b - a).
Layer pairwise_maximum_layer(std::vector<std::vector<Candidate>>& groups) {
  int units = 0;
  int widest = 1;
  bool has_pairs = false;
  for (const auto& group : groups) {
    units += static_cast<int>(group.size());
    has_pairs = has_pairs || group.size() > 1;
    if (group[0].is_pair) widest = 2;
  }
  Layer layer = sparse_layer(units, has_pairs ? 2 * widest : widest);
  for (auto& group : groups) {
    std::vector<Candidate> winners;
    for (std::size_t i = 0; i < group.size(); i += 2) {
      const bool is_pair = i + 1 < group.size();
      winners.push_back({add_unit(layer, {{group[i], 1}}), is_pair});
      if (is_pair) add_unit(layer, {{group[i + 1], 1}, {group[i], -1}});
    }
    group = std::move(winners);
  }
  return layer;
}

}  // namespace

std::vector<Layer> hat_layers(const Matrix& points, const Triangulation& triangulation,
                              CallMonitor& monitor) {
  Stars stars(points.rows());
  for (int corner = 0; corner < std::ssize(triangulation.corners); ++corner) {
    stars[triangulation.corners[corner]].push_back(corner);
  }
  std::vector<std::vector<Candidate>> groups;
  int terms = 0;
  for (const std::vector<int>& star : stars) {
    for (Candidate& candidate : groups.emplace_back(star.size())) candidate = {terms++, false};
  }
  std::vector<Layer> layers;
  layers.push_back(coordinate_layer(points, triangulation, monitor));
  layers.push_back(term_layer(points, triangulation, stars, layers[0], monitor));
  while (layers.back().units > points.rows()) layers.push_back(pairwise_maximum_layer(groups));
  return layers;
}

// Each corner needs two dense units, one term, about three units of the maxima, and the facet that
// `triangulate` stores for it.
std::size_t hat_bytes_per_simplex(std::size_t size) { return size * (32 * size + 270); }

}  // namespace hullscope::detail
