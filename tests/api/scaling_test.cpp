// Scaling with data, the diameter and the spectrum.

#include <algorithm>
#include <cmath>

#include "tests/api/checks.hpp"
#include "tests/api/fixture.hpp"
#include "tests/support/principal_axes.hpp"

namespace hullscope::test {
namespace {

BACK_END_SUITE(Extent, every_back_end());
BACK_END_SUITE(Scaling, fast_back_ends());
BACK_END_SUITE(ScalingErrorBars, fastest_cpu());

DiameterResult brute_force_diameter(const Matrix& x) {
  DiameterResult best;
  for (int i = 0; i < x.rows; ++i) {
    for (int j = i + 1; j < x.rows; ++j) {
      const double length = distance(x.row(i), x.row(j));
      if (length <= best.value) continue;
      best.value = length;
      best.pair = {i, j};
    }
  }
  return best;
}

TEST_P(Extent, DiameterIsThatOfBruteForce) {
  // On a circle no row is ruled out, and a scan cannot tell the farthest few apart.
  for (const Matrix& x :
       {random.gaussian(700, 1), random.gaussian(257, 130), random.low_rank(900, 40, 3, 0.01),
        random.sphere(1500, 2), random.sphere(400, 9) * 1e-100, random.gaussian(2, 5),
        Stored(random.gaussian(500, 8) + 1000.0, ElementType::float32).values(),
        scale_column(random.gaussian(500, 8), 2, 1e4), lattice(5, 3), identity(300)}) {
    const DiameterResult wanted = brute_force_diameter(x);
    const DiameterResult found = diameter(context, x);
    EXPECT_EQ(found.pair, wanted.pair) << x.rows;
    EXPECT_NEAR(found.value / wanted.value, 1, 1e-14) << x.rows;
  }
}

TEST_P(Extent, DiameterAmongMoreTiesThanAnyListHolds) {
  std::vector<int> picks(1400, 1);
  std::fill_n(picks.begin() + 5, 700, 0);
  const DiameterResult found = diameter(context, select(Matrix::of({{0, 0}, {3, 4}}), picks));
  EXPECT_EQ(found.value, 5);
  EXPECT_EQ(found.pair, (std::array<std::int64_t, 2>{0, 5}));
  EXPECT_EQ(diameter(context, Matrix(9, 3)).value, 0);
  EXPECT_EQ(diameter(context, Matrix(1, 3)).pair, (std::array<std::int64_t, 2>{0, 0}));
}

TEST_P(Extent, SpectrumOfARotatedBox) {
  const Matrix box = scale_column(scale_column(cube(3).vertices, 0, 4), 1, 2);
  const SpectrumResult found = spectrum(context, box * random.isometry(3, 5) + 10.0);
  EXPECT_TRUE(all_near(found.variances, {{16, 4, 1, 0, 0}}, 1e-12));
  EXPECT_NEAR(found.participation_ratio, 21.0 * 21 / 273, 1e-12);
  // The shares are 4/7, 2/7 and 1/7.
  EXPECT_NEAR(found.effective_rank, 7 / std::pow(2, 10.0 / 7), 1e-12);
  EXPECT_NEAR(spectrum(context, cube(6).vertices * 1e-100).effective_rank, 6, 1e-12);
  EXPECT_EQ(spectrum(context, Matrix(4, 2)).participation_ratio, 0);
}

TEST_P(Extent, RankMeAndAlphaOfABox) {
  // The variances are 36, 9 and 4, which is 36 / i^2. A mean of 4 in a fourth direction makes the
  // singular values 6, 4, 3 and 2.
  Matrix box = scale_column(scale_column(scale_column(cube(4).vertices, 0, 6), 1, 3), 2, 2);
  for (std::int64_t r = 0; r < box.rows; ++r) box(r, 3) = 4;
  double entropy = 0;
  for (const double value : {6, 4, 3, 2}) entropy -= value / 15 * std::log(value / 15);
  for (const int width : {0, 7, 600}) {
    const SpectrumResult found =
        spectrum(context, width == 0 ? box : box * random.isometry(4, width));
    EXPECT_NEAR(found.rankme, std::exp(entropy), 1e-9) << width;
    EXPECT_NEAR(found.alpha, 2, 1e-9) << width;
  }
  EXPECT_EQ(spectrum(context, Matrix(4, 2)).rankme, 0);
  EXPECT_EQ(spectrum(context, Matrix(4, 2) + 3.0).rankme, 1);
  EXPECT_TRUE(std::isnan(spectrum(context, Matrix(4, 2)).alpha));
}

// A new point of a line is inside the hull of n others with the probability (n - 1) / (n + 1).
TEST_P(Scaling, ProbabilityOnALine) {
  const ScalingResult found = scaling(context, random.gaussian(3000, 1), random.gaussian(3000, 1),
                                      {.sizes = {2, 4, 16}, .repeats = 200, .volume = false});
  for (std::size_t i = 0; i < 3; ++i) {
    const auto n = static_cast<double>(found.sizes[i]);
    EXPECT_NEAR(found.probability[i], (n - 1) / (n + 1), 4.5 * found.probability_std_error[i]);
    EXPECT_LT(found.probability_std_error[i], 0.03);
  }
  EXPECT_TRUE(found.log_volume.empty());
  EXPECT_FALSE(found.volume_law);
}

TEST_P(Scaling, SubsetsNestInTheWholeSetsComponents) {
  const Matrix all = random.low_rank(1480, 12, 5, 0.01);
  const Matrix train = slice(all, 0, 1280);
  const Matrix test = slice(all, 1280, 200);
  const ScalingResult found = scaling(context, train, test, {.components = 3});
  EXPECT_EQ(found.sizes, (std::vector<std::int64_t>{20, 40, 80, 160, 320, 640, 1280}));
  EXPECT_TRUE(std::ranges::is_sorted(found.probability));
  EXPECT_TRUE(std::ranges::is_sorted(found.log_volume));
  EXPECT_EQ(found.probability.back(),
            hull_membership(context, train, test, {.components = 3}).probability);
  const PrincipalAxes axes(train, 3);
  const ScalingResult projected = scaling(context, axes.project(train), axes.project(test));
  EXPECT_EQ(found.probability, projected.probability);
  EXPECT_TRUE(all_near(found.log_volume, projected.log_volume, 1e-7));

  // The sizes double, so the slope has these weights.
  double slope = 0;
  double mean = 0;
  for (int i = 0; i < 7; ++i) {
    slope += (i - 3) * found.log_volume[i] / (28 * std::log(2.0));
    mean += found.log_volume[i] / 7;
  }
  const PowerLaw& law = found.volume_law.value();
  EXPECT_NEAR(law.exponent, slope, 1e-12);
  EXPECT_NEAR(law.log_prefactor + slope * std::log(160.0), mean, 1e-12);
  EXPECT_NE(scaling(context, train, {.components = 3, .seed = 1}).log_volume[0],
            found.log_volume[0]);
}

TEST_P(Scaling, FlatSubsetsAndEmptyHullsAreNotFitted) {
  const ScalingResult found =
      scaling(context, random.gaussian(100, 4), random.gaussian(50, 4) + 9, {.sizes = {3, 20, 50}});
  EXPECT_EQ(found.ranks, (std::vector{2, 4, 4}));
  EXPECT_TRUE(std::isnan(found.log_volume[0]));
  EXPECT_EQ(found.volume_law.value().sizes, (std::vector<std::int64_t>{20, 50}));
  EXPECT_EQ(found.probability, std::vector<double>(3));
  EXPECT_FALSE(found.probability_law);
}

TEST_P(Scaling, UndecidedSizesHaveNoProbability) {
  context.set_max_seconds(0);
  const ScalingResult found =
      scaling(context, random.gaussian(200, 4), random.gaussian(50, 4) * 0.3,
              {.sizes = {50, 100, 200}, .volume = false});
  EXPECT_GT(found.undecided, 0);
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(std::isnan(found.probability[i])) << i;
    EXPECT_TRUE(std::isnan(found.probability_std_error[i])) << i;
  }
  EXPECT_FALSE(found.probability_law);
}

TEST_P(Scaling, BadOptionsAreRefused) {
  const Matrix x = random.gaussian(12, 4);
  for (const auto& sizes : std::vector<std::vector<std::int64_t>>{{5}, {8, 6}, {0, 6}, {6, 13}}) {
    EXPECT_ERROR(scaling(context, x, {.sizes = sizes}), InvalidInput, "sizes", "12 rows");
  }
  EXPECT_ERROR(scaling(context, x), InvalidInput, "too few");
  EXPECT_ERROR(scaling(context, x, {.repeats = 2}), InvalidInput, "repeats");
  EXPECT_ERROR(scaling(context, x, {.volume = false}), InvalidInput, "nothing to measure");
  EXPECT_ERROR(scaling(context, Matrix(50, 2)), InvalidInput, "all the same");
}

// The error is an upper bound, so the spread may fall well short of it but hardly exceed it.
TEST_P(ScalingErrorBars, CoverTheSpreadOverFreshData) {
  constexpr int sets = 80;
  std::array exponents{Matrix(sets, 1), Matrix(sets, 1)};
  std::array<double, 2> variances{};
  for (int set = 0; set < sets; ++set) {
    const ScalingResult found =
        scaling(context, random.gaussian(160, 2), random.gaussian(60, 2), {.sizes = {20, 60, 160}});
    for (const int i : {0, 1}) {
      const PowerLaw law = (i == 0 ? found.probability_law : found.volume_law).value();
      exponents[i](set, 0) = law.exponent;
      variances[i] += law.std_error * law.std_error / sets;
    }
  }
  for (const int i : {0, 1}) {
    EXPECT_NEAR(radius(exponents[i]) / std::sqrt(variances[i]), 0.8, 0.4) << i;
  }
}

}  // namespace
}  // namespace hullscope::test
