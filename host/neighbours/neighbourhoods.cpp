#include "host/neighbours/neighbourhoods.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "host/neighbours/dimension.hpp"
#include "host/theory/statistics.hpp"

namespace hullscope::detail {
namespace {

/// The weights of `CoarseRounding`, if the values are as short as half precision's. A distance
/// feels only the rounding along its own direction, in which each column has about its share of the
/// extent.
std::vector<double> half_precision_weights(const Dataset& data) {
  std::vector<double> weights;
  if (data.digits() != 8 && data.digits() != 11) return weights;
  for (const Column& column : data.columns()) {
    const double share =
        column.roundoff > 0 && column.deviation > 0 ? column.deviation / data.extent() : 0;
    weights.push_back(std::ldexp(6 * share, -data.digits()));
  }
  return weights;
}

/// Whether ties explain the gaps within the coarse width. By chance, at most half of the gaps
/// within twice that width would be, and far fewer if k is large.
bool has_coarse_ties(const std::vector<LocalEstimate>& estimates, int k) {
  std::int64_t excess = 0;
  for (const LocalEstimate& estimate : estimates) {
    if (estimate.coarse_gap <= 2) excess += estimate.coarse_gap <= 1 ? 1 : -3;
  }
  return excess * (k - 1) > 16;
}

/// Drops the rows that have an earlier row too near, and says whether there were any. A row with
/// more repeats than its list holds may take several calls, with new lists between them.
bool drop_repeats(Neighbourhoods& survey, double tolerance) {
  double nearest = infinity;
  double farthest = 0;
  for (std::size_t row = 0; row < survey.size(); ++row) {
    const LocalEstimate& estimate = survey.estimates[row];
    if (survey.dropped[row] != 0) continue;
    nearest = std::min(nearest, estimate.among_copies ? 0 : estimate.earlier_distance);
    if (!estimate.among_copies) farthest = std::max(farthest, estimate.kth_distance);
  }
  if (nearest > tolerance * farthest) return false;
  const double radius = survey.repeat_radius(tolerance);
  const std::size_t before = survey.twins.size();
  for (std::size_t row = 0; row < survey.size(); ++row) {
    const LocalEstimate& estimate = survey.estimates[row];
    const double limit = estimate.among_copies ? estimate.kth_distance : 0;
    if (survey.dropped[row] != 0 || estimate.earlier_distance > std::max(radius, limit)) continue;
    survey.dropped[row] = 1;
    survey.twins.emplace_back(row, estimate.earlier_row);
  }
  return survey.twins.size() > before;
}

/// The dropped rows that differ from their twins. A dropped row keeps the list that it was dropped
/// by, so its estimate still has that distance.
std::int64_t count_inexact(const Neighbourhoods& survey) {
  return std::ranges::count_if(survey.twins, [&](const auto& twin) {
    return survey.estimates[twin.first].earlier_distance > 0;
  });
}

[[noreturn]] void report_merging(const Neighbourhoods& survey, std::int64_t merged,
                                 const std::string& outcome) {
  throw InvalidInput(
      fmt::format("{} of the {} rows differ from others by so little that they count as repeats, "
                  "{}; if they are "
                  "distinct points in tight clusters, as after a confident softmax, set "
                  "duplicate_tolerance to 0",
                  merged, survey.size(), outcome));
}

/// Copies of a row are much nearer to each other than to any other row. Where no such gap surrounds
/// the merged rows, they were the dense core of a cluster, and what is left is not the data.
void require_gaps(const Neighbourhoods& survey) {
  const auto inexact = count_inexact(survey);
  const auto distinct = std::ranges::count(survey.dropped, 0) + inexact;
  if (inexact <= distinct / 10) return;
  std::vector<std::int64_t> merged(survey.size());
  std::vector<double> steps(survey.size());
  for (const auto& [row, twin] : survey.twins) steps[row] = survey.estimates[row].earlier_distance;
  for (auto twin = survey.twins.rbegin(); twin != survey.twins.rend(); ++twin) {
    const auto [row, earlier] = *twin;
    merged[earlier] += merged[row] + (steps[row] > 0 ? 1 : 0);
    steps[earlier] = std::max(steps[earlier], steps[row]);
  }
  const std::vector<DistanceProfile> profiles = survey.profiles();
  std::int64_t doubtful = 0;
  for (std::size_t row = 0; row < survey.size(); ++row) {
    if (survey.dropped[row] == 0 && profiles[row].first < 100 * steps[row]) doubtful += merged[row];
  }
  if (doubtful > distinct / 10)
    report_merging(survey, inexact, "but no gap sets them apart from the rest");
}

/// The kept rows that have a dropped one among their neighbours.
std::vector<std::uint8_t> stale_rows(const Neighbourhoods& survey) {
  const std::vector<double> share =
      survey.average_over_neighbours({survey.dropped.begin(), survey.dropped.end()});
  std::vector<std::uint8_t> stale(survey.size());
  for (std::size_t row = 0; row < stale.size(); ++row) {
    stale[row] = survey.dropped[row] == 0 && share[row] > 0 ? 1 : 0;
  }
  return stale;
}

/// What launch(lists, their number, out) writes for each item.
template <class T>
std::vector<T> for_each_item(const Neighbourhoods& survey, auto launch) {
  std::vector<T> values(survey.neighbours.queries().count);
  survey.in_windows(sizeof(T), 1, [&](NeighbourLists lists, std::int64_t count) {
    const Buffer<T> out(survey.backend(), count);
    launch(lists, count, out.data());
    survey.backend().copy(&values[lists.first - survey.neighbours.queries().first], out.data(),
                          sizeof(T) * count);
  });
  return survey.ranks->concatenate(std::move(values));
}

}  // namespace

Neighbourhoods::Neighbourhoods(const Dataset& data, const Dataset& items, int k)
    : data(&data),
      ranks(items.division().ranks()),
      neighbours(data.backend(), items.own(), k),
      dropped(items.rows()) {}

void Neighbourhoods::in_windows(
    std::size_t bytes, std::int64_t unit,
    const std::function<void(NeighbourLists, std::int64_t)>& use) const {
  const Range own = neighbours.queries();
  const std::int64_t size = unit * backend().batch_size(divide_up(own.count, unit),
                                                        unit * (bytes + neighbours.window_bytes()));
  for (std::int64_t first = own.first; first < own.end(); first += size) {
    const std::int64_t count = std::min(size, own.end() - first);
    use(neighbours.window({first, count}).lists, count);
  }
}

void Neighbourhoods::estimate(const Dataset& items, double tolerance, std::optional<bool> ties) {
  std::vector<double> roundoff;
  std::vector<double> means;
  double largest_rounding = 0;
  for (const Column& column : data->columns()) {
    roundoff.push_back(column.roundoff);
    means.push_back(column.mean);
    largest_rounding = std::hypot(largest_rounding, column.roundoff * column.magnitude);
  }
  const Buffer<double> column_roundoff(backend(), roundoff);
  const Buffer<double> centre(backend(), means);
  const std::vector<double> weights = half_precision_weights(*data);
  const Buffer<double> coarse_weights(backend(), weights);
  // Six decimal digits leave no trace in the bits, but a gap this small means an estimate above
  // 10,000. The rest is for the step to the neighbour, whose values round too.
  double step = 0;
  for (std::size_t c = 0; c < weights.size(); ++c) {
    if (weights[c] > 0)
      step = std::hypot(step, weights[c] * data->columns()[c].deviation / data->extent());
  }
  const auto run = [&](bool with_ties) {
    coarse_ties = with_ties;
    estimates.resize(items.own().count);
    items.in_slices(
        4 * sizeof(LocalEstimate) + neighbours.window_bytes(), [&](const RowBlock& block) {
          const NeighbourStore::Window window = neighbours.window({block.first, block.count});
          const Buffer<LocalEstimate> out(backend(), block.count);
          const EstimateLocalDimension kernel{block,
                                              window.lists,
                                              column_roundoff.data(),
                                              largest_rounding,
                                              centre.data(),
                                              data->extent(),
                                              std::min(tolerance / 100, 1e-5),
                                              {coarse_weights.data(), 1e-4 + step, coarse_ties},
                                              out.data()};
          backend().launch(kernel, {block.count, kernel.scratch_bytes()});
          backend().copy(&estimates[block.first - items.own().first], out.data(),
                         sizeof(LocalEstimate) * block.count);
        });
    estimates = ranks->concatenate(std::move(estimates));
  };
  run(ties.value_or(false));
  if (!ties && has_coarse_ties(estimates, k())) run(true);
}

double Neighbourhoods::repeat_radius(double tolerance) const {
  std::vector<double> reach;
  reach.reserve(size());
  for (std::size_t item = 0; item < size(); ++item) {
    if (dropped[item] == 0 && !estimates[item].among_copies) {
      reach.push_back(estimates[item].kth_distance);
    }
  }
  return reach.empty() ? 0 : tolerance * quantile(reach, 0.5);
}

std::vector<DistanceProfile> Neighbourhoods::profiles() const {
  return for_each_item<DistanceProfile>(
      *this, [&](NeighbourLists lists, std::int64_t count, DistanceProfile* out) {
        backend().launch(ProfileDistances{lists, out}, {count});
      });
}

std::vector<double> Neighbourhoods::average_over_neighbours(
    const std::vector<double>& values) const {
  const bool on_host = backend().traits().cuda_device == host_memory;
  const Buffer<double> uploaded = on_host ? Buffer<double>() : Buffer<double>(backend(), values);
  const Buffer<std::int64_t> rows(backend(), anchors);
  return for_each_item<double>(*this, [&](NeighbourLists lists, std::int64_t count, double* out) {
    backend().launch(AverageOverNeighbours{lists, on_host ? values.data() : uploaded.data(),
                                           rows.data(), std::ssize(anchors), out},
                     {count});
  });
}

Neighbourhoods survey_rows(const Dataset& data, const NeighbourSearch& search, int k,
                           double tolerance) {
  Neighbourhoods survey(data, data, k);
  search.join(survey.neighbours);
  survey.estimate(data, tolerance);
  while (drop_repeats(survey, tolerance)) {
    const std::int64_t left = data.rows() - std::ssize(survey.twins);
    const auto inexact = count_inexact(survey);
    require_more_rows(k, left + inexact, "distinct rows");
    if (left <= k)
      report_merging(survey, inexact,
                     fmt::format("which leaves {} distinct rows, too few for k = {}", left, k));
    search.without(survey.dropped).join_again(stale_rows(survey), survey.neighbours);
    survey.estimate(data, tolerance);
  }
  std::ranges::sort(survey.twins);
  // A larger tolerance is a choice to merge rows that have no gap.
  if (tolerance <= default_duplicate_tolerance) require_gaps(survey);
  return survey;
}

void require_more_rows(int k, std::int64_t rows, const char* kind) {
  if (k < rows) return;
  throw InvalidInput(fmt::format(
      "k = {} is too large: it must be below the number of {}, which is {}", k, kind, rows));
}

}  // namespace hullscope::detail
