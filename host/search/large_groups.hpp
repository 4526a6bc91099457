#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "host/kernels/list_gap.hpp"
#include "host/search/search.hpp"

namespace hullscope::detail {

/// How the rows of a group differ from each other.
enum class Spread : std::uint8_t {
  /// In every direction, as jitter does, or in a way that the group is too small to show.
  noise,
  /// By no more than rounding or embedding an item again explains.
  rounding,
  /// Within a few directions, so that the group resolves a dimension of its own.
  manifold,
};

/// Rows with a gap around them.
struct LargeGroup {
  /// As one of the rows sees it. `inner` is 0 if they are exact copies.
  Gap gap;
  /// Ascending.
  std::vector<std::int64_t> rows;
  Spread spread = Spread::noise;
};

/// Whether a group has so many of a set's rows that it may be the body of the data.
inline bool may_be_body(const Gap& gap, std::int64_t rows) { return 8 * gap.size >= rows; }

struct LargeGroups {
  std::vector<LargeGroup> groups;
  /// For each seed, its place in `groups`, or -1.
  std::vector<std::int64_t> of_seed;
};

/// Finds the gaps that lie beyond the neighbour lists of the ascending rows `seeds`. Each list held
/// `known` rows, counting the seed, and ended at its `reach`. `search` leaves out the rows marked
/// in `dropped`, which may be empty. All ranks must call this together, and get the same result.
LargeGroups find_large_groups(const Dataset& data, const NeighbourSearch& search,
                              std::span<const std::uint8_t> dropped,
                              std::span<const std::int64_t> seeds, const std::vector<double>& reach,
                              std::int64_t known);

}  // namespace hullscope::detail
