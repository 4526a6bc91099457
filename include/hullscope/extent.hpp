#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <vector>

#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope {

struct DiameterResult : RunInfo {
  /// The largest Euclidean distance between two rows.
  double value = 0;
  /// Those rows, the lower first. Ties go to the lowest pair, and a single row pairs with itself.
  std::array<std::int64_t, 2> pair{};
};

/// The exact diameter of the rows of `x`: that of a float64 search over all pairs.
DiameterResult diameter(Context& context, MatrixView x);

/// Counts of the linear directions that the rows use. The first two are d if d variances are equal
/// and the rest are 0, and are 0 if the rows are all the same.
struct SpectrumResult : RunInfo {
  /// (sum of the variances)^2 / (sum of their squares).
  double participation_ratio = 0;
  /// exp(-sum of p log p), where the p are the singular values of the centred rows (the roots of
  /// the variances), each over their sum.
  double effective_rank = 0;
  /// The eigenvalues of the covariance (with the divisor `rows`), descending, one for each column.
  /// Those below 1e-14 of the first are rounding, and are set to 0.
  std::vector<double> variances;
  std::int64_t rows = 0;
  /// RankMe: `effective_rank`'s formula for the singular values of the rows as they are, uncentred.
  double rankme = 0;
  /// The exponent with which variance i falls as i^-alpha: a line through the logs of the variances
  /// that rounding does not explain, by least squares with the weights 1 / i. It is NaN if there
  /// are fewer than two.
  double alpha = std::numeric_limits<double>::quiet_NaN();
};

/// The principal variances of the rows of `x`.
SpectrumResult spectrum(Context& context, MatrixView x);

}  // namespace hullscope
