// A row moves the mean ratio through its own list, and by being in the lists of others. Where the
// density is even across a list those pulls cancel, and `independent_items` has the noise that is
// left. A list that holds many of the rows reaches an edge or another cluster, and the pulls then
// dominate. The infinitesimal jackknife (Jaeckel, 1972) sums them for each row.

#include "host/dimension/ratios.hpp"

#include <algorithm>
#include <cmath>

#include "host/base/statistics.hpp"
#include "host/dimension/host_lists.hpp"

namespace hullscope::detail {
namespace {

/// The expected rise of the log of the rows within reach, from neighbour `first` to `last`.
double count_rise(int first, int last) {
  double rise = 0;
  for (int j = first; j < last; ++j) rise += 1.0 / j;
  return rise;
}

}  // namespace

void set_ratio_curve(std::span<const double> logs, Pooled& pooled) {
  constexpr int steps = 40;
  const SampleMoments moments = describe_without_nans(logs);
  const double spread = std::sqrt(moments.variance);
  const double low = std::max(moments.mean - 4 * spread, 0.0);
  const double step = (moments.mean + 4 * spread - low) / steps;
  if (!(step > 0)) return;
  pooled.curve_y.assign(steps + 1, 0);
  for (const double value : logs) {
    const double place = std::max((value - low) / step + 1, 0.0);
    if (place < steps + 1) ++pooled.curve_y[static_cast<int>(place)];
  }
  double below = 0;
  for (double& share : pooled.curve_y) {
    pooled.curve_x.push_back(low + step * static_cast<double>(pooled.curve_x.size()));
    below += share;
    share = below / static_cast<double>(moments.count);
  }
}

double long_list_error(const Neighbourhoods& survey, std::span<const double> logs) {
  const int k = survey.k();
  if (k < 8 || std::int64_t{40} * k < survey.distinct_rows || !survey.anchors.empty()) return 0;
  // One more row within a neighbour's distance brings that neighbour nearer by about the spacing of
  // the distances there, which is averaged over a few of them.
  const int middle = k / 2;
  const int half = std::max(k / 16, 2);
  const double inner_scale = 1 / (middle * count_rise(middle - half, middle + half));
  const double outer_scale = 1 / (k * count_rise(k - 2 * half, k));
  std::vector<double> pulls(survey.size());
  in_host_lists(survey, [&](const HostLists& lists, std::int64_t first) {
    for (std::size_t start = 0; start < lists.rows.size(); start += k) {
      if (std::isnan(logs[first + start / k])) continue;
      const auto distance = [&](int place) { return lists.distances[start + place - 1]; };
      const double inner =
          std::log(distance(middle + half) / distance(middle - half)) * inner_scale;
      const double outer = std::log(distance(k) / distance(k - 2 * half)) * outer_scale;
      for (int j = 0; j < k; ++j)
        pulls[lists.rows[start + j]] += j < middle ? inner - outer : -outer;
    }
  });
  pulls = survey.items_source->collective().sum(std::move(pulls));
  const SampleMoments own = describe_without_nans(logs);
  for (std::size_t row = 0; row < pulls.size(); ++row) {
    pulls[row] += std::isnan(logs[row]) ? own.mean : logs[row];
  }
  const SampleMoments all = describe_without_nans(survey.unless_dropped(pulls, not_a_number));
  return std::sqrt(all.variance * static_cast<double>(all.count)) /
         (own.mean * static_cast<double>(own.count));
}

}  // namespace hullscope::detail
