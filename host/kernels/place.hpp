#pragma once

// Where a particle of the volume sampler rests between moves: its ray, and the facet that it hits.

#include "host/kernels/random.hpp"
#include "host/kernels/solver_state.hpp"

namespace hullscope::detail {

/// What the host reads of a particle.
struct ParticleReport {
  /// The log of the ray's length; NaN if the solver failed on a newly drawn direction.
  double log_ray;
  /// The log of the particle's importance weight since it was drawn or resampled.
  double log_weight;
  /// The mean of the log ray over its last glide.
  double mean_log_ray;
  /// The cosine between the direction in which that glide ended and the anchor.
  double anchor_cosine;
  /// The sum of the acceptance probabilities of its last run of moves.
  double acceptance;
  /// How many of those moves were refused because the solver failed.
  int failures;
  /// Whether the facet is a simplex, so that the place has `weights` and `vertices`.
  bool can_glide;
};

struct PlaceLayout {
  int dimension;
  /// The unit direction, and the gauge's gradient there, which is the facet's normal.
  Field<double> direction, gradient;
  /// An earlier direction, from which the pilot measures how far the particle has come.
  Field<double> anchor;
  /// The direction is a multiple of the sum of weights[i] times row i of `vertices`. These are in
  /// the order of their row numbers, which the solver's history does not affect.
  Field<double> weights;
  Field<float> vertices;
  Field<std::int64_t> row_numbers;
  Field<int> slots;
  StateArray states;

  explicit PlaceLayout(int dimension) : dimension(dimension) {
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

/// How a batch's particles are numbered: population after population.
struct Populations {
  std::uint64_t seed = 0;
  std::uint32_t first = 0;
  int size = 0;

  [[nodiscard]] HULLSCOPE_PORTABLE RandomStream stream(int particle, std::uint32_t move) const {
    return {seed, first + particle / size, static_cast<std::uint32_t>(particle % size), move};
  }
};

}  // namespace hullscope::detail
