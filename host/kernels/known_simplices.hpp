#pragma once

// A shortcut for membership in few dimensions. A simplex of training rows that held one query often
// holds others, and testing a query against it takes one small matrix product and no solver.

#include "host/kernels/team.hpp"

namespace hullscope::detail {

/// Item i looks in float32 for a simplex that holds query picks[i], and checks it in float64.
struct SearchSimplices {
  /// Simplices are tried this many at a time.
  static constexpr int group = 16;

  const double* queries;
  const int* picks;
  int width;
  int groups;
  /// For each group, a matrix with width + 1 rows. The product of (query, 1) with its column
  /// j * group + s is the query's barycentric weight on vertex j of simplex s.
  const float* weight_maps;
  /// For each simplex, the same map as in `weight_maps`, a row for each vertex, in float64.
  const double* exact_maps;
  std::uint8_t* found;

  [[nodiscard]] HULLSCOPE_PORTABLE int corners() const { return width + 1; }

  [[nodiscard]] std::size_t scratch_bytes() const {
    return sizeof(float) * (group * (corners() + 1) + corners());
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int columns = group * corners();
    auto* weights = reinterpret_cast<float*>(scratch);
    float* least = weights + columns;
    float* point = least + group;
    const double* query = queries + std::int64_t{picks[item]} * width;
    team.each(corners(), [&](int c) { point[c] = c < width ? static_cast<float>(query[c]) : 1; });
    bool inside = false;
    for (int g = 0; g < groups && !inside; ++g) {
      team.combine(weights, weight_maps + g * corners() * columns, corners(), columns, point,
                   columns);
      team.each(group, [&](int s) { least[s] = weights[s]; });
      for (int j = 1; j < corners(); ++j) {
        team.each(group, [&](int s) { least[s] = smaller(least[s], weights[j * group + s]); });
      }
      const Maximum<float> best = team.maximum(least, group);
      inside = best.value >= 0 && holds(team, g * group + best.index, query);
    }
    team.once([&] { found[item] = inside ? 1 : 0; });
  }

  template <class Team>
  HULLSCOPE_PORTABLE bool holds(Team& team, int simplex, const double* query) const {
    return team.count(corners(), [&](int j) {
      const double* map = exact_maps + (simplex * corners() + j) * corners();
      double weight = map[width];
      for (int c = 0; c < width; ++c) weight += map[c] * query[c];
      return weight > 0;
    }) == corners();
  }
};

}  // namespace hullscope::detail
