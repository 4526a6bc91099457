#include "host/dimension/reference_balls.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/kernels/ball_rows.hpp"

namespace hullscope::detail {
namespace {

/// Only means over the rows are wanted, and this many leave them far less noise than bias.
constexpr std::int64_t most_searched = 8192;

/// The rows of a range, or with `numbers` those rows.
HeldRows draw(Backend& backend, const ReferenceBall& ball, Range range,
              const std::int64_t* numbers = nullptr) {
  HeldRows held;
  held.copy = Buffer<std::byte>(backend, sizeof(double) * ball.dimension * range.count);
  held.block = {held.copy.data(), ElementType::float64, static_cast<int>(range.count),
                ball.dimension, ball.dimension};
  backend.launch(DrawBallRows{ball.seed, ball.dimension, numbers, range.first,
                              reinterpret_cast<double*>(held.copy.data())},
                 {range.count});
  return held;
}

/// The lists of some of the ball's rows among the others.
HostLists neighbours_in(Backend& backend, const ReferenceBall& ball, Range asked, int length) {
  const HeldRows asked_rows = draw(backend, ball, asked);
  const Dataset queries(backend, asked_rows.view(backend), "the ball");
  if (asked.count == ball.rows) {
    NeighbourStore lists(backend, asked, length);
    NeighbourSearch(queries, asked.count, length).join(lists);
    return lists.download(asked);
  }
  // A block's search takes several times as much memory as its rows.
  const std::int64_t size =
      backend.batch_size(ball.rows, 4 * sizeof(double) * (ball.dimension + 8));
  HostLists lists = HostLists::within(std::vector(asked.count, infinity), length + 1);
  for (std::int64_t first = 0; first < ball.rows; first += size) {
    const HeldRows rows = draw(backend, ball, {first, std::min(size, ball.rows - first)});
    const Dataset block(backend, rows.view(backend), "the ball");
    HostLists found = NeighbourSearch(block, asked.count, length + 1).lists_of(queries, length + 1);
    for (std::int64_t& row : found.rows) row += row == RankNeighbours::no_row ? 0 : first;
    lists.merge(found);
  }
  // Each row is first in its own list.
  HostLists others{{}, {}, static_cast<std::size_t>(length)};
  for (std::size_t entry = 0; entry < lists.rows.size(); ++entry) {
    if (entry % lists.k == 0) continue;
    others.distances.push_back(lists.distances[entry]);
    others.rows.push_back(lists.rows[entry]);
  }
  return others;
}

}  // namespace

std::vector<RatioAndAngles> survey_ball(Backend& backend, Collective& collective,
                                        const ReferenceBall& ball, int k) {
  backend.monitor().begin_stage(fmt::format("ball of dimension {}", ball.dimension));
  const auto take = [&](std::span<const std::int64_t> numbers) {
    const Buffer<std::int64_t> uploaded(backend, std::vector(numbers.begin(), numbers.end()));
    return draw(backend, ball, {0, std::ssize(numbers)}, uploaded.data());
  };
  const Range own = collective.share(std::min(ball.rows, most_searched));
  const std::int64_t size = backend.batch_size(
      own.count, pair_bytes(k + 1, sizeof(double) * ball.dimension), Share::whole);
  std::vector<RatioAndAngles> seen;
  for (std::int64_t first = own.first; first < own.end(); first += size) {
    std::vector<std::int64_t> rows(std::min(size, own.end() - first));
    std::iota(rows.begin(), rows.end(), first);
    const HostLists lists = neighbours_in(backend, ball, {first, std::ssize(rows)}, k + 1);
    const std::vector<PairSums> angles =
        sum_pairs(backend, PairStatistic::angles, lists, k, rows, take);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double* distances = &lists.distances[i * lists.k];
      seen.push_back({std::log(distances[k] / distances[0]), angles[i]});
    }
  }
  return collective.concatenate(std::move(seen));
}

}  // namespace hullscope::detail
