#include "host/dimension/dimension.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "host/backend/output.hpp"
#include "host/base/limits.hpp"
#include "host/data/random_rows.hpp"
#include "host/dimension/method_table.hpp"
#include "host/dimension/methods.hpp"
#include "host/dimension/pca_rules.hpp"
#include "host/search/knn.hpp"
#include "hullscope/json.hpp"

namespace hullscope::detail {
namespace {

Neighbourhoods survey_for(const Dataset& data, const NeighbourSearch& search,
                          const DimensionOptions& options) {
  const std::optional<double> tolerance = options.duplicate_tolerance;
  if (!options.anchors || *options.anchors >= data.rows()) {
    return survey_rows(data, search, neighbours_needed(options), tolerance);
  }
  std::vector<std::int64_t> anchors = random_rows(data.rows(), *options.anchors, options.seed);
  std::ranges::sort(anchors);
  return survey_anchors(data, search, std::move(anchors), neighbours_needed(options), tolerance);
}

void require_no_fault(Distortion::Fault fault, DimensionMethod method, int k) {
  if (fault == Distortion::Fault::none) return;
  const std::string remedy = method_of(method).distorted_as == DimensionMethod::twonn
                                 ? "mle or gride"
                                 : fmt::format("a k well above {}", k);
  if (fault == Distortion::Fault::rounding) {
    throw InvalidInput(fmt::format(
        "{} would be far off: the rounding of the values, to half-precision, whole numbers or "
        "a few decimals, is nearly as coarse as the distances between neighbours. Use the values "
        "before they were rounded, or look farther with fewer rows or {}",
        name_of(method), remedy));
  }
  throw InvalidInput(fmt::format(
      "{} would be far off: the rows lie on a grid, as in a lattice or after rounding to "
      "half-precision or whole numbers, so many neighbours are equally far; mle allows for that",
      name_of(method)));
}

[[noreturn]] void report_no_estimate(const DimensionResult& result) {
  const std::string_view method = name_of(result.method);
  if (!result.anchor_rows.empty() && result.undefined == 0) {
    throw InvalidInput(fmt::format("{} of the {} anchors repeat earlier rows; ask for more anchors",
                                   result.duplicates, result.anchor_rows.size()));
  }
  if (result.method == DimensionMethod::mle || result.method == DimensionMethod::mom ||
      !uses_distances_alone(result.method)) {
    throw InvalidInput(fmt::format(
        "no row has a defined dimension: each row's {} nearest neighbours are equally far from it, "
        "as in a lattice or one-hot rows; a larger k may reach past the tie",
        result.k));
  }
  const bool two = result.method == DimensionMethod::twonn;
  throw InvalidInput(fmt::format(
      "{} has no fair sample to work with: for {} rows, neighbours {} and {} are equally far to "
      "within the values' rounding, as in a lattice, one-hot rows, or half-precision or whole "
      "numbers too coarse for rows this close; mle with a larger k may reach past the tie",
      method, result.undefined, two ? 1 : result.k / 2, two ? 2 : result.k));
}

/// The estimate of a method that has a `Method::local`, whose values go to `local`, or a `fit`.
Estimators::Estimate estimate_by_table(const Surveyed& given, const Distortion& distortion,
                                       std::vector<double>& local) {
  const Neighbourhoods& survey = given.survey;
  const Method method = method_of(given.options.method);
  Estimators::Estimate estimate;
  std::int64_t counted = 0;
  for (std::size_t item = 0; item < survey.size(); ++item) counted += survey.counts(item) ? 1 : 0;
  estimate.undefined = std::ranges::count(survey.dropped, 0) - counted;
  if (counted < 3) return estimate;
  if (!method.leaves_out_ties) estimate.undefined = 0;
  estimate.fault = distortion.fault(method.distorted_as);
  if (estimate.fault != Distortion::Fault::none) return estimate;
  if (method.fit != nullptr) {
    estimate.pooled = method.fit(given);
    return estimate;
  }
  local = method.local(given);
  estimate.pooled =
      pool(survey, survey.unless_dropped(local, not_a_number), pooling_of(given.options), {});
  return estimate;
}

/// Whether the estimate is the most that `max_dimension` allows, and the rows could have more.
bool is_at_max_dimension(double value, const DimensionOptions& options, int width) {
  const int most = max_dimension_of(options, width);
  return value >= most && most < width;
}

/// The items' estimates, by row.
std::vector<double> by_row(const Neighbourhoods& survey, std::vector<double> local) {
  for (const auto& [row, twin] : survey.twins) local[row] = local[twin];
  if (survey.anchors.empty()) return local;
  std::vector<double> all(survey.data->rows(), not_a_number);
  for (std::size_t item = 0; item < local.size(); ++item) all[survey.anchors[item]] = local[item];
  return all;
}

/// Copies the items' lists to the result, by row. It is a collective.
void keep_lists(const Neighbourhoods& survey, DimensionResult& result) {
  const std::size_t k = survey.k();
  require_host_memory(32.0 * survey.k() * static_cast<double>(result.rows), "the neighbour lists");
  std::vector<std::int64_t> rows(survey.neighbours.queries().count * k);
  std::vector<double> distances(rows.size());
  survey.in_windows(1, 1, [&](NeighbourLists lists, std::int64_t count) {
    const std::size_t place = (lists.first - survey.neighbours.queries().first) * k;
    survey.backend().copy(&rows[place], lists.rows, sizeof(std::int64_t) * count * k);
    survey.backend().copy(&distances[place], lists.distances, sizeof(double) * count * k);
  });
  rows = survey.items_source->collective().concatenate(std::move(rows));
  distances = survey.items_source->collective().concatenate(std::move(distances));
  result.neighbours.assign(result.rows * k, -1);
  result.neighbour_distances.assign(result.rows * k, not_a_number);
  for (std::int64_t item = 0; item < std::ssize(survey.dropped); ++item) {
    if (survey.dropped[item] != 0) continue;
    std::copy_n(&rows[item * k], k, &result.neighbours[survey.row_of(item) * k]);
    std::copy_n(&distances[item * k], k, &result.neighbour_distances[survey.row_of(item) * k]);
  }
}

/// What taking k - 2 for k - 1 does to the MLE. Two neighbours leave no estimate.
double unbiased_factor(int k) { return k > 2 ? (k - 2.0) / (k - 1) : not_a_number; }

/// Leaves `mean` alone, which is the paper's.
void remove_bias(DimensionResult& result) {
  const double factor = unbiased_factor(result.k);
  result.value *= factor;
  result.std_error *= factor;
  result.harmonic *= factor;
  for (double& value : result.local) value *= factor;
  for (int k = 2; k <= result.k; ++k) result.by_k[k - 2] *= unbiased_factor(k);
}

/// A result that has only what the options say.
DimensionResult blank_result(std::int64_t rows, const DimensionOptions& options) {
  DimensionResult result;
  result.rows = rows;
  result.k = k_of(options);
  result.pooling = pooling_of(options);
  result.method = options.method;
  result.metric = options.metric;
  result.unbiased = options.unbiased;
  result.duplicate_tolerance = options.duplicate_tolerance.value_or(0);
  return result;
}

}  // namespace

void check_neighbourhoods(int k, std::optional<double> duplicate_tolerance) {
  if (k < 2) throw InvalidInput(fmt::format("k must be at least 2, not {}", k));
  require_k_within_limit(k);
  const double tolerance = duplicate_tolerance.value_or(0);
  if (!(tolerance >= 0 && tolerance < 1)) {
    throw InvalidInput(
        fmt::format("duplicate_tolerance must be at least 0 and below 1, not {}", tolerance));
  }
}

void check_dimension_options(const DimensionOptions& options) {
  check_pca_options(options);
  if (options.unbiased && (options.method != DimensionMethod::mle || k_of(options) < 3)) {
    throw InvalidInput(fmt::format("unbiased needs mle and a k of at least 3, not {} and {}",
                                   name_of(options.method), k_of(options)));
  }
  if (const Method method = method_of(options.method);
      method.k > 0 || (options.k && method.local != nullptr)) {
    check_neighbourhoods(k_of(options), options.duplicate_tolerance);
    require_k_within_limit(neighbours_needed(options));
    if (k_of(options) < method.least_k) {
      throw InvalidInput(fmt::format("{} needs a k of at least {}, not {}", name_of(options.method),
                                     method.least_k, k_of(options)));
    }
  } else if (options.k || options.anchors) {
    throw InvalidInput(
        fmt::format("{} uses no neighbours{}, so it takes no {}", name_of(options.method),
                    method.local != nullptr ? " without a k" : "", options.k ? "k" : "anchors"));
  } else {
    check_neighbourhoods(2, options.duplicate_tolerance);
  }
  const bool pools =
      is_pooled(options.method) || (options.k && method_of(options.method).local != nullptr);
  if (!pools && pooling_of(options) == Pooling::median) {
    throw InvalidInput(fmt::format("{} fits one value to all the rows, so it has no {} pooling",
                                   name_of(options.method), name_of(pooling_of(options))));
  }
  if (options.max_dimension && options.method != DimensionMethod::mind_ml &&
      options.method != DimensionMethod::danco) {
    throw InvalidInput(
        fmt::format("max_dimension is for mind_ml and danco, not {}", name_of(options.method)));
  }
  if (options.max_dimension && *options.max_dimension < 1) {
    throw InvalidInput(
        fmt::format("max_dimension must be at least 1, not {}", *options.max_dimension));
  }
  constexpr int least_anchors = 10;
  if (options.anchors && *options.anchors < least_anchors) {
    throw InvalidInput(
        fmt::format("anchors must be at least {}, not {}", least_anchors, *options.anchors));
  }
}

void check_dimension_options(const Dataset& data, const DimensionOptions& options) {
  if (options.method == DimensionMethod::twonn && k_of(options) >= data.rows() && data.rows() > 2) {
    throw InvalidInput(fmt::format(
        "k = {} is too large for {} rows: lower k to {} or less. twonn fits two neighbours, but "
        "uses k of them to find repeats and ties, and for its standard error",
        k_of(options), data.rows(), data.rows() - 1));
  }
  if (!lowers_k(options)) require_more_rows(k_of(options), data.rows(), "rows");
  check_dimension_options(options);
  check_output(data.backend(), options.local_out, data.rows(), "local_out");
}

void check_dimension_options(const Dataset& data, const Dataset& queries,
                             const LocalDimensionOptions& options) {
  require_more_rows(options.k, data.rows(), "rows");
  check_neighbourhoods(options.k, options.duplicate_tolerance);
  if (!is_pooled(options.method) || !uses_distances_alone(options.method)) {
    throw InvalidInput(fmt::format("{} has no estimate for a single query; use mle, mom or mada",
                                   name_of(options.method)));
  }
  check_output(data.backend(), options.local_out, queries.rows(), "local_out");
}

DimensionResult estimate_dimension(const Dataset& data, const NeighbourSearch& search,
                                   const DimensionOptions& options) {
  DimensionResult result = blank_result(data.rows(), options);
  Neighbourhoods survey = survey_for(data, search, options);
  if (!options.duplicate_tolerance) leave_out_stranded_rows(survey);
  result.duplicates = std::ranges::count(survey.dropped, 1);
  result.anchor_rows = survey.anchors;
  Distortion distortion;
  distortion.measure(survey, search);
  Estimators estimators(survey, distortion);
  std::vector<double> own_local;
  const auto [requested, undefined, fault] =
      uses_distances_alone(options.method)
          ? estimators.estimate(options.method, pooling_of(options))
          : estimate_by_table({survey, search, options}, distortion, own_local);
  require_no_fault(fault, options.method, k_of(options));
  result.undefined = undefined;
  if (!requested) report_no_estimate(result);
  result.value = requested->value;
  result.std_error = requested->std_error;
  result.curve_x = requested->curve_x;
  result.curve_y = requested->curve_y;
  result.at_max_dimension = is_at_max_dimension(result.value, options, data.width());

  const DimensionMethod local =
      is_pooled(options.method) || !own_local.empty() ? options.method : DimensionMethod::mle;
  const Pooled means =
      local == options.method
          ? *requested
          : estimators.estimate(local, Pooling::mean)
                .pooled.value_or(Pooled{.mean = not_a_number, .harmonic = not_a_number});
  result.mean = means.mean;
  result.harmonic = means.harmonic;
  result.by_k = pool_by_k(survey, pooling_of(options));
  result.by_k.resize(result.k - 1);
  for (int k = 2; k <= result.k; ++k) result.by_k[k - 2] /= distortion.correction(k);
  result.local = by_row(survey, own_local.empty() ? estimators.local(local) : std::move(own_local));
  if (options.unbiased) remove_bias(result);
  if (options.keep_neighbours) keep_lists(survey, result);
  result.local = deliver(data.backend(), std::move(result.local), options.local_out);
  if (!options.all_methods) return result;
  using enum DimensionMethod;
  for (const DimensionMethod method : {mle, twonn, gride, mom, mada}) {
    const Pooled found = estimators.estimate(method, pooling_of(options))
                             .pooled.value_or(Pooled{not_a_number, not_a_number});
    const double factor = options.unbiased && method == mle ? unbiased_factor(k_of(options)) : 1;
    result.by_method.push_back({method, factor * found.value, factor * found.std_error});
  }
  if (!uses_distances_alone(options.method)) {
    result.by_method.push_back({options.method, result.value, result.std_error});
  }
  return result;
}

DimensionResult estimate_without_neighbours(TrainingSet& set, const DimensionOptions& options) {
  DimensionResult result = unmeasured_dimension(set.data().rows(), options, "");
  method_of(options.method).without_neighbours(set, options, result);
  result.local = deliver(set.data().backend(), std::move(result.local), options.local_out);
  return result;
}

DimensionResult unmeasured_dimension(std::int64_t rows, const DimensionOptions& options,
                                     std::string note) {
  DimensionResult result = blank_result(rows, options);
  result.value = result.std_error = result.mean = result.harmonic = not_a_number;
  result.local.assign(rows, not_a_number);
  result.by_k.assign(std::max(result.k - 1, 0), not_a_number);
  result.note = std::move(note);
  return result;
}

LocalDimensionResult estimate_local_dimension(const DistinctRows& rows, const Dataset& queries,
                                              const LocalDimensionOptions& options) {
  require_no_fault(rows.distortion().fault(options.method), options.method, options.k);
  const Neighbourhoods survey = rows.survey(queries);
  std::vector<double> local = Estimators(survey, rows.distortion()).local(options.method);
  LocalDimensionResult result;
  result.rows = queries.rows();
  result.duplicates = std::ranges::count(rows.dropped(), 1);
  result.undefined = std::ranges::count_if(local, [](double value) { return std::isnan(value); });
  result.k = options.k;
  result.method = options.method;
  result.metric = options.metric;
  result.local = deliver(queries.backend(), std::move(local), options.local_out);
  return result;
}

}  // namespace hullscope::detail
