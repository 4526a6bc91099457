#pragma once

#include <cstdint>
#include <vector>

#include "host/data/dataset.hpp"

namespace hullscope::detail {

/// A set whose rows are the centres of open balls, and how it meets another such set.
struct Balls {
  const Dataset& centres;
  /// One for each row, or none if the set has no balls.
  std::vector<double> radii;
  /// If above 0, each row also has a ball of this radius, which exceeds none of `radii`.
  double inner_radius = 0;
  /// For each row, how many of the other set's rows lie in its ball.
  std::vector<std::int64_t> counts{};
  /// The same for the inner balls, if there are any.
  std::vector<std::int64_t> inner_counts{};
  /// If both sets have balls: for each row, whether it lies in one of the other's.
  std::vector<std::uint8_t> held{};
  /// If only one has: for each row, how many of the other's rows lie on its ball's surface.
  std::vector<std::int64_t> on_surface{};
};

/// Fills the results of both sets, exactly, and reports its progress. The sets are equally
/// wide, and this process has both whole. `expected` is a usual ball's count, and only affects
/// speed.
void count_in_balls(Balls& a, Balls& b, int expected);

}  // namespace hullscope::detail
