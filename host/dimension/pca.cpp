// The dimension as a number of principal components: of all the rows, or as Fukunaga and Olsen have
// it in "An algorithm for finding intrinsic dimensionality of data" (1971), of each row's
// neighbours. pca_rules.cpp has the rules that choose the number.

#include "host/dimension/pca.hpp"

#include <algorithm>
#include <cmath>

#include "host/dimension/pca_rules.hpp"
#include "host/dimension/principal_components.hpp"
#include "host/dimension/shuffled_columns.hpp"
#include "host/dimension/unrepeated.hpp"

namespace hullscope::detail {
void estimate_by_pca(TrainingSet& set, const DimensionOptions& options, DimensionResult& result) {
  const Unrepeated distinct =
      Unrepeated::find(set.prepare_rows(options.metric), options.duplicate_tolerance);
  const Dataset& data = distinct.rows();
  const auto components = PrincipalComponents::measure(data, SymmetricEigen::Wanted::values);
  const Vector& shares = components.shares();
  const PcaRule rule = options.pca_rule;
  if (rule == PcaRule::parallel) {
    result.value =
        parallel_analysis(data, components, options.pca_threshold.value_or(0.95), options.seed);
  } else if (rule == PcaRule::scrmt) {
    result.value = beyond_fitted_bulk(data, options.seed);
  } else {
    result.value = data.collective().agree(
        apply_pca_rule({shares, data.rows(), data.width()}, rule, options.pca_threshold));
  }
  const auto count = static_cast<int>(std::min<double>(std::ceil(result.value), shares.size()));
  result.value = std::min<double>(result.value, components.without_flat(count));
  result.duplicates = result.rows - data.rows();
  for (const double share : shares) {
    result.curve_x.push_back(static_cast<double>(result.curve_x.size() + 1));
    result.curve_y.push_back(std::max(share, 0.0));
  }
}

}  // namespace hullscope::detail
