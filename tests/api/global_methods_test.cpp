// lpca, fisher_s and corr_int on every back end. tests/python/test_global_methods.py checks each
// against its paper's formulas.

#include <algorithm>
#include <cmath>

#include "tests/api/fixture.hpp"
#include "tests/support/neighbour_oracles.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(GlobalMethods, fast_back_ends());

TEST_P(GlobalMethods, FindASphereInAWiderSpaceAloneOrAmongClouds) {
  const Matrix x = random.sphere(900, 4) * random.isometry(4, 30);
  const Matrix few = slice(x, 0, 25) * random.isometry(30, 80);
  const std::vector<MatrixView> clouds{x, few};
  const auto check = [&](const DimensionOptions& options, double expected) {
    const double value = intrinsic_dimension(context, x, options).value;
    EXPECT_NEAR(value, expected, 0.2) << to_json(options);
    const auto found = batched::intrinsic_dimension(context, clouds, options);
    EXPECT_EQ(found.at(0).value, value);
    EXPECT_EQ(found.at(1).value, intrinsic_dimension(context, few, options).value);
  };
  check({.method = DimensionMethod::lpca}, 4);
  check({.method = DimensionMethod::fisher_s}, 4);
  check({.k = 20, .method = DimensionMethod::lpca}, 3);
  check({.method = DimensionMethod::corr_int}, 3);
}

TEST_P(GlobalMethods, CountEveryPairWithinTheRadii) {
  const Matrix x = random.gaussian(300, 12);
  const std::vector<double> all = brute_force_knn(x, 299).distances;
  const DimensionResult found =
      intrinsic_dimension(context, x, {.method = DimensionMethod::corr_int});
  for (std::size_t i = 0; i < found.curve_x.size(); ++i) {
    const auto within = [&](double distance) { return distance < found.curve_x[i] * (1 - 1e-13); };
    EXPECT_NEAR(found.curve_y[i] * 300 * 299, std::ranges::count_if(all, within), 1e-6) << i;
  }
}

}  // namespace
}  // namespace hullscope::test
