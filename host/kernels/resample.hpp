#pragma once

#include "host/kernels/place.hpp"

namespace hullscope::detail {

/// Item i adds the log of population i's mean weight to its total, and picks the particles'
/// successors, of equal weight, by systematic resampling. A particle with any offspring keeps its
/// own slot, so that states can be copied in place.
struct ResamplePopulation {
  Populations populations;
  /// Its number among the moves, which keys the random offset.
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

/// Item i gives particle i its parent's place and solver, working set and basis included.
struct CopyParticle {
  StateArray states;
  StateArray places;
  const int* parents;
  ParticleReport* reports;

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* /*scratch*/) const {
    const int parent = parents[item];
    if (parent == item) return;
    copy_state(team, states.at(item), states.at(parent), states.item_bytes);
    copy_state(team, places.at(item), places.at(parent), places.item_bytes);
    team.once([&] { reports[item] = reports[parent]; });
  }
};

}  // namespace hullscope::detail
