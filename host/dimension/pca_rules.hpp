#pragma once

#include <cstdint>
#include <optional>

#include "host/base/linear_algebra.hpp"
#include "hullscope/dimension.hpp"

namespace hullscope::detail {

/// Throws `InvalidInput` if `pca_rule` or `pca_threshold` does not suit the other options.
void check_pca_options(const DimensionOptions& options);

/// Whether the rule compares the rows with copies of them whose columns are shuffled.
constexpr bool shuffles_columns(PcaRule rule) {
  return rule == PcaRule::parallel || rule == PcaRule::scrmt;
}

/// The principal variances of some rows, over the first.
struct Scree {
  /// Descending: as many as the rows or the columns, if they are fewer.
  Vector shares;
  std::int64_t rows;
  int columns;
};

/// The dimension by a rule that does not shuffle columns.
double apply_pca_rule(Scree scree, PcaRule rule, std::optional<double> threshold);

}  // namespace hullscope::detail
