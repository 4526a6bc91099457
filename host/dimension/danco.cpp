// MiND_ML is from Rozza, Lombardi, Ceruti, Casiraghi and Campadelli, "Novel high intrinsic
// dimensionality estimators" (2012). It maximises the likelihood of the ratios T_1 / T_(k + 1).
//
// DANCo is from Ceruti, Bassis, Rozza, Lombardi, Casiraghi and Campadelli, "DANCo: an intrinsic
// dimensionality estimator exploiting angle and norm concentration" (2014). It fits those ratios,
// and a von Mises distribution to the angles between each row's neighbours. It does the same for
// as many rows from a ball of each dimension, and takes the ball from which the two fits diverge
// least. The balls have the bias of a finite sample too, so it cancels.

#include "host/dimension/danco.hpp"

#include <algorithm>
#include <cmath>
#include <unsupported/Eigen/SpecialFunctions>
#include <utility>

#include "host/base/spline.hpp"
#include "host/base/statistics.hpp"
#include "host/dimension/methods.hpp"
#include "host/dimension/ratios.hpp"
#include "host/dimension/reference_balls.hpp"

namespace hullscope::detail {
namespace {

/// log(T_(k + 1) / T_1) for each item; NaN for one that is dropped or has no estimate.
std::vector<double> log_ratios(const Neighbourhoods& survey) {
  const std::vector<DistanceProfile> profiles = survey.profiles();
  std::vector<double> logs(survey.size(), not_a_number);
  for (std::size_t item = 0; item < logs.size(); ++item) {
    if (survey.counts(item))
      logs[item] = std::log(survey.kth_distances[item] / profiles[item].first);
  }
  return logs;
}

/// The two fits to a set of rows.
struct Fits {
  /// MiND_ML's estimate.
  double dimension = 0;
  /// The means of the rows' von Mises parameters.
  double angle = 0;
  double concentration = 0;
};

/// The concentration that gives the mean of unit vectors this length, by Fisher's approximation.
double concentration_for(double length) {
  if (length < 0.53) return 2 * length + std::pow(length, 3) + 5 * std::pow(length, 5) / 6;
  if (length < 0.85) return -0.4 + 1.39 * length + 0.43 / (1 - length);
  // All the angles at the end of a line are 0, which would give infinity.
  return 1 / (length * std::max(1 - length, 1e-6) * (3 - length));
}

Fits fit_rows(std::span<const RatioAndAngles> rows, int k, double max_dimension) {
  const double pairs = k * (k - 1.0) / 2;
  const auto count = static_cast<double>(rows.size());
  std::vector<double> logs;
  std::vector<double> concentrations;
  Fits fits;
  for (const auto& [log_ratio, angles] : rows) {
    logs.push_back(log_ratio);
    const auto [sines, cosines] = angles;
    // The paper's arctangent has one argument, so a mean angle beyond a right one is negative.
    fits.angle += (cosines != 0 ? std::atan(sines / cosines) : 0) / count;
    concentrations.push_back(concentration_for(std::hypot(sines, cosines) / pairs));
  }
  // A far row sees all its neighbours in nearly one direction. Its concentration has no bound, and
  // would decide the mean alone.
  const double most = 10 * quantile(concentrations, 0.5);
  for (const double one : concentrations) fits.concentration += std::min(one, most) / count;
  fits.dimension = std::min(fit_ratios(logs, 1, k + 1, 1).value, max_dimension);
  return fits;
}

/// The Kullback-Leibler divergence between the ratios of two dimensions, the second of which is
/// `quotient` times the first. The paper's closed form is an alternating sum that loses all its
/// digits by k = 50, so its one hard term is integrated instead.
double ratio_divergence(double quotient, int k) {
  double harmonic = 0;
  for (int j = 1; j <= k; ++j) harmonic += 1.0 / j;
  // The mean of log(1 - u^quotient), where (1 - u)^k is uniform. Over the logit of that, the
  // trapezoid rule converges exponentially.
  double mean_log = 0;
  constexpr double step = 0.5;
  for (int i = -70; i <= 70; ++i) {
    const double log_uniform = -std::log1p(std::exp(-i * step));
    const double log_u =
        i < 0 ? std::log1p(-std::exp(log_uniform / k)) : std::log(-std::expm1(log_uniform / k));
    const double weight = step * std::exp(2 * log_uniform - i * step);
    mean_log += weight * std::log(-std::expm1(quotient * log_u));
  }
  return (quotient - 1) * harmonic - std::log(quotient) - (k - 1) * (mean_log + 1.0 / k);
}

/// Eigen's Bessel functions are scaled by exp(-x), so they do not overflow. The standard library's
/// also write to a global, which makes them unsafe on several threads.
double angle_divergence(const Fits& data, double concentration, double angle) {
  using Eigen::numext::bessel_i0e;
  const double normaliser = bessel_i0e(data.concentration);
  const double length = Eigen::numext::bessel_i1e(data.concentration) / normaliser;
  return std::log(bessel_i0e(concentration) / normaliser) + concentration - data.concentration +
         length * (data.concentration - concentration * std::cos(data.angle - angle));
}

/// The divergence is smooth, so beyond the first few it is found only for dimensions a fifth apart.
int next_dimension(int dimension, int most) {
  return std::min(std::max(dimension + 1, dimension / 5 + dimension), most);
}

}  // namespace

Pooled fit_mind_ml(const Surveyed& given) {
  std::vector<double> logs = log_ratios(given.survey);
  const int length = given.survey.k();
  const Fit fit = fit_ratios(without_nans(logs), 1, length, 1);
  const double most = max_dimension_of(given.options, given.survey.data->width());
  Pooled pooled{std::min(fit.value, most), not_a_number};
  set_ratio_curve(logs, pooled);
  if (fit.value >= most) return pooled;
  const Noise noise{ratio_variance(1, length), 1.6};
  pooled.std_error =
      std::sqrt(fit.variance / independent_items(given.survey, std::move(logs), noise));
  return pooled;
}

Pooled fit_danco(const Surveyed& given) {
  const Neighbourhoods& survey = given.survey;
  const DimensionOptions& options = given.options;
  const int k = survey.k() - 1;
  const int most =
      std::min(options.max_dimension.value_or(survey.data->width()), survey.data->width());
  if (most == 1) return {1, not_a_number};
  const std::vector<double> logs = log_ratios(survey);
  const std::vector<PairSums> angles = sum_pairs(survey, PairStatistic::angles, k);
  std::vector<RatioAndAngles> rows;
  for (std::size_t item = 0; item < survey.size(); ++item) {
    if (survey.counts(item)) rows.push_back({logs[item], angles[item]});
  }
  const Fits data = fit_rows(rows, k, most);

  Collective& collective = survey.data->collective();
  std::vector<double> dimensions;
  std::vector<double> divergences;
  for (int dimension = 1;; dimension = next_dimension(dimension, most)) {
    const ReferenceBall drawn{dimension, survey.distinct_rows, options.seed};
    // As in scikit-dimension, a ball's ratios are fitted within MiND_ML's own limit. So by default
    // the angles alone decide among high dimensions.
    Fits ball =
        fit_rows(survey_ball(survey.backend(), collective, drawn, k), k,
                 options.max_dimension.value_or(method_of(DimensionMethod::mind_ml).max_dimension));
    // A line has only two angles, to which no such distribution can be fitted.
    if (dimension == 1) ball.concentration = 1;
    const double of_ratios = ratio_divergence(ball.dimension / data.dimension, k);
    dimensions.push_back(dimension);
    divergences.push_back(of_ratios + angle_divergence(data, ball.concentration, ball.angle));
    // Both fits rise with the dimension, so no later ball can diverge less than this.
    const double bound =
        (ball.dimension > data.dimension ? of_ratios : 0) +
        angle_divergence(data, std::max(ball.concentration, data.concentration), data.angle);
    const auto least = std::ranges::min_element(divergences);
    // The spline needs a few knots on either side of its minimum.
    const bool passed = bound >= *least && divergences.end() - least > 4;
    if (collective.agree(passed || dimension == most)) break;
  }
  divergences = collective.agree(std::move(divergences));
  return {.value = minimum_of_spline(dimensions, divergences),
          .std_error = not_a_number,
          .curve_x = dimensions,
          .curve_y = divergences};
}

}  // namespace hullscope::detail
