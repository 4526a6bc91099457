#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/dimension/neighbourhoods.hpp"

namespace hullscope::detail {

/// The lists of a random sample of the items that have an estimate, and the signs of a grid in
/// them.
struct SampledLists {
  /// It is a collective.
  static SampledLists draw(const Neighbourhoods& survey);

  [[nodiscard]] double mean_gap(std::size_t i) const {
    return (list(i).back() - list(i).front()) / k;
  }
  [[nodiscard]] std::span<const double> list(std::size_t i) const {
    return std::span(distances).subspan(i * k, k);
  }
  /// Whether the last neighbour's shell is likely to go on beyond the list.
  [[nodiscard]] bool has_shells() const { return ties > 0.2 || tie_share > 0; }

  int k = 0;
  std::vector<std::int64_t> items;
  std::vector<std::int64_t> rows;
  std::vector<std::int64_t> nearest;
  std::vector<double> distances;
  /// The share of consecutive distances that tie.
  double ties = 0;
  /// A grid that was bent or rounded ties only roughly: to within this share of the mean gap.
  double tie_share = 0;
  double dimension = 0;
  /// The share of full cells, if the rows are spaced far more evenly than chance allows; else 0.
  double regularity = 0;

 private:
  /// `kept` is the number of items that are not dropped.
  void look_for_a_grid(const Neighbourhoods& survey, std::int64_t kept);
};

}  // namespace hullscope::detail
