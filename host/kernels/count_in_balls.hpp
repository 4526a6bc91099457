#pragma once

// The exact half of counting the rows that lie strictly within a ball. Fast arithmetic with a known
// error rules rows out or in, and those in doubt are measured as the neighbour search measures
// them. So a row that is exactly as far away as the neighbour that set the radius is outside.

#include "host/kernels/rank_neighbours.hpp"

namespace hullscope::detail {

/// Float64 products of some centres with a run of rows, both in the scan's coordinates.
struct BallProducts {
  /// Item i's are `count` values from values[i * stride], for the rows from `first` on.
  const double* values = nullptr;
  std::int64_t stride = 0;
  int first = 0;
  int count = 0;
};

/// Item i counts the rows of a block in the ball around row picks[i] of `centres`, from `products`
/// if there are any and otherwise from the scan's `candidates`. If the scan's ceiling does not
/// prove that those are all, it counts none and queues the pick for another attempt.
struct CountInBalls {
  RowBlock centres;
  const int* picks;
  const double* radii;
  /// The lengths of the centres and of the rows, in the scan's coordinates.
  const double* centre_norms;
  const double* row_norms;
  RowBlock rows;
  /// The power of two by which the scan's coordinates are scaled.
  double scale;
  ScanError error;
  /// For each centre, a running count of the rows within its ball, and unless that is null one of
  /// those on its surface. For each row, unless that is null, a flag that it lies in some ball.
  int* counts;
  int* on_surface;
  int* held;
  /// Unless the pointer is null, a running count for each centre within this smaller radius.
  double inner_radius;
  int* inner_counts;
  int* retry_count;
  int* retry_picks;
  ScanLists candidates{};
  BallProducts products{};

  /// Rows are measured this many at a time.
  static constexpr int run = 256;

  [[nodiscard]] std::size_t scratch_bytes() const {
    return sizeof(double) * (rows.width + run) + sizeof(int) * run;
  }

  template <class Team>
  HULLSCOPE_PORTABLE void operator()(Team& team, std::int64_t item, std::byte* scratch) const {
    const int pick = picks[item];
    if (radii[pick] == 0 && on_surface == nullptr) return;
    Ball ball{pick, reinterpret_cast<double*>(scratch)};
    int found = 0;
    if (products.values != nullptr) {
      found = count_by_products(team, ball, item);
    } else if (is_complete(item)) {
      const int listed = candidates.counts[item];
      for (int first = 0; first < listed; first += run) {
        found += measure(team, ball, candidates.rows + item * candidates.keep + first,
                         smaller(int{run}, listed - first));
      }
    } else {
      return team.once([&] { retry_picks[take_ticket(*retry_count)] = pick; });
    }
    team.once([&] {
      counts[pick] += found;
      if (on_surface != nullptr) on_surface[pick] += ball.on_surface;
      if (inner_counts != nullptr) inner_counts[pick] += ball.inner;
    });
  }

  struct Ball {
    int pick;
    /// Room for the centre's values, which are loaded when they are first needed.
    double* centre;
    bool loaded = false;
    int on_surface = 0;
    int inner = 0;
  };

  [[nodiscard]] HULLSCOPE_PORTABLE bool is_complete(std::int64_t item) const {
    const int pick = picks[item];
    const float ceiling = candidates.ceilings[item];
    return ceiling == -float_infinity ||
           ceiling < least_score_within(error, centre_norms[pick], radii[pick] * scale);
  }

  /// Flags and counts those of at most `run` listed rows that are in the ball.
  template <class Team>
  HULLSCOPE_PORTABLE int measure(Team& team, Ball& ball, const int* listed, int count) const {
    if (!ball.loaded) load_row(team, centres, ball.pick, ball.centre);
    ball.loaded = true;
    double* distances = ball.centre + rows.width;
    measure_from(
        team, centres.type, ball.centre, rows, scale, count, [&](int i) { return listed[i]; },
        distances);
    const double radius = radii[ball.pick];
    ball.on_surface += team.count(count, [&](int i) { return distances[i] == radius; });
    ball.inner += team.count(count, [&](int i) { return distances[i] < inner_radius; });
    return count_inside(
        team, count, [&](int i) { return distances[i] < radius; },
        [&](int i) { return listed[i]; });
  }

  /// Counts the i that pass inside(i), and flags each one's row_at(i).
  template <class Team, class Inside, class RowAt>
  HULLSCOPE_PORTABLE int count_inside(Team& team, int count, Inside inside, RowAt row_at) const {
    if (held == nullptr) return team.count(count, inside);
    return team.compact(count, inside,
                        [&](int /*position*/, int i) { raise_flag(held[row_at(i)]); });
  }

  template <class Team>
  HULLSCOPE_PORTABLE int count_by_products(Team& team, Ball& ball, std::int64_t item) const {
    int* doubtful = reinterpret_cast<int*>(ball.centre + rows.width + run);
    const double norm = centre_norms[ball.pick];
    const double room = square(radii[ball.pick] * scale) - square(norm);
    // A row lies this much less deep in the inner ball.
    const double shell = inner_counts == nullptr
                             ? 0
                             : square(radii[ball.pick] * scale) - square(inner_radius * scale);
    // This covers the rounding of the product, of both lengths and of the measured distance. The
    // constant covers squares that underflow.
    const double relative = 4 * (rows.width + 8) * float64_roundoff;
    int found = 0;
    for (int done = 0; done < products.count; done += run) {
      const int first = products.first + done;
      const int count = smaller(int{run}, products.count - done);
      const double* values = products.values + item * products.stride + done;
      const double* norms = row_norms + first;
      const auto depth = [&](int i) { return room + 2 * values[i] - square(norms[i]); };
      const auto doubt = [&](int i) { return relative * square(norm + norms[i]) + 1e-290; };
      const int possible = team.count(count, [&](int i) { return depth(i) >= -doubt(i); });
      if (possible == 0) continue;
      const auto is_doubtful = [&](int i) {
        return smaller(std::fabs(depth(i)), std::fabs(depth(i) - shell)) <= doubt(i);
      };
      const int certain = count_inside(
          team, count, [&](int i) { return (depth(i) > 0) & !is_doubtful(i); },
          [&](int i) { return first + i; });
      found += certain;
      if (inner_counts != nullptr) {
        ball.inner += team.count(count, [&](int i) { return depth(i) - shell > doubt(i); });
      }
      if (certain == possible) continue;
      const int open = team.compact(count, is_doubtful,
                                    [&](int position, int i) { doubtful[position] = first + i; });
      found += measure(team, ball, doubtful, open);
    }
    return found;
  }
};

}  // namespace hullscope::detail
