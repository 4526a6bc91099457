// The 16-bit formats, the statistics and the random numbers, against their definitions.

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <vector>

#include "host/base/statistics.hpp"
#include "host/kernels/random.hpp"
#include "host/kernels/rows.hpp"

namespace hullscope::detail {
namespace {

using std::numbers::pi;

/// The value of a 16-bit binary format, by IEEE 754's formula.
double decode(unsigned bits, int fraction_bits) {
  const unsigned top_exponent = 0x7fffU >> fraction_bits;
  const unsigned exponent = (bits >> fraction_bits) & top_exponent;
  const double fraction = std::ldexp(bits % (1U << fraction_bits), -fraction_bits);
  const int bias = static_cast<int>(top_exponent / 2);
  double magnitude = std::ldexp(1 + fraction, static_cast<int>(exponent) - bias);
  if (exponent == 0) magnitude = std::ldexp(fraction, 1 - bias);
  if (exponent == top_exponent) magnitude = fraction == 0 ? infinity : not_a_number;
  return bits >= 0x8000U ? -magnitude : magnitude;
}

template <class Format>
void check_every_value(int fraction_bits) {
  for (unsigned bits = 0; bits <= 0xffffU; ++bits) {
    const auto found = static_cast<double>(Format{static_cast<std::uint16_t>(bits)});
    const double wanted = decode(bits, fraction_bits);
    const bool same = bits_as<std::uint64_t>(found) == bits_as<std::uint64_t>(wanted);
    ASSERT_TRUE(std::isnan(wanted) ? std::isnan(found) : same)
        << "bits " << bits << " gave " << found << ", not " << wanted;
  }
}

TEST(Formats, Float16DecodesEveryValue) { check_every_value<Float16>(10); }

TEST(Formats, BFloat16DecodesEveryValue) { check_every_value<BFloat16>(7); }

TEST(Formats, FloatBelowAndAboveBracketAValueClosely) {
  for (const double magnitude : {0.0, 1e-300, 1e-40, 0.1, 1.0, 1 + 0x1p-30, 1 - 0x1p-30, 3e30}) {
    for (const double value : {magnitude, -magnitude}) {
      EXPECT_LT(float_below(value), value);
      EXPECT_GT(float_above(value), value);
      EXPECT_LE(float_above(value) - float_below(value), 1e-6 * magnitude + 1e-35);
    }
  }
}

TEST(Statistics, DescribesWholeNumbersAtALargeOffset) {
  std::vector<double> values;
  for (int i = 1; i <= 100; ++i) values.push_back(1e9 + i);
  const SampleMoments sample = describe(values);
  EXPECT_EQ(sample.count, 100);
  EXPECT_DOUBLE_EQ(sample.mean, 1e9 + 50.5);
  EXPECT_DOUBLE_EQ(sample.variance, 100.0 * 101 / 12);
  EXPECT_EQ(describe(std::vector{3.0}).variance, 0);
}

TEST(Statistics, QuantilesOfEvenlySpacedValuesAreLinear) {
  for (const int count : {1, 2, 10, 11}) {
    for (const double level : {0.0, 0.05, 0.5, 0.77, 1.0}) {
      std::vector<double> values(count);
      for (int i = 0; i < count; ++i) values[i] = (7 * i + 3) % count;
      EXPECT_NEAR(quantile(values, level), level * (count - 1), 1e-14) << count << " values";
    }
  }
}

// At each end p, the observed share is the normal distribution's 97.5% point away from p.
TEST(Statistics, WilsonsIntervalInvertsTheScoreTest) {
  for (const int trials : {1, 10, 100000}) {
    for (const int successes : {0, 1, trials / 2, trials}) {
      const double share = static_cast<double>(successes) / trials;
      const auto lower_tail = [&](double p) {
        return std::erfc((p - share) / std::sqrt(2 * p * (1 - p) / trials)) / 2;
      };
      const auto [low, high] = wilson_interval(successes, trials);
      SCOPED_TRACE(testing::Message() << successes << " of " << trials);
      EXPECT_TRUE(successes == 0 ? low == 0 : std::abs(lower_tail(low) - 0.975) < 1e-9);
      EXPECT_TRUE(successes == trials ? high == 1 : std::abs(lower_tail(high) - 0.025) < 1e-9);
    }
  }
}

/// P(|T| < t). With t = sqrt(n) tan(a), the density of a is proportional to cos(a)^(n - 1).
double student_central_probability(double t, int degrees) {
  const auto integral = [&](double end) {
    constexpr int steps = 20000;
    double total = 0;
    for (int i = 0; i < steps; ++i)
      total += std::pow(std::cos((i + 0.5) * end / steps), degrees - 1);
    return total * end;
  };
  return integral(std::atan(t / std::sqrt(degrees))) / integral(pi / 2);
}

TEST(Statistics, StudentsCriticalValueHasItsStatedAccuracy) {
  for (const int degrees : {3, 4, 5, 15, 60, 1000}) {
    const double t = student_critical_value(degrees);
    EXPECT_LT(student_central_probability(t * 0.999, degrees), 0.95) << degrees << " degrees";
    EXPECT_GT(student_central_probability(t * 1.001, degrees), 0.95) << degrees << " degrees";
  }
}

TEST(Statistics, BallVolumesFollowTheirRecurrence) {
  EXPECT_NEAR(ball_log_volume(0), 0, 1e-15);
  EXPECT_NEAR(ball_log_volume(1), std::log(2), 1e-15);
  for (int d = 2; d <= 4096; ++d) {
    ASSERT_NEAR(ball_log_volume(d) - ball_log_volume(d - 2), std::log(2 * pi / d), 1e-10) << d;
  }
}

TEST(Statistics, LogFactorialIsASumOfLogs) {
  double total = 0;
  for (int n = 0; n <= 1000; total += std::log(++n)) ASSERT_NEAR(log_factorial(n), total, 1e-10);
}

// The counter, the key and the result are a known answer that the generator's authors published.
TEST(RandomStream, IsPhilox) {
  const RandomStream stream{.seed = 0x299f31d0a4093822,
                            .population = 0x03707344,
                            .particle = 0x13198a2e,
                            .move = 0x85a308d3};
  const PhiloxBlock bits = philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, stream.seed);
  EXPECT_EQ(std::vector({bits.a, bits.b, bits.c, bits.d}),
            std::vector<std::uint32_t>({0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}));
  // A uniform number is the middle of the interval that the first 52 bits of two words name.
  EXPECT_EQ(stream.uniforms(0x243f6a88).first, 0x0.d16cfe0994fdc8p0);
  EXPECT_EQ(stream.uniforms(0x243f6a88).second, 0x0.5001e420241268p0);
}

}  // namespace
}  // namespace hullscope::detail
