#include "tests/support/neighbour_oracles.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace hullscope::test {
namespace {

KnnResult search(const Matrix& x, const Matrix& queries, int k, bool skip_self) {
  KnnResult result;
  result.rows = queries.rows;
  result.k = k;
  std::vector<std::pair<double, int>> all(x.rows);
  for (int q = 0; q < queries.rows; ++q) {
    for (int i = 0; i < x.rows; ++i) all[i] = {distance(queries.row(q), x.row(i)), i};
    if (skip_self) all[q].first = std::numeric_limits<double>::infinity();
    std::partial_sort(all.begin(), all.begin() + k, all.end());
    for (int j = 0; j < k; ++j) {
      result.distances.push_back(all[j].first);
      result.indices.push_back(all[j].second);
    }
  }
  return result;
}

}  // namespace

KnnResult brute_force_knn(const Matrix& x, int k) { return search(x, x, k, true); }

KnnResult brute_force_knn(const Matrix& x, const Matrix& queries, int k) {
  return search(x, queries, k, false);
}

DimensionEstimate brute_force_dimension(const Matrix& x, int k) {
  const std::vector<double> distances = brute_force_knn(x, k).distances;
  DimensionEstimate estimate;
  double mean_inverse = 0;
  for (auto row = distances.begin(); row != distances.end(); row += k) {
    double sum = 0;
    for (int j = 0; j < k - 1; ++j) sum += std::log(row[k - 1] / row[j]);
    estimate.local.push_back((k - 1) / sum);
    estimate.mean += estimate.local.back() / x.rows;
    mean_inverse += 1 / estimate.local.back() / x.rows;
  }
  estimate.harmonic = 1 / mean_inverse;
  std::vector<double> sorted = estimate.local;
  std::ranges::sort(sorted);
  estimate.median = (sorted[(x.rows - 1) / 2] + sorted[x.rows / 2]) / 2;
  return estimate;
}

}  // namespace hullscope::test
