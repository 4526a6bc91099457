#pragma once

// Annealing within a facet, which needs no linear program. A facet that is a simplex has the points
// x / s, where x is the sum of w_i vertex_i and s that of the w_i. Independent exponential w_i make
// them uniform on it, as temperature 1 does. Temperature b multiplies that density by r^((b - 1)
// d), where r = |x| / s is the ray's length.

#include "host/kernels/place.hpp"

namespace hullscope::detail {

/// A steady rise in temperature, during which Metropolis steps redraw each w_i `sweeps` times.
struct Glide {
  double from = 0;
  double to = 0;
  int sweeps = 0;
  /// Its number among all of a particle's moves.
  std::uint32_t move = 0;
  /// Whether the direction in which it starts becomes the particle's anchor.
  bool anchor = false;
};

/// Item i takes particle i through a glide, and weights it by annealed importance sampling. A glide
/// that does not rise is a probe: it reports how it went, and leaves the particle where it was.
struct Glider {
  PlaceLayout places;
  Populations populations;
  Glide glide;
  ParticleReport* reports;

  static std::size_t scratch_bytes(int dimension) { return sizeof(double) * 5 * dimension; }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    ParticleReport report = reports[item];
    report.mean_log_ray = report.log_ray;
    std::byte* place = places.states.at(item);
    const double* end = places.direction.in(place);
    double* anchor = places.anchor.in(place);
    const int d = places.dimension;
    if (glide.anchor) team.each(d, [=](int c) { anchor[c] = end[c]; });
    if (report.can_glide) end = wander(team, static_cast<int>(item), scratch, report);
    if (glide.to == glide.from) {
      report.anchor_cosine = team.dot(end, anchor, d) / std::sqrt(team.dot(end, end, d));
    }
    report.log_weight += (glide.to - glide.from) * d * report.mean_log_ray;
    team.once([&] { reports[item] = report; });
  }

  /// Returns the last x, which is in `scratch`.
  template <class Team>
  HULLSCOPE_PORTABLE const double* wander(Team& team, int particle, std::byte* scratch,
                                          ParticleReport& report) const {
    const int d = places.dimension;
    std::byte* place = places.states.at(particle);
    const float* vertices = places.vertices.in(place);
    auto* weights = reinterpret_cast<double*>(scratch);
    double* proposals = weights + d;
    double* allowances = proposals + d;
    double* point = allowances + d;
    double* trial = point + d;
    const auto draw = [&, stream = populations.stream(particle, glide.move)](int sweep) {
      team.each(d, [&](int i) {
        const RandomStream::Pair pair = stream.uniforms(sweep * d + i);
        proposals[i] = -std::log(pair.first);
        allowances[i] = -std::log(pair.second);
      });
    };

    // At any temperature, s is independent of the direction and a sum of d exponential numbers.
    draw(glide.sweeps);
    double total = team.sum(d, [&](int i) { return proposals[i]; });
    const double* kept = places.weights.in(place);
    const double scale = total / team.sum(d, [&](int i) { return kept[i]; });
    team.each(d, [&](int i) { weights[i] = scale * kept[i]; });
    team.each(d, [&](int c) { point[c] = 0; });
    for (int i = 0; i < d; ++i) add_vertex(team, point, point, weights[i], vertices + i * d);

    const double rise = (glide.to - glide.from) / (glide.sweeps * d);
    double temperature = glide.from;
    double log_ray = report.log_ray;
    double sum = 0;
    for (int sweep = 0; sweep < glide.sweeps; ++sweep) {
      draw(sweep);
      for (int i = 0; i < d; ++i) {
        sum += log_ray;
        temperature += rise;
        const double change = proposals[i] - weights[i];
        add_vertex(team, trial, point, change, vertices + i * d);
        const double proposed = std::log(team.dot(trial, trial, d) / square(total + change)) / 2;
        if (!((1 - temperature) * d * (proposed - log_ray) < allowances[i])) continue;
        team.once([&] { weights[i] = proposals[i]; });
        double* const old = point;
        point = trial;
        trial = old;
        total += change;
        log_ray = proposed;
      }
    }
    report.mean_log_ray = sum / (glide.sweeps * d);
    if (glide.to == glide.from) return point;

    report.log_ray = log_ray;
    const double length = std::sqrt(team.dot(point, point, d));
    team.each(d, [&](int i) {
      places.weights.in(place)[i] = weights[i];
      places.direction.in(place)[i] = point[i] / length;
    });
    return point;
  }

  template <class Team>
  HULLSCOPE_PORTABLE void add_vertex(Team& team, double* out, const double* point, double weight,
                                     const float* vertex) const {
    team.each(places.dimension, [=](int c) { out[c] = point[c] + weight * vertex[c]; });
  }
};

}  // namespace hullscope::detail
