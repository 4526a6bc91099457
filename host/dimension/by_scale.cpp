// Denti, Doimo, Laio and Mira, "The generalized ratios intrinsic dimension estimator" (2022). Noise
// raises the estimate at short distances and curvature moves it at long ones, so the dimension is
// read from a plateau between them. One search finds the longest lists and the repeats. Each scale
// then has the first half of the lists of the one above, and the rules of a single Gride estimate.

#include "host/dimension/by_scale.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "host/base/statistics.hpp"
#include "host/data/repeats.hpp"
#include "host/dimension/dimension.hpp"
#include "host/dimension/methods.hpp"
#include "host/kernels/coordinates.hpp"
#include "host/search/knn.hpp"

namespace hullscope::detail {
namespace {

int largest_scale(const DimensionByScaleOptions& options) {
  return static_cast<int>(std::bit_floor(static_cast<unsigned>(options.max_k)));
}

/// Cuts each list to its first half.
void halve_lists(Neighbourhoods& survey) {
  const int k = survey.k() / 2;
  NeighbourStore shorter(survey.backend(), survey.neighbours.queries(), k);
  survey.in_windows(shorter.window_bytes() + 1, 1, [&](NeighbourLists lists, std::int64_t count) {
    const NeighbourStore::Window out = shorter.window({lists.first, count}, true);
    const auto gather = [&]<class T>(const T* from, T* to) {
      survey.backend().launch(GatherRows{from, sizeof(T), k, lists.k, 1, nullptr, to}, {count});
    };
    gather(lists.distances, out.lists.distances);
    gather(lists.rows, out.lists.rows);
    out.save();
  });
  survey.neighbours = std::move(shorter);
  survey.estimate(*survey.data);
}

/// The mean distance to neighbours k / 2 and k.
double mean_distance(const Neighbourhoods& survey, const std::vector<DistanceProfile>& profiles) {
  std::vector<double> distances = survey.unless_dropped(survey.kth_distances, not_a_number);
  for (std::size_t item = 0; item < distances.size(); ++item) {
    distances[item] = (distances[item] + profiles[item].middle) / 2;
  }
  return describe_without_nans(distances).mean;
}

DimensionByScaleResult by_scale_of(TrainingSet& set, const DimensionByScaleOptions& options) {
  const Dataset& data = set.prepare_rows(options.metric);
  const int longest = largest_scale(options);
  const auto search = prepare_search(set, options.metric, data.rows(), longest);
  // The lists are read many times, so they keep their distances however large they are.
  Neighbourhoods survey = survey_rows(data, *search, {data.backend(), data.own(), longest},
                                      options.duplicate_tolerance);
  DimensionByScaleResult result = unmeasured_by_scale(data.rows(), options, "");
  result.duplicates = std::ranges::count(survey.dropped, 1);
  for (std::size_t scale = result.k.size(); scale-- > 0;) {
    if (survey.k() > result.k[scale]) halve_lists(survey);
    if (!options.duplicate_tolerance) leave_out_stranded_rows(survey);
    Distortion distortion;
    distortion.measure(survey, *search);
    Estimators estimators(survey, distortion);
    if (const auto found = estimators.estimate(DimensionMethod::gride, Pooling::harmonic).pooled) {
      result.values[scale] = found->value;
      // The intervals no longer cover once a list holds most of the rows.
      const bool covers = std::int64_t{2} * survey.k() <= survey.distinct_rows;
      result.std_errors[scale] = covers ? found->std_error : not_a_number;
    }
    result.distances[scale] = mean_distance(survey, estimators.profiles());
  }
  return result;
}

}  // namespace

void check_by_scale_options(const DimensionByScaleOptions& options) {
  if (options.max_k < 2) {
    throw InvalidInput(fmt::format("max_k must be at least 2, not {}", options.max_k));
  }
  check_neighbourhoods(largest_scale(options), options.duplicate_tolerance);
}

DimensionByScaleResult measure_dimension_by_scale(TrainingSet& set,
                                                  const DimensionByScaleOptions& options) {
  check_by_scale_options(options);
  const Dataset& data = set.data();
  if (largest_scale(options) >= data.rows()) {
    throw InvalidInput(
        fmt::format("max_k = {} is too large: it must be below the number of rows, which is {}",
                    options.max_k, data.rows()));
  }
  const CallMonitor::Interruptible interruptible(set.monitor());
  // This names a zero row by its number among all the rows.
  set.prepare_rows(options.metric);
  DimensionByScaleResult result;
  if (const std::optional<Repeats> repeats = find_many_repeats(data)) {
    // The estimates leave repeats out, so they need not be searched.
    require_more_rows(largest_scale(options), std::ssize(repeats->originals), "distinct rows");
    TrainingSet fewer = set.derive([&] { return subset(data, repeats->originals, data.name()); });
    result = by_scale_of(fewer, options);
    result.duplicates += data.rows() - std::exchange(result.rows, data.rows());
  } else {
    result = by_scale_of(set, options);
  }
  if (std::ranges::all_of(result.values, [](double value) { return std::isnan(value); })) {
    throw InvalidInput(fmt::format(
        "no scale up to k = {} has an estimate: the neighbours are equally far to within the "
        "values' "
        "rounding, as in a lattice or one-hot rows; a larger max_k may reach past the ties",
        largest_scale(options)));
  }
  return set.stamped(std::move(result));
}

DimensionByScaleResult unmeasured_by_scale(std::int64_t rows,
                                           const DimensionByScaleOptions& options,
                                           std::string note) {
  DimensionByScaleResult result;
  for (int k = 2; k <= largest_scale(options); k *= 2) result.k.push_back(k);
  result.values = result.std_errors = result.distances = std::vector(result.k.size(), not_a_number);
  result.rows = rows;
  result.metric = options.metric;
  result.note = std::move(note);
  return result;
}

}  // namespace hullscope::detail
