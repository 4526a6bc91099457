#pragma once

#include <vector>

#include "hullscope/neighbours.hpp"
#include "tests/support/matrix.hpp"

namespace hullscope::test {

/// Each row's neighbours among the others, from every float64 distance. Ties go to the lower row.
KnnResult brute_force_knn(const Matrix& x, int k);
KnnResult brute_force_knn(const Matrix& x, const Matrix& queries, int k);

/// Levina and Bickel's estimate, (k - 1) / sum over j < k of log(T_k / T_j), and its poolings.
struct DimensionEstimate {
  std::vector<double> local;
  double mean = 0;
  double harmonic = 0;
  double median = 0;
};

/// The rows must be distinct.
DimensionEstimate brute_force_dimension(const Matrix& x, int k);

}  // namespace hullscope::test
