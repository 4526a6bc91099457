// A new row from the training distribution is exchangeable with a held-out training row, so the
// rank of its distance among theirs is uniform. This is conformal calibration (Vovk, Gammerman and
// Shafer, 2005), with the distance to the hull as the score.

#include "host/hull/novelty.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "host/data/random_rows.hpp"
#include "host/hull/distances.hpp"
#include "host/hull/verdicts.hpp"
#include "host/search/near_copies.hpp"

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
  TrainingSet fewer = hull.set().derive([&] { return subset(data, kept, data.name()); });
  return distances_without(Hull(fewer, hull.space()), asked, excluded);
}

/// The distances of some random training rows to the hull of the others, ascending.
struct HeldOut {
  std::vector<double> distances;
};

/// A row leaves together with its copies and near-copies, since a new row has none in the training
/// set.
HeldOut measure_held_out(TrainingSet& set, int count) {
  const Dataset& data = set.data();
  const std::vector<std::int64_t> rows = random_sample(data.rows(), count);
  set.monitor().begin_stage("neighbours");
  const auto copies = [&] {
    const CallMonitor::Interruptible interruptible(set.monitor());
    // A search for so few rows needs less preparation than one that is kept for later calls.
    return near_copies_of(data, NeighbourSearch(data, std::ssize(rows), 20), rows);
  }();
  const Hull& hull = prepare_hull(set);
  const Dataset asked = replica(data, rows, data.name());
  const bool alone =
      std::ranges::all_of(copies, [](const auto& group) { return group.size() == 1; });
  std::vector<double> distances = alone ? distances_without(hull, asked, rows)
                                        : distances_without_copies(hull, asked, rows, copies);
  // A few rows that rounding leaves undecided do not matter, but the time limit picks the hard
  // ones.
  const bool late = data.collective().any(set.monitor().out_of_time());
  if (std::erase_if(distances, is_undecided) > 0 && late) {
    throw TimeLimitExceeded("max_seconds passed before the held-out rows were measured");
  }
  if (distances.empty()) throw Error("rounding left every held-out row's distance undecided");
  std::ranges::sort(distances);
  return {std::move(distances)};
}

void require_held_out(const TrainingSet& set, int count) {
  if (count < 1) throw InvalidInput(fmt::format("held_out must be at least 1, not {}", count));
  if (set.data().rows() < 2) throw InvalidInput("novelty needs at least 2 training rows");
}

}  // namespace

const std::vector<double>& prepare_held_out(TrainingSet& set, int count) {
  require_held_out(set, count);
  const auto measure = [&] { return measure_held_out(set, count); };
  return set.cache().keep({static_cast<double>(count)}, measure).distances;
}

void adopt_held_out(TrainingSet& set, int count, std::vector<double> distances) {
  require_held_out(set, count);
  const auto is_distance = [](double value) { return value >= 0; };
  if (distances.empty() || !std::ranges::all_of(distances, is_distance) ||
      !std::ranges::is_sorted(distances)) {
    throw InvalidInput("the held-out distances must be one or more numbers that ascend from 0 up");
  }
  set.cache().keep({static_cast<double>(count)}, [&] { return HeldOut{std::move(distances)}; });
}

NoveltyResult measure_novelty(TrainingSet& set, MatrixView queries, const NoveltyOptions& options) {
  require_held_out(set, options.held_out);
  const Dataset asked = set.load_queries(queries, "queries");
  const std::vector<double>& held_out = prepare_held_out(set, options.held_out);
  const Hull& hull = prepare_hull(set);
  NoveltyResult result;
  result.distances =
      distances_to_hull(hull, asked, decide(hull, asked, std::nullopt, false).status);
  for (const double distance : result.distances) {
    const auto nearer =
        static_cast<double>(std::ranges::lower_bound(held_out, distance) - held_out.begin());
    result.quantiles.push_back(
        is_undecided(distance) ? distance : nearer / static_cast<double>(held_out.size()));
  }
  result.undecided = std::ranges::count_if(result.distances, is_undecided);
  result.held_out_distances = held_out;
  return set.stamped(std::move(result));
}

}  // namespace hullscope::detail
