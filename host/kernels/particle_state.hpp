#pragma once

// What a particle of the volume sampler keeps between moves: its ray from the origin, and the facet
// of the hull that the ray hits. The kernels of particle.hpp, facet_annealing.hpp and resample.hpp
// all work on this state.

#include "host/kernels/random.hpp"
#include "host/kernels/solver_state.hpp"

namespace hullscope::detail {

/// What the host reads of a particle.
struct ParticleReport {
  /// The log of the ray's length; NaN if the solver failed on a newly drawn direction.
  double log_ray;
  /// The log of the particle's importance weight since it was drawn or resampled.
  double log_weight;
  /// The mean of `log_ray` over the last annealing step.
  double mean_log_ray;
  /// After a probe, the cosine between the direction that the probe reached and the anchor.
  double anchor_cosine;
  /// The sum of the acceptance probabilities of its last run of moves.
  double acceptance;
  /// How many of those moves were refused because the solver failed.
  int failures;
  /// Whether the facet is a simplex. Only then does the state have `weights` and `vertices`.
  bool facet_is_simplex;
};

/// Where the fields of a particle's state lie in its block of bytes.
struct ParticleStateLayout {
  int dimension;
  /// The unit direction, and the gauge's gradient there, which is the facet's normal.
  Field<double> direction, gradient;
  /// An earlier direction, against which the pilot measures whether the particle has decorrelated.
  Field<double> anchor;
  /// The direction is a multiple of the sum of weights[i] times row i of `vertices`. The vertices
  /// are sorted by row number, so that the result does not depend on the order of the solver's
  /// pivots.
  Field<double> weights;
  Field<float> vertices;
  /// Working space for that sort.
  Field<std::int64_t> row_numbers;
  Field<int> slots;
  StateArray states;

  explicit ParticleStateLayout(int dimension) : dimension(dimension) {
    StatePlanner planner;
    for (Field<double>* vector : {&direction, &gradient, &anchor, &weights}) {
      *vector = planner.add<double>(dimension);
    }
    vertices = planner.add<float>(std::size_t{1} * dimension * dimension);
    row_numbers = planner.add<std::int64_t>(dimension);
    slots = planner.add<int>(dimension);
    states = {nullptr, planner.bytes(), planner.bytes(), 0};
  }
};

/// A batch holds consecutive populations of `size` particles each, from population `first`. A
/// particle's random numbers depend on its population and its index there, not on the batch.
struct Populations {
  std::uint64_t seed = 0;
  std::uint32_t first = 0;
  int size = 0;

  [[nodiscard]] HULLSCOPE_PORTABLE RandomStream stream(int particle, std::uint32_t move) const {
    return {seed, first + particle / size, static_cast<std::uint32_t>(particle % size), move};
  }
};

}  // namespace hullscope::detail
