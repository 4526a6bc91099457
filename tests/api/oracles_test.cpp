// The oracles against answers worked by hand, and the certificate checker against forgeries.

#include <algorithm>
#include <cmath>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/certificates.hpp"
#include "tests/support/hull_oracles.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {
namespace {

TEST(Oracles, NeighboursAndDimensionOnALine) {
  const Matrix x = Matrix::of({{0}, {1}, {2}, {6}});
  const KnnResult found = brute_force_knn(x, 2);
  EXPECT_EQ(found.indices, (std::vector<std::int64_t>{1, 2, 0, 2, 1, 0, 2, 1}));
  EXPECT_EQ(found.distances, (std::vector<double>{1, 2, 1, 1, 1, 2, 4, 5}));
  EXPECT_DOUBLE_EQ(brute_force_dimension(x, 3).local[0], 2 / (std::log(6) + std::log(3)));
}

TEST(Oracles, GaugeAndDistanceOfACube) {
  const Matrix vertices = cube(5).vertices;
  const Matrix queries = Random(input_seed()).gaussian(50, 5);
  const std::vector<double> gauges = glpk_gauges(vertices, queries);
  for (int q = 0; q < queries.rows; ++q) {
    double largest = 0;
    double excess = 0;
    for (const double value : queries.row(q)) {
      largest = std::max(largest, std::abs(value));
      excess = std::hypot(excess, std::max(std::abs(value) - 1, 0.0));
    }
    EXPECT_NEAR(gauges[q], largest, 1e-9);
    EXPECT_NEAR(distance_to_hull(vertices, queries.row(q)), excess, 1e-9);
  }
}

TEST(Oracles, CheckerRefusesForgedCertificates) {
  const Matrix square = lattice(2, 2);
  const auto fault = [&](Status status, const Matrix& query, const Certificate& certificate) {
    MembershipResult result;
    result.rank = 2;
    result.tolerance = 1e-7;
    result.status = {status};
    result.certificates = {certificate};
    return certificate_fault(square, query, result);
  };
  const Matrix centre = Matrix::of({{0.5, 0.5}});
  const auto inside = [&](const Certificate& forged) {
    return fault(Status::inside, centre, forged);
  };
  EXPECT_EQ(inside({{0, 3}, {0.5, 0.5}}), "");
  EXPECT_TRUE(mentions(inside({{0, 3}, {0.500001, 0.499999}}), {"is off by"}));
  EXPECT_TRUE(mentions(inside({{0, 3}, {0.4, 0.4}}), {"sum"}));
  EXPECT_TRUE(mentions(inside({{0, 0, 3}, {0.75, -0.25, 0.5}}), {"a weight"}));
  EXPECT_TRUE(mentions(inside({{0, 1, 2, 3}, {0.25, 0.25, 0.25, 0.25}}), {"4 weights"}));

  const auto outside = [&](double length, double offset) {
    return fault(Status::outside, Matrix::of({{2, 0}}), {.normal = {length, 0}, .offset = offset});
  };
  EXPECT_EQ(outside(1, 1.5), "");
  EXPECT_TRUE(mentions(outside(1, 1), {"training row 1"}));
  EXPECT_TRUE(mentions(outside(1, 2), {"query's height"}));
  EXPECT_TRUE(mentions(outside(2, 3), {"unit vector"}));
  EXPECT_TRUE(mentions(fault(Status::undecided, centre, {}), {"undecided"}));
}

}  // namespace
}  // namespace hullscope::test
