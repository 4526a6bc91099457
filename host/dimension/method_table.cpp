#include "host/dimension/method_table.hpp"

#include "host/dimension/correlation.hpp"
#include "host/dimension/danco.hpp"
#include "host/dimension/methods.hpp"
#include "host/dimension/neighbour_pairs.hpp"
#include "host/dimension/pca.hpp"
#include "host/dimension/separability.hpp"
#include "host/dimension/spanning_trees.hpp"

namespace hullscope::detail {

// The defaults from `tle` on are those of scikit-dimension 0.5.
Method method_of(DimensionMethod method) {
  using enum DimensionMethod;
  switch (method) {
    case mle:
    case twonn:
    case gride:
    case mom:
    case mada:
      return {.distorted_as = method};
    case tle:
      return {.pooling = Pooling::mean, .distorted_as = tle, .local = tight_local_estimates};
    case ess:
      return {
          .k = 100, .pooling = Pooling::mean, .least_k = 3, .local = simplex_skewness_estimates};
    case mind_ml:
      return {
          .extra_neighbours = 1, .max_dimension = 10, .distorted_as = mind_ml, .fit = fit_mind_ml};
    case corr_int:
      return {.leaves_out_ties = false, .distorted_as = gride, .fit = fit_correlation_integral};
    case danco:
      return {
          .k = 10, .least_k = 3, .extra_neighbours = 1, .distorted_as = mind_ml, .fit = fit_danco};
    case fisher_s:
      return {.k = 0, .without_neighbours = estimate_by_separability};
    case lpca:
      return {.k = 0,
              .pooling = Pooling::mean,
              .local = local_pca_estimates,
              .without_neighbours = estimate_by_pca};
    case ph:
      return {.distorted_as = twonn, .fit = fit_spanning_trees};
  }
  throw InvalidInput("method is not one of DimensionMethod's values");
}

int k_of(const DimensionOptions& options) {
  return options.k.value_or(method_of(options.method).k);
}

Pooling pooling_of(const DimensionOptions& options) {
  return options.pooling.value_or(method_of(options.method).pooling);
}

int max_dimension_of(const DimensionOptions& options, int width) {
  const int own = method_of(options.method).max_dimension;
  return options.max_dimension.value_or(own > 0 ? own : width);
}

int neighbours_needed(const DimensionOptions& options) {
  return k_of(options) + method_of(options.method).extra_neighbours;
}

bool lowers_k(const DimensionOptions& options) {
  return !options.k && !uses_distances_alone(options.method);
}

}  // namespace hullscope::detail
