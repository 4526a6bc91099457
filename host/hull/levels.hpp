#pragma once

#include <optional>
#include <span>
#include <vector>

#include "host/hull/verdicts.hpp"

namespace hullscope::detail {

/// One set's hull in one of several nested subspaces, and the queries' verdicts there.
struct Level {
  const Hull* hull = nullptr;
  /// Whether `verdicts` must be complete, with its tolerance, and not only have the statuses.
  bool in_full = false;
  /// Whether to find certificates, for which every query is solved.
  bool certificates = false;
  Verdicts verdicts;
};

/// Fills each level's verdicts, solving only the queries that the other levels leave open. The
/// hulls are those of one set, in any order. It is a collective.
void decide_levels(std::span<Level> levels, const Dataset& queries,
                   std::optional<double> tolerance);

}  // namespace hullscope::detail
