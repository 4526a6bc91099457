#pragma once

#include <cstdint>
#include <vector>

#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope {

/// `cosine` compares the rows' directions, so a zero row is an error.
enum class Metric { euclidean, cosine };

struct KnnOptions {
  /// Neighbours per row.
  int k = 20;
  /// Where to put `KnnResult::distances` instead.
  OutputView<double> distances_out;
  /// Where to put `KnnResult::indices` instead.
  OutputView<std::int64_t> indices_out;
  Metric metric = Metric::euclidean;
};

struct KnnResult : RunInfo {
  std::int64_t rows = 0;
  int k = 0;
  /// rows x k distances, ascending within a row: Euclidean, or 1 minus the cosine.
  std::vector<double> distances;
  /// rows x k row numbers. Ties go to the lower one.
  std::vector<std::int64_t> indices;
  Metric metric = Metric::euclidean;
};

/// Each row's exact nearest neighbours among the other rows of `x`.
KnnResult knn(Context& context, MatrixView x, const KnnOptions& options = {});

/// Each query's exact nearest neighbours among the rows of `x`.
KnnResult knn(Context& context, MatrixView x, MatrixView queries, const KnnOptions& options = {});

}  // namespace hullscope
