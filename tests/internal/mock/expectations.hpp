#pragma once

// What a job on a mock device must return: the CPU back end's answer, or an oracle's.

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "hullscope/hullscope.hpp"
#include "tests/internal/mock/mock_device.hpp"
#include "tests/support/certificates.hpp"
#include "tests/support/generators.hpp"
#include "tests/support/hull_oracles.hpp"

namespace hullscope::test {

inline void expect_near(const std::vector<double>& found, const std::vector<double>& wanted,
                        double tolerance) {
  ASSERT_EQ(found.size(), wanted.size());
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (std::isnan(found[i]) && std::isnan(wanted[i])) continue;
    ASSERT_NEAR(found[i], wanted[i], tolerance) << "at " << i;
  }
}

/// Every back end gives the same bits.
inline void expect_same_neighbours(const KnnResult& found, const KnnResult& wanted) {
  EXPECT_EQ(found.indices, wanted.indices);
  EXPECT_EQ(found.distances, wanted.distances);
}

inline void check_neighbours(Context& context, MatrixView x, int k) {
  Context cpu = cpu_context();
  expect_same_neighbours(knn(context, x, {.k = k}), knn(cpu, x, {.k = k}));
}

inline DimensionResult check_dimension(Context& context, MatrixView x,
                                       const DimensionOptions& options) {
  Context cpu = cpu_context();
  const DimensionResult wanted = intrinsic_dimension(cpu, x, options);
  DimensionResult found = intrinsic_dimension(context, x, options);
  EXPECT_EQ(found.duplicates, wanted.duplicates);
  EXPECT_NEAR(found.value, wanted.value, 1e-10);
  EXPECT_NEAR(found.std_error, wanted.std_error, 1e-10);
  expect_near(found.local, wanted.local, 1e-10);
  return found;
}

inline DimensionResult check_dimension(Context& context, MatrixView x, int k) {
  return check_dimension(context, x, DimensionOptions{.k = k});
}

inline void check_diameter(Context& context, MatrixView x) {
  Context cpu = cpu_context();
  const DiameterResult wanted = diameter(cpu, x);
  const DiameterResult found = diameter(context, x);
  EXPECT_EQ(found.value, wanted.value);
  EXPECT_EQ(found.pair, wanted.pair);
}

inline std::vector<double> oracle_distances(const Matrix& train, const Matrix& test) {
  std::vector<double> distances(test.rows);
  for (int i = 0; i < test.rows; ++i) distances[i] = distance_to_hull(train, test.row(i));
  return distances;
}

/// Verdicts, certificates and distances. Both verdicts must occur.
inline void check_membership(Context& context, const Matrix& train, const Matrix& test) {
  const MembershipResult found =
      hull_membership(context, train, test, {.distances = true, .certificates = true});
  EXPECT_EQ(found.status, glpk_membership(train, test));
  EXPECT_EQ(certificate_fault(train, test, found), "");
  expect_near(found.distances, oracle_distances(train, test), 1e-6);
  EXPECT_GT(found.inside_count, 0);
  EXPECT_LT(found.inside_count, test.rows);
}

/// Monte Carlo on a polytope that is filled with `interior` more rows, so that pricing has work.
inline VolumeResult check_volume(Context& context, const Polytope& body, int interior) {
  Random random(7);
  const Affine map = random.affine(body.vertices.columns, 10);
  const Matrix x =
      map(random.shuffled(stack(body.vertices, random.mixtures(body.vertices, interior, 3))));
  const VolumeResult found =
      hull_volume(context, x, {.method = VolumeMethod::monte_carlo, .std_error = 0.05});
  EXPECT_TRUE(found.converged);
  EXPECT_LE(found.std_error, 0.05);
  EXPECT_NEAR(found.log_volume, body.log_volume + map.log_determinant, 4 * found.std_error);
  return found;
}

/// Queries outside the hull must get the CPU's values for their nearest points.
inline void check_interpolation(Context& context, const Matrix& x, const Matrix& queries) {
  const Matrix y = Random(0).gaussian(x.rows, 1);
  SimplexInterpolator model(context, x, y);
  expect_near(model.predict(queries).values, (glpk_delaunay_weights(x, queries) * y).values, 1e-9);
  Context cpu = cpu_context();
  expect_near(model.predict(queries, {Outside::project}).values,
              SimplexInterpolator(cpu, x, y).predict(queries, {Outside::project}).values, 1e-9);
}

}  // namespace hullscope::test
