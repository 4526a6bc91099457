// Grassberger and Procaccia, "Measuring the strangeness of strange attractors" (1983). The share
// C(r) of the pairs of rows that are nearer than r grows as r to the power of the dimension. The
// slope is taken between the median distances to neighbours k / 2 and k.
//
// A list that reaches to the outer distance has all of its row's pairs. Only the pairs of two
// *crowded* rows, whose lists end sooner, must be counted afresh, and at most half of the rows are
// crowded. One pass counts those for both distances.

#include "host/dimension/correlation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "host/base/linear_algebra.hpp"
#include "host/base/statistics.hpp"
#include "host/comparison/balls.hpp"
#include "host/dimension/host_lists.hpp"

namespace hullscope::detail {
namespace {

/// The ordered pairs within the inner and the outer radius.
using PairCounts = Eigen::Array2d;

/// For each radius, which ascend, the ordered pairs within it. For the last two, pairs of crowded
/// rows are left out. Every list reaches to the others. It is a collective.
std::vector<double> listed_pairs(const Neighbourhoods& survey, const std::vector<double>& radii) {
  const std::size_t k = survey.k();
  std::vector<double> pairs(radii.size());
  in_host_lists(survey, [&](const HostLists& lists, std::int64_t first) {
    for (std::size_t entry = 0; entry < lists.rows.size(); ++entry) {
      const std::size_t row = first + entry / k;
      if (survey.dropped[row] != 0) continue;
      for (std::size_t i = radii.size(); i-- > 0 && lists.distances[entry] < radii[i];) {
        // The list of a crowded neighbour is not read, so this entry stands for both.
        const double reach = i + 2 < radii.size() ? 0 : radii.back();
        if (survey.kth_distances[row] < reach) continue;
        pairs[i] += survey.kth_distances[lists.rows[entry]] < reach ? 2 : 1;
      }
    }
  });
  return survey.items_source->collective().sum(std::move(pairs));
}

/// The pairs of one of the `centres` and one of this process's rows among `others`. It is a
/// collective.
PairCounts pairs_between(const Dataset& centres, const Dataset& data,
                         std::span<const std::int64_t> others, double inner, double outer,
                         int expected) {
  if (others.empty()) return PairCounts::Zero();
  const Dataset divided = subset_for_search(data, others);
  if (divided.own().count == 0) return PairCounts::Zero();
  const Dataset own(
      {data.backend(), std::make_shared<RowSource>(divided.source()->store(), data.name()),
       data.name(), data.is_normalised()},
      data.statistics());
  Balls balls{centres, std::vector(centres.rows(), outer), inner};
  Balls rows{own, {}};
  count_in_balls(balls, rows, expected);
  const auto sum = [](const auto& counts) {
    return static_cast<double>(std::reduce(counts.begin(), counts.end()));
  };
  return {sum(balls.inner_counts), sum(balls.counts)};
}

/// The pairs of two crowded rows. It is a collective.
PairCounts crowded_pairs(const Neighbourhoods& survey, double inner, double outer) {
  const Dataset& data = *survey.data;
  std::vector<std::int64_t> crowded;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    if (survey.dropped[row] == 0 && survey.kth_distances[row] < outer) crowded.push_back(row);
  }
  // Each part meets only itself and the later rows, which saves nearly half of the work. Every
  // process holds a part whole, so it has at most 256 MB.
  const std::size_t size =
      std::min(std::max<std::size_t>(1024, divide_up(crowded.size(), std::size_t{6})),
               divide_up(std::size_t{1} << 28U, data.stored_bytes()));
  PairCounts pairs = PairCounts::Zero();
  for (std::span<const std::int64_t> rest = crowded; !rest.empty();) {
    const auto part = rest.first(std::min(size, rest.size()));
    const std::size_t number = (crowded.size() - rest.size()) / size + 1;
    rest = rest.subspan(part.size());
    const Dataset centres = replica_for_search(data, part);
    data.backend().monitor().begin_stage(
        fmt::format("pairs, part {} of {}", number, divide_up(crowded.size(), size)));
    pairs += 2 * pairs_between(centres, data, rest, inner, outer, survey.k());
    pairs += pairs_between(centres, data, part, inner, outer, survey.k());
  }
  // Each row is in its own ball.
  const std::vector<double> all = data.collective().sum(std::vector{pairs[0], pairs[1]});
  return PairCounts(all[0], all[1]) - static_cast<double>(crowded.size());
}

}  // namespace

Pooled fit_correlation_integral(const Surveyed& given) {
  const Neighbourhoods& survey = given.survey;
  if (!survey.anchors.empty()) {
    throw InvalidInput("corr_int counts the pairs among all the rows, so it takes no anchors");
  }
  const std::vector<DistanceProfile> profiles = survey.profiles();
  std::vector<double> middles;
  std::vector<double> lasts;
  double nearest = infinity;
  for (std::size_t row = 0; row < survey.size(); ++row) {
    if (survey.dropped[row] != 0) continue;
    nearest = std::min(nearest, profiles[row].second);
    middles.push_back(profiles[row].middle);
    lasts.push_back(survey.kth_distances[row]);
  }
  const double inner = quantile(middles, 0.5);
  const double outer = quantile(lasts, 0.5);
  // Up to the shortest list's end no row is crowded, so more points of the curve cost nothing.
  const double free = std::min(std::ranges::min(lasts), inner);
  std::vector<double> radii;
  for (int i = 1; i <= 4 && nearest < free; ++i) {
    radii.push_back(std::min(nearest * std::pow(free / nearest, i / 4.0), free));
  }
  if (free == inner && !radii.empty()) radii.pop_back();
  radii.insert(radii.end(), {inner, outer});

  std::vector<double> pairs = listed_pairs(survey, radii);
  const PairCounts crowded = crowded_pairs(survey, inner, outer);
  const double fewer = pairs.end()[-2] += crowded[0];
  const double more = pairs.back() += crowded[1];
  if (!(fewer > 0 && outer - inner > finite_median(survey.tie_widths))) {
    throw InvalidInput(fmt::format(
        "corr_int has no estimate: most rows' first {} neighbours, or the next {}, are equally far "
        "from them, as in a lattice or one-hot rows; a larger k may reach past the tie",
        survey.k() / 2, survey.k() - survey.k() / 2));
  }
  const auto rows = static_cast<double>(lasts.size());
  for (double& count : pairs) count /= rows * (rows - 1);
  return {.value = std::log(more / fewer) / std::log(outer / inner),
          .std_error = not_a_number,
          .curve_x = std::move(radii),
          .curve_y = std::move(pairs)};
}

}  // namespace hullscope::detail
