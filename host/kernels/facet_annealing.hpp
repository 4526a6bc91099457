#pragma once

// Facet annealing: the volume sampler raises its temperature while each particle moves within the
// facet that its ray hits, which needs no linear program. The particle is weighted as in Neal,
// "Annealed importance sampling" (2001).
//
// A facet that is a simplex consists of the points x / s, where x = sum(w_i vertex_i) and
// s = sum(w_i). Independent exponential w_i make the point uniform on the facet, which is its
// distribution at temperature 1. Temperature b multiplies that density by r^((b - 1) d), where
// r = |x| / s is the ray's length. A Metropolis update therefore proposes a fresh exponential w_i,
// and accepts it by the ratio of those factors. A sweep updates each w_i once.

#include "host/kernels/particle_state.hpp"

namespace hullscope::detail {

/// One step of the schedule: the temperature rises linearly over `sweeps` Metropolis sweeps.
struct AnnealingStep {
  double from = 0;
  double to = 0;
  int sweeps = 0;
  /// The step's number among all of a particle's moves, which selects its random numbers.
  std::uint32_t move = 0;
  /// Whether to save the particle's direction before the step as its anchor.
  bool anchor = false;
};

/// Item i takes particle i through one annealing step and updates its importance weight. A particle
/// whose facet is not a simplex stays where it is, and only its weight changes.
///
/// A step in which the temperature does not rise is a probe, which the pilot uses to measure
/// mixing. It fills in the report, but does not move the particle.
struct AnnealOnFacet {
  ParticleStateLayout particles;
  Populations populations;
  AnnealingStep step;
  ParticleReport* reports;

  static std::size_t scratch_bytes(int dimension) { return sizeof(double) * 5 * dimension; }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    ParticleReport report = reports[item];
    report.mean_log_ray = report.log_ray;
    std::byte* state = particles.states.at(item);
    const double* end = particles.direction.in(state);
    double* anchor = particles.anchor.in(state);
    const int d = particles.dimension;
    if (step.anchor) team.each(d, [=](int c) { anchor[c] = end[c]; });
    if (report.facet_is_simplex)
      end = metropolis_sweeps(team, static_cast<int>(item), scratch, report);
    if (step.to == step.from) {
      report.anchor_cosine = team.dot(end, anchor, d) / std::sqrt(team.dot(end, end, d));
    }
    report.log_weight += (step.to - step.from) * d * report.mean_log_ray;
    team.once([&] { reports[item] = report; });
  }

  /// Runs the step's sweeps, and returns the final x, which lies in `scratch`.
  template <class Team>
  HULLSCOPE_PORTABLE const double* metropolis_sweeps(Team& team, int particle, std::byte* scratch,
                                                     ParticleReport& report) const {
    const int d = particles.dimension;
    std::byte* state = particles.states.at(particle);
    const float* vertices = particles.vertices.in(state);
    auto* weights = reinterpret_cast<double*>(scratch);
    double* proposals = weights + d;
    double* thresholds = proposals + d;
    double* point = thresholds + d;
    double* trial = point + d;
    // Draws a sweep's proposals and its acceptance thresholds, which are both exponential.
    const auto draw = [&, stream = populations.stream(particle, step.move)](int sweep) {
      team.each(d, [&](int i) {
        const RandomStream::Pair pair = stream.uniforms(sweep * d + i);
        proposals[i] = -std::log(pair.first);
        thresholds[i] = -std::log(pair.second);
      });
    };

    // At any temperature, s is independent of the direction and is a sum of d exponential numbers,
    // so it can be redrawn exactly. The stored weights are rescaled to the new s.
    draw(step.sweeps);
    double total = team.sum(d, [&](int i) { return proposals[i]; });
    const double* stored = particles.weights.in(state);
    const double scale = total / team.sum(d, [&](int i) { return stored[i]; });
    team.each(d, [&](int i) { weights[i] = scale * stored[i]; });
    team.each(d, [&](int c) { point[c] = 0; });
    for (int i = 0; i < d; ++i) add_vertex(team, point, point, weights[i], vertices + i * d);

    const double rise = (step.to - step.from) / (step.sweeps * d);
    double temperature = step.from;
    double log_ray = report.log_ray;
    double sum = 0;
    for (int sweep = 0; sweep < step.sweeps; ++sweep) {
      draw(sweep);
      for (int i = 0; i < d; ++i) {
        sum += log_ray;
        temperature += rise;
        const double change = proposals[i] - weights[i];
        add_vertex(team, trial, point, change, vertices + i * d);
        const double proposed = std::log(team.dot(trial, trial, d) / square(total + change)) / 2;
        if (!((1 - temperature) * d * (proposed - log_ray) < thresholds[i])) continue;
        team.once([&] { weights[i] = proposals[i]; });
        double* const old = point;
        point = trial;
        trial = old;
        total += change;
        log_ray = proposed;
      }
    }
    report.mean_log_ray = sum / (step.sweeps * d);
    if (step.to == step.from) return point;

    report.log_ray = log_ray;
    const double length = std::sqrt(team.dot(point, point, d));
    team.each(d, [&](int i) {
      particles.weights.in(state)[i] = weights[i];
      particles.direction.in(state)[i] = point[i] / length;
    });
    return point;
  }

  template <class Team>
  HULLSCOPE_PORTABLE void add_vertex(Team& team, double* out, const double* point, double weight,
                                     const float* vertex) const {
    team.each(particles.dimension, [=](int c) { out[c] = point[c] + weight * vertex[c]; });
  }
};

}  // namespace hullscope::detail
