#include "host/api/findings.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "host/base/statistics.hpp"
#include "host/data/random_rows.hpp"
#include "host/hull/distances.hpp"
#include "host/hull/novelty.hpp"
#include "host/hull/verdicts.hpp"
#include "host/search/knn.hpp"

namespace hullscope::detail {
namespace {

/// Runs work that has no partial answer, unless the time limit passes, which then costs only that
/// work. Ranks cannot abandon it together, so once they have begun they finish it.
void if_time_allows(TrainingSet& set, const std::function<void()>& work) {
  CallMonitor& monitor = set.monitor();
  if (set.data().collective().any(monitor.out_of_time())) return;
  const auto restore = [limit = monitor.max_seconds](CallMonitor* own) {
    own->max_seconds = limit;
  };
  const std::unique_ptr<CallMonitor, decltype(restore)> guard(&monitor, restore);
  if (set.data().source()->is_divided()) monitor.max_seconds.reset();
  try {
    work();
  } catch (const TimeLimitExceeded&) {
    return;
  }
}

/// Divides the distances by the summary's radius, sorts them, and returns their quantiles.
std::array<double, 5> relative_quantiles(std::vector<double>& distances,
                                         const DistanceSummary& summary, bool complete) {
  for (double& distance : distances) distance = distance == 0 ? 0 : distance / summary.radius;
  std::array<double, 5> quantiles{};
  for (std::size_t i = 0; i < quantiles.size(); ++i)
    quantiles[i] = complete ? quantile(distances, summary.levels[i]) : not_a_number;
  std::ranges::sort(distances);
  return quantiles;
}

}  // namespace

void find_dominant_rows(const Dataset& data, AnalysisResult& result) {
  std::vector<double> squares =
      Mapper(data.backend(), AffineMap::centring(data)).collect(data, &CoordinateOutputs::norms);
  for (double& length : squares) length *= length;
  const double total = std::accumulate(squares.begin(), squares.end(), 0.0);
  std::vector<double> sorted = squares;
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  std::ranges::nth_element(sorted, middle);
  // A row stands out if it is ten times as far from the mean as the median row, or holds half of
  // the variance by itself.
  const double far = std::min(100 * *middle, total / 2);
  std::vector<std::int64_t> rows;
  double held = 0;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    if (squares[row] <= far) continue;
    rows.push_back(row);
    held += squares[row];
  }
  if (held <= total / 2) return;
  std::ranges::stable_sort(rows, std::greater(), [&](std::int64_t row) { return squares[row]; });
  result.dominant_rows = std::move(rows);
  result.dominant_share = held / total;
}

std::optional<std::int64_t> count_copies(TrainingSet& set, const Dataset& test,
                                         const std::vector<Status>& status) {
  // A copy is never outside, so in a wide space there is seldom anything to search for.
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < test.rows(); ++row) {
    if (status[row] != Status::outside) rows.push_back(row);
  }
  if (rows.empty()) return 0;
  std::optional<std::int64_t> copies;
  if_time_allows(set, [&] {
    const CallMonitor::Interruptible interruptible(set.monitor());
    const Dataset asked = subset(test, rows, test.name());
    NeighbourStore nearest(test.backend(), asked.rows(), 1, {}, {});
    prepare_search(set, Metric::euclidean, asked.rows(), 1)->find(asked, nearest);
    copies = std::ranges::count(nearest.distances.finish(), 0.0);
  });
  return copies;
}

void compare_distances(const Hull& whole, const Dataset& test, const std::vector<Status>& status,
                       const AnalysisOptions& options, AnalysisResult& result) {
  const std::vector<std::int64_t> rows = random_sample(test.rows(), options.distance_sample);
  const Dataset sample = subset(test, rows, "test");
  std::vector<double> distances;
  if (status.empty()) {
    distances = decide_and_measure(whole, sample, options.membership.tolerance).distances;
  } else {
    std::vector<Status> verdicts;
    for (const std::int64_t row : rows) verdicts.push_back(status[row]);
    distances = distances_to_hull(whole, sample, verdicts);
  }
  DistanceSummary& summary = result.relative_distances.emplace();
  summary.radius = whole.space().radius;
  summary.sample = std::move(distances);
  const bool complete =
      std::erase_if(summary.sample, [](double value) { return std::isnan(value); }) == 0;
  summary.quantiles = relative_quantiles(summary.sample, summary, complete);

  std::vector<double>& held_out = summary.held_out_sample;
  // Rows that are all copies of one row leave nothing to hold out.
  if (options.held_out > 0 && summary.radius > 0) {
    if_time_allows(whole.set(), [&] {
      try {
        held_out = prepare_held_out(whole.set(), options.held_out);
      } catch (const InvalidInput&) {
        held_out.clear();
      }
    });
  }
  summary.held_out_quantiles = relative_quantiles(held_out, summary, !held_out.empty());
  if (!complete || held_out.empty()) return;
  const auto novel = std::ranges::count_if(summary.sample, [&](double distance) {
    const auto nearer = std::ranges::lower_bound(held_out, distance) - held_out.begin();
    return static_cast<double>(nearer) / static_cast<double>(held_out.size()) > novel_quantile;
  });
  result.novel_share = static_cast<double>(novel) / static_cast<double>(summary.sample.size());
}

}  // namespace hullscope::detail
