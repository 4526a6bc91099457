#include "host/dimension/method_table.hpp"

#include "host/dimension/correlation.hpp"
#include "host/dimension/pca.hpp"
#include "host/dimension/separability.hpp"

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
      return {.pooling = Pooling::mean};
    case ess:
      return {.k = 100, .pooling = Pooling::mean};
    case mind_ml:
      return {};
    case corr_int:
      return {.distorted_as = gride, .fit = fit_correlation_integral};
    case danco:
      return {.k = 10};
    case fisher_s:
      return {.k = 0, .without_neighbours = estimate_by_separability};
    case lpca:
      return {.k = 0, .without_neighbours = estimate_by_pca};
    case ph:
      return {};
  }
  throw InvalidInput("method is not one of DimensionMethod's values");
}

int k_of(const DimensionOptions& options) {
  return options.k.value_or(method_of(options.method).k);
}

Pooling pooling_of(const DimensionOptions& options) {
  return options.pooling.value_or(method_of(options.method).pooling);
}

}  // namespace hullscope::detail
