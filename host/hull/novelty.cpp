// A new row from the training distribution is exchangeable with a held-out training row, so the
// rank of its distance among theirs is uniform. This is conformal calibration (Vovk, Gammerman and
// Shafer, 2005), with the distance to the hull as the score.

#include "host/hull/novelty.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "host/hull/distances.hpp"
#include "host/hull/verdicts.hpp"

namespace hullscope::detail {
namespace {

bool is_undecided(double distance) { return std::isnan(distance); }

/// A solver can leave out one row. So each group of copies is first reduced to one of its rows,
/// which changes the hull that the other groups see by no more than the copies' jitter.
std::vector<double> distances_without_copies(const Hull& hull, const Dataset& asked,
                                             const std::vector<std::int64_t>& rows,
                                             const std::vector<std::vector<std::int64_t>>& copies) {
  const Dataset& data = hull.data();
  std::vector<bool> grouped(data.rows());
  std::set<std::int64_t> representatives;
  std::vector<std::int64_t> excluded;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const auto known = std::ranges::find_if(
        copies[i], [&](std::int64_t row) { return representatives.contains(row); });
    if (known != copies[i].end()) {
      excluded.push_back(*known);
    } else {
      excluded.push_back(grouped[rows[i]] ? -1 : *representatives.insert(rows[i]).first);
    }
    for (const std::int64_t row : copies[i]) grouped[row] = true;
  }
  std::vector<std::int64_t> kept;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    if (!grouped[row] || representatives.contains(row)) kept.push_back(row);
  }
  if (kept.size() < 2) throw InvalidInput("novelty needs at least 2 distinct training rows");
  for (std::int64_t& row : excluded) {
    if (row >= 0) row = std::ranges::lower_bound(kept, row) - kept.begin();
  }
  const Dataset fewer = data.subset(kept, data.name());
  Hull reduced(fewer, hull.space());
  return distances_without(reduced, asked, excluded);
}

}  // namespace

std::vector<double> held_out_distances(Hull& hull, const std::vector<std::int64_t>& rows,
                                       const std::vector<std::vector<std::int64_t>>& copies) {
  const Dataset& data = hull.data();
  const Dataset asked = data.replica(rows, data.name());
  const bool alone =
      std::ranges::all_of(copies, [](const auto& group) { return group.size() == 1; });
  std::vector<double> distances = alone ? distances_without(hull, asked, rows)
                                        : distances_without_copies(hull, asked, rows, copies);
  // A few rows that rounding leaves undecided do not matter, but the time limit picks the hard
  // ones.
  const bool late =
      std::ranges::max(data.ranks().collect(data.backend().monitor().out_of_time() ? 1 : 0)) == 1;
  if (std::erase_if(distances, is_undecided) > 0 && late) {
    throw TimeLimitExceeded("max_seconds passed before the held-out rows were measured");
  }
  if (distances.empty()) throw Error("rounding left every held-out row's distance undecided");
  std::ranges::sort(distances);
  return distances;
}

NoveltyResult measure_novelty(Hull& hull, const Dataset& queries, std::vector<double> held_out) {
  NoveltyResult result;
  result.distances =
      distances_to_hull(hull, queries, decide(hull, queries, std::nullopt, false).status);
  for (const double distance : result.distances) {
    const auto nearer =
        static_cast<double>(std::ranges::lower_bound(held_out, distance) - held_out.begin());
    result.quantiles.push_back(
        is_undecided(distance) ? distance : nearer / static_cast<double>(held_out.size()));
  }
  result.undecided = std::ranges::count_if(result.distances, is_undecided);
  result.held_out_distances = std::move(held_out);
  return result;
}

}  // namespace hullscope::detail
