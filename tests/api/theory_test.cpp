#include "hullscope/theory.hpp"

#include <cmath>
#include <numbers>

#include "tests/api/fixture.hpp"
#include "tests/support/hull_oracles.hpp"

namespace hullscope::test {
namespace {

using namespace theory;
using std::numbers::ln2, std::numbers::pi;

TEST(Theory, TheBallHasItsKnownVolumes) {
  EXPECT_NEAR(ball_log_volume(0), 0, 1e-15);
  EXPECT_NEAR(ball_log_volume(3, 2), std::log(4 * pi * 8 / 3), 1e-14);
  EXPECT_NEAR(ball_log_volume(100'000) - ball_log_volume(99'998), std::log(2 * pi / 1e5), 1e-9);
}

TEST(Theory, TheGeneralizationBoundHoldsForCoinTosses) {
  for (const int n : {10, 100, 1000}) {
    for (const double epsilon : {0.05, 0.125, 0.25}) {
      double exact = 0;
      double mass = std::pow(0.5, n);
      for (int heads = 0; heads <= n; ++heads) {
        if (std::abs(heads - n / 2.0) >= n * epsilon) exact += mass;
        mass *= (n - heads) / (heads + 1.0);
      }
      const double bound = generalization_bound(n, epsilon, loss_range(0.5, 1.5, 0.5));
      EXPECT_LE(exact, bound);
      // For a fair coin, the exponent is nearly the best that there is.
      EXPECT_LT(std::log(bound), 0.8 * std::log(exact) + 2.5) << n << ' ' << epsilon;
    }
  }
}

TEST(Theory, TheGeneralizationBoundIsAProbability) {
  EXPECT_EQ(generalization_bound(1, 0.01, 1), 1);
  EXPECT_EQ(generalization_bound(1, 0.01, 0), 0);
  EXPECT_DOUBLE_EQ(generalization_log_bound(1'000'000'000, 1, 2), ln2 - 5e8);
}

TEST(Theory, TheSecondBoundHasTheProofsConstant) {
  EXPECT_DOUBLE_EQ(scaled_loss_range(16, 2, 3, 5), 2 * (3 + 5 / 4.0) * 16);
}

TEST(Theory, TheSampleSizeIsTheLeastThatReachesTheConfidence) {
  Random random(input_seed());
  for (int trial = 0; trial < 200; ++trial) {
    const double confidence = random.uniform();
    const double epsilon = 0.001 + random.uniform();
    const double range = 2 + 30 * random.uniform();
    const auto n = std::llround(generalization_sample_size(confidence, epsilon, range));
    ASSERT_LE(generalization_bound(n, epsilon, range), 1 - confidence);
    ASSERT_GT(generalization_bound(n - 1, epsilon, range), 1 - confidence);
  }
  EXPECT_EQ(generalization_sample_size(0.9, 0.1, 0), 1);
}

TEST(Theory, AtThePapersThresholdInterpolationIsRare) {
  EXPECT_NEAR(interpolation_log_threshold(32), std::log(2048), 1e-13);
  EXPECT_NEAR(ball_interpolation_log_upper_bound(2048, 32), -21 * ln2, 1e-13);
  EXPECT_EQ(ball_interpolation_log_upper_bound(2048, 3), 0);
}

TEST(Theory, GaussianProbabilitiesMatchTabulatedValues) {
  struct Case {
    int n, d;
    double variance, outside;
  };
  for (const auto [n, d, variance, outside] :
       {Case{20, 2, 1, 0.318901232934}, Case{100, 5, 1, 0.569060880559},
        Case{100, 9, 0.25, 0.285101226025}, Case{30, 10, 0, 0.0307141728699},
        Case{10, 1, 1, 0.181818181818}, Case{1000, 10, 1, 0.737117809861},
        Case{60'000, 16, 1, 0.6256758959}, Case{20'000, 64, 0.15, 0.6225366010},
        Case{1'000'000, 64, 0.25, 0.4257336492}}) {
    EXPECT_NEAR(gaussian_extrapolation_probability(n, d, variance), outside, 2e-10) << n;
    EXPECT_NEAR(gaussian_interpolation_probability(n, d, variance), 1 - outside, 2e-10) << n;
  }
  // From the paper's Eq. 12 on the real line, with 30 to 55 digits.
  EXPECT_NEAR(gaussian_interpolation_log_probability(40, 20, 4), -37.22412090699625, 1e-11);
  EXPECT_NEAR(gaussian_extrapolation_log_probability(1'000'000'000, 6, 0.1), -151.510823833377,
              1e-11);
}

TEST(Theory, OnALineOnlyTheLeastAndTheGreatestAreOutside) {
  for (const double n : {1.0, 2.0, 3.0, 199.0, 202.0, 1e6, 1e15}) {
    EXPECT_NEAR(gaussian_extrapolation_log_probability(std::llround(n), 1), std::log(2 / (n + 1)),
                1e-12);
  }
  // The differences from two points have the correlation v / (1 + v), and must differ in sign.
  for (const double v : {1e-300, 1e-6, 0.3, 50.0, 1e12}) {
    EXPECT_NEAR(gaussian_interpolation_log_probability(2, 1, v),
                std::log(std::atan2(std::sqrt(1 + 2 * v), v) / pi), 1e-12);
  }
}

TEST(Theory, TheOriginFollowsWendelsFormula) {
  for (const int n : {2, 9, 60, 700}) {
    double outside = 0;
    double mass = std::pow(0.5, n - 1);
    for (int d = 1; d < n; ++d) {
      outside += mass;
      mass *= static_cast<double>(n - d) / d;
      ASSERT_NEAR(gaussian_extrapolation_probability(n, d, 0) / outside, 1, 1e-11) << n << ' ' << d;
      // A variance this small changes nothing, but takes the way through both integrals.
      if (n < 100 || d % 100 == 0) {
        ASSERT_NEAR(gaussian_extrapolation_probability(n, d, 1e-18) / outside, 1, 1e-11);
      }
    }
  }
  EXPECT_NEAR(gaussian_interpolation_log_probability(5001, 5000, 0), -5000 * ln2, 1e-10);
}

TEST(Theory, FourNormalPointsSolveSylvestersProblem) {
  // Maehara: they are in convex position with the probability (6 / pi) asin(1 / 3).
  EXPECT_NEAR(1 - 4 * gaussian_interpolation_probability(3, 2), 6 / pi * std::asin(1 / 3.0), 1e-13);
}

TEST(Theory, TooFewPointsHaveNoInside) {
  EXPECT_EQ(gaussian_interpolation_log_probability(5, 5, 0), -HUGE_VAL);
  EXPECT_EQ(gaussian_extrapolation_probability(1, 64), 1);
}

TEST(Theory, GaussianProbabilitiesMatchASimulation) {
  Random random(input_seed());
  constexpr int trials = 2000;
  double inside = 0;
  for (int trial = 0; trial < trials; ++trial) {
    inside += glpk_gauges(random.gaussian(15, 4), random.gaussian(1, 4) * 0.7)[0] < 1 ? 1 : 0;
  }
  EXPECT_NEAR(inside / trials, gaussian_interpolation_probability(15, 4, 0.49),
              4 * 0.5 / std::sqrt(trials));
}

TEST(Theory, InterpolationGainsFromMorePointsFewerDimensionsAndLessVariance) {
  Random random(input_seed());
  const auto log_odds = [](std::int64_t n, std::int64_t d, double variance) {
    return gaussian_interpolation_log_probability(n, d, variance) -
           gaussian_extrapolation_log_probability(n, d, variance);
  };
  for (int trial = 0; trial < 20; ++trial) {
    const std::int64_t d = 1 + std::llround(std::pow(1e4, random.uniform()));
    const std::int64_t n = d + std::llround(std::pow(1e14, random.uniform()));
    const double variance = 1e-4 * std::pow(1e10, random.uniform());
    SCOPED_TRACE(testing::Message() << n << ' ' << d << ' ' << variance);
    const double odds = log_odds(n, d, variance);
    ASSERT_TRUE(std::isfinite(odds));
    EXPECT_GT(log_odds(2 * n, d, variance), odds);
    EXPECT_GT(log_odds(n, d - 1, variance), odds);
    EXPECT_GT(log_odds(n, d, variance / 2), odds);
  }
}

TEST(Theory, TheLowerBoundIsExactForUniformPoints) {
  Random random(input_seed());
  Context context;
  const Matrix train = random.uniform(40, 3) * 2;
  const double bound = interpolation_lower_bound(-3 * ln2, hull_volume(context, train).log_volume);
  EXPECT_NEAR(hull_membership(context, train, random.uniform(10'000, 3) * 2).probability, bound,
              0.02);
  EXPECT_EQ(interpolation_log_lower_bound(-3000, 1000), -2000);
  EXPECT_EQ(interpolation_lower_bound(-0.3, 0.1 + 0.2), 1);
}

TEST(Theory, RefusesArgumentsOutOfRange) {
  const auto refused = [](const auto& call) -> std::string {
    try {
      call();
    } catch (const InvalidInput& error) {
      const std::string message = error.what();
      return message.substr(0, message.find(" must be"));
    }
    return "nothing";
  };
  EXPECT_EQ(refused([] { ball_log_volume(-1); }), "d");
  EXPECT_EQ(refused([] { ball_log_volume(std::int64_t{1} << 32); }), "d");
  EXPECT_EQ(refused([] { ball_log_volume(2, 0); }), "radius");
  EXPECT_EQ(refused([] { loss_range(1, HUGE_VAL, 1); }), "x_diameter");
  EXPECT_EQ(refused([] { scaled_loss_range(4, -1, 1, 1); }), "lipschitz_scale");
  EXPECT_EQ(refused([] { generalization_bound(0, 1, 1); }), "n");
  EXPECT_EQ(refused([] { generalization_bound(1, 0, 1); }), "epsilon");
  EXPECT_EQ(refused([] { generalization_sample_size(95, 1, 1); }), "confidence");
  EXPECT_EQ(refused([] { generalization_sample_size(0.5, 1e-200, 1); }), "epsilon");
  EXPECT_EQ(refused([] { gaussian_interpolation_probability(9, 0); }), "d");
  EXPECT_EQ(refused([] { gaussian_interpolation_probability(9, 2, std::nan("")); }), "variance");
  EXPECT_EQ(refused([] { interpolation_lower_bound(0, 0.1); }), "log_density + log_volume");
}

}  // namespace
}  // namespace hullscope::test
