#pragma once

#include <vector>

#include "host/dimension/neighbour_pairs.hpp"

namespace hullscope::detail {

/// What DANCo sees of a row that has k + 1 neighbours.
struct RatioAndAngles {
  /// log(T_(k + 1) / T_1).
  double log_ratio;
  /// `PairStatistic::angles`, of the first k.
  PairSums angles;
};

/// A uniform sample of a ball.
struct ReferenceBall {
  int dimension;
  std::int64_t rows;
  std::uint64_t seed;
};

/// Those of the ball's rows, or if they are many, of several thousand that are searched against all
/// of them. The ball is never held whole. The processes of `collective` divide the work.
std::vector<RatioAndAngles> survey_ball(Backend& backend, Collective& collective,
                                        const ReferenceBall& ball, int k);

}  // namespace hullscope::detail
