#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope {

/// How the rows' estimates become one number. `mean` is the paper's Eq. 7, which is biased upwards
/// by (k - 1) / (k - 2); `harmonic` is not.
enum class Pooling { mean, harmonic, median };

struct DimensionOptions {
  /// Neighbours per row; at least 2.
  int k = 20;
  Pooling pooling = Pooling::mean;
  /// A row is dropped when an earlier one is within this share of the median k-th distance.
  /// The default is 1e-3; 0 drops exact repeats only.
  std::optional<double> duplicate_tolerance;
  /// Where to put `DimensionResult::local` instead.
  OutputView<double> local_out;
};

struct DimensionResult : RunInfo {
  /// The estimate under the requested pooling.
  double value = 0;
  /// The sampling noise of `value`. It leaves out bias: the value grows with the number of rows.
  double std_error = 0;
  /// The estimate under mean pooling, whichever was requested.
  double mean = 0;
  /// The estimate under harmonic pooling, whichever was requested.
  double harmonic = 0;
  /// The paper's Eq. 6 for each input row. A dropped row has its twin's value, and a row with no
  /// defined estimate has NaN.
  std::vector<double> local;
  /// Entry i is the estimate from i + 2 neighbours, up to k: harmonic if that was requested, and
  /// otherwise the mean. It is NaN where every row's distances tie.
  std::vector<double> by_k;
  std::int64_t rows = 0;
  /// Rows dropped as repeats.
  std::int64_t duplicates = 0;
  /// Rows left out because their k distances all tie.
  std::int64_t undefined = 0;
  int k = 0;
  Pooling pooling = Pooling::mean;
  double duplicate_tolerance = 0;
};

/// The Levina-Bickel maximum-likelihood estimate of intrinsic dimension, from exact neighbours.
DimensionResult intrinsic_dimension(Context& context, MatrixView x,
                                    const DimensionOptions& options = {});

}  // namespace hullscope
