#pragma once

// The resampling step of the volume sampler, which replaces weighted particles by equally weighted
// copies. The scheme is systematic resampling, as described by Douc, Cappe and Moulines,
// "Comparison of resampling schemes for particle filtering" (2005).

#include "host/kernels/particle_state.hpp"

namespace hullscope::detail {

/// Item i adds the log of population i's mean weight to its total, resets the weights, and chooses
/// a parent for each particle. A particle with any offspring is its own parent, so that
/// `CopyParticle` never overwrites a state that it still has to read.
struct ResamplePopulation {
  Populations populations;
  /// The number of the next move, which selects the random offset.
  std::uint32_t move;
  ParticleReport* reports;
  double* log_totals;
  /// For each particle, the one whose state it takes.
  int* parents;

  [[nodiscard]] std::size_t scratch_bytes() const {
    return (sizeof(double) + sizeof(int)) * populations.size;
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int size = populations.size;
    const int first = static_cast<int>(item) * size;
    auto* weights = reinterpret_cast<double*>(scratch);
    auto* offspring = reinterpret_cast<int*>(weights + size);
    team.each(size, [&](int i) {
      weights[i] = reports[first + i].log_weight;
      reports[first + i].log_weight = 0;
    });
    const double largest = team.maximum(weights, size).value;
    team.each(size, [&](int i) { weights[i] = std::exp(weights[i] - largest); });
    const double total = team.sum(size, [&](int i) { return weights[i]; });

    team.once([&] {
      log_totals[item] += largest + std::log(total / size);
      const RandomStream stream{populations.seed,
                                populations.first + static_cast<std::uint32_t>(item), ~0U, move};
      double reach = stream.uniforms(0).first;
      int assigned = 0;
      for (int i = 0; i < size; ++i) {
        reach += weights[i] * (size / total);
        const int end = i + 1 < size && reach < size ? static_cast<int>(reach) : size;
        offspring[i] = end - assigned;
        assigned = end;
      }
      int donor = 0;
      for (int i = 0; i < size; ++i) {
        if (offspring[i] > 0) {
          parents[first + i] = first + i;
          continue;
        }
        while (offspring[donor] < 2) ++donor;
        --offspring[donor];
        parents[first + i] = first + donor;
      }
    });
  }
};

/// Item i copies the state and the solver of particle i's parent, working set and basis included.
struct CopyParticle {
  StateArray solvers;
  StateArray particles;
  const int* parents;
  ParticleReport* reports;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const int parent = parents[item];
    if (parent == item) return;
    copy_state(team, solvers.at(item), solvers.at(parent), solvers.item_bytes);
    copy_state(team, particles.at(item), particles.at(parent), particles.item_bytes);
    team.once([&] { reports[item] = reports[parent]; });
  }
};

}  // namespace hullscope::detail
