#pragma once

#include <vector>

#include "host/frame/subspace.hpp"
#include "hullscope/membership.hpp"

namespace hullscope::detail {

/// One query's projection onto a hull, on the caller's own values.
struct ExactProjection {
  /// Its row among the queries.
  std::int64_t query = 0;
  /// It starts as a guess at the nearest point, if there is one, and ends as the witness.
  Certificate witness;
  /// A row to leave out of the hull, or -1.
  std::int64_t excluded_row = -1;
  Status status = Status::undecided;
  /// For an outside query, if the distance was wanted.
  double distance = 0;
};

/// How far a value of a witness's row, and of a query, may be moved by their rounding.
struct WitnessTolerance {
  /// For verdicts: two roundings of each, and the noise of flat rows.
  WitnessTolerance(const Dataset& data, const Subspace& space, const Dataset& asked);
  /// For distances, which take the values as they are.
  explicit WitnessTolerance(int width);

  ValueErrors rows;
  std::vector<double> queries;
};

/// Each decides this rank's projections, which may be none, and is a collective. Those that the
/// time limit or rounding stops stay undecided.
void settle_verdicts(const Dataset& data, const Subspace& space, const Dataset& queries,
                     std::vector<ExactProjection>& projections);
void settle_distances(const Dataset& data, const Subspace& space, const Dataset& queries,
                      std::vector<ExactProjection>& projections);

}  // namespace hullscope::detail
