// The rules that read a dimension from the principal variances. Each names its source. Where a
// paper leaves a choice open, it is made as scikit-dimension 0.5 makes it.

#include "host/dimension/pca_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "host/base/portable.hpp"
#include "host/base/statistics.hpp"
#include "hullscope/errors.hpp"
#include "hullscope/json.hpp"

namespace hullscope::detail {
namespace {

using Eigen::Index;

/// A share below this is the arithmetic's rounding, and counts as 0.
constexpr double rounding_share = 1e-14;

Index count_above(const Vector& shares, double level) { return (shares.array() > level).count(); }

/// The fewest leading values whose sum reaches this share of the sum of all.
Index count_to_reach(const Vector& values, double share) {
  const double wanted = share * values.sum();
  Index count = 0;
  for (double sum = 0; count < values.size() && sum < wanted;) sum += values[count++];
  return count;
}

/// The number of variances before the largest ratio of one to the next.
Index before_largest_gap(const Vector& shares) {
  if (shares.size() < 2) return 1;
  const Eigen::ArrayXd floored = shares.array().max(rounding_share);
  Index place = 0;
  (floored.head(shares.size() - 1) / floored.tail(shares.size() - 1)).maxCoeff(&place);
  return place + 1;
}

/// Fan, Gu, Qiao and Zhang (2010). The variances from the one that completes 95% of the total are
/// noise, and their mean is taken from all. The dimension ends at a gap, or at 80% of what is left.
Index fan_rule(const Vector& shares, double gap) {
  const Index noise = shares.size() - count_to_reach(shares, 0.95) + 1;
  // A first variance that completes the 95% alone is no noise.
  if (noise == shares.size()) return 1;
  const Vector signal = shares.array() - shares.tail(noise).mean();
  if (!(signal.sum() > 0)) return shares.size();
  const Index most = count_to_reach(signal, 0.8);
  for (Index count = 1; count < most; ++count) {
    if (signal[count - 1] > gap * signal[count]) return count;
  }
  return most;
}

/// Frontier (1976): the leading variances that are each at least as long as the same piece of a
/// stick that is broken at random.
Index broken_stick_rule(const Vector& shares) {
  const auto pieces = static_cast<double>(shares.size());
  const double mean = shares.mean();
  double piece = Eigen::ArrayXd::LinSpaced(shares.size(), 1, pieces).inverse().sum();
  Index count = 0;
  while (count < shares.size() && shares[count] >= piece * mean) {
    piece -= 1.0 / static_cast<double>(++count);
  }
  return count;
}

/// The median of the law of Marchenko and Pastur with the mean 1, for a ratio of at most 1.
double marchenko_pastur_median(double ratio) {
  // At 1 + ratio - 2 sqrt(ratio) cos(angle), the distribution function has a closed form.
  const double root = std::sqrt(ratio);
  double angle = std::numbers::pi / 2;
  for (int halving = 2; halving < 52; ++halving) {
    const double turn = std::atan2(root * std::sin(angle), 1 - root * std::cos(angle));
    const double below = angle + std::sin(angle) / root - (1 - ratio) / ratio * turn;
    angle += std::copysign(std::ldexp(std::numbers::pi, -halving), std::numbers::pi / 2 - below);
  }
  return 1 + ratio - 2 * root * std::cos(angle);
}

/// The rules that fit white noise to the median variance, as Gavish and Donoho (2014) do.
Index above_median_noise(const Scree& scree, PcaRule rule) {
  const auto freedom = static_cast<double>(scree.rows - 1);
  const double longer = std::max<double>(freedom, scree.columns);
  const double ratio = std::min<double>(freedom, scree.columns) / longer;
  // The rounding of a covariance grows with its sides.
  Vector kept = scree.shares.head(count_above(scree.shares, 2 * longer * float64_roundoff));
  const double bulk =
      quantile({kept.data(), kept.data() + kept.size()}, 0.5) / marchenko_pastur_median(ratio);
  if (rule == PcaRule::mp) return count_above(kept, bulk * square(1 + std::sqrt(ratio)));
  if (rule == PcaRule::gd) {
    const double root = std::sqrt(square(ratio) + 14 * ratio + 1);
    return count_above(kept, bulk * (2 * (ratio + 1) + 8 * ratio / (ratio + 1 + root)));
  }
  // Lun, McCarthy and Marioni (2016): drop the last components, as far as the noise's total.
  double spare = scree.columns * bulk * freedom / longer;
  Index count = scree.shares.size();
  while (count > 1 && scree.shares[count - 1] <= spare) spare -= scree.shares[--count];
  return count;
}

/// The noise's variance beside this many signals, each of which has taken some of it.
double noise_beside(const Scree& scree, Index signals) {
  const auto others = static_cast<double>(scree.columns - signals);
  const double rest = scree.shares.tail(scree.shares.size() - signals).sum();
  const auto seen = scree.shares.head(signals).array();
  double noise = rest / others;
  for (int round = 0; round < 30; ++round) {
    const Eigen::ArrayXd sum = seen + noise * (1 - others / static_cast<double>(scree.rows - 1));
    const Eigen::ArrayXd spikes = (sum + (sum.square() - 4 * noise * seen).max(0).sqrt()) / 2;
    const double before = noise;
    noise = (rest + (seen - spikes).sum()) / others;
    if (std::abs(noise - before) <= 1e-5 * before) break;
  }
  return noise;
}

/// Kritchman and Nadler (2008): each variance in turn is tested against the largest that noise
/// would give, at the level of 5%.
Index tracy_widom_rule(const Scree& scree) {
  constexpr double tracy_widom_95 = 0.9793;
  const auto freedom = static_cast<double>(scree.rows - 1);
  const Index most = std::min<Index>(scree.rows - 1, scree.columns) - 1;
  for (Index signals = 0; signals < most; ++signals) {
    const double down = std::sqrt(freedom - 0.5);
    const double across = std::sqrt(static_cast<double>(scree.columns - signals) - 0.5);
    const double edge =
        (down + across) * (down + across + tracy_widom_95 * std::cbrt(1 / down + 1 / across));
    if (freedom * scree.shares[signals] <= noise_beside(scree, signals) * edge) return signals;
  }
  return most;
}

/// Minka (2000), equation 30: the number of components with the highest evidence, by Laplace's
/// approximation.
Index highest_evidence(const Scree& scree) {
  const Eigen::ArrayXd v = scree.shares;
  const Index rank = count_above(scree.shares, 2 * scree.columns * float64_roundoff);
  const auto n = static_cast<double>(scree.rows);
  const double d = scree.columns;
  const auto sum_of_logs = [](const auto& values) { return values.max(1e-300).log().sum(); };
  Index best = 1;
  double highest = -infinity;
  // The terms that only gain a part with each component.
  double prior = 0;
  double log_variances = 0;
  double log_curvature = 0;
  for (Index count = 1; count < rank; ++count) {
    const auto k = static_cast<double>(count);
    const double last = v[count - 1];
    const double half = (d - k + 1) / 2;
    prior += log_factorial(half - 1) - half * std::log(std::numbers::pi) - std::numbers::ln2;
    log_variances += std::log(last);
    log_curvature += sum_of_logs(last - v.tail(v.size() - count)) +
                     (d - static_cast<double>(v.size())) * std::log(last) +
                     sum_of_logs(1 / last - v.head(count - 1).inverse());
    const double noise = v.tail(v.size() - count).sum() / (d - k);
    const double angles = d * k - k * (k + 1) / 2;
    const double curvature = log_curvature + angles * std::log(n) +
                             (d - k) * sum_of_logs(1 / noise - v.head(count).inverse());
    const double evidence = prior - n / 2 * (log_variances + (d - k) * std::log(noise)) +
                            (angles + k) / 2 * std::log(2 * std::numbers::pi) - curvature / 2 -
                            k / 2 * std::log(n);
    if (evidence > highest) best = count;
    highest = std::max(highest, evidence);
  }
  return best;
}

Index count_by(const Scree& scree, PcaRule rule, std::optional<double> threshold) {
  switch (rule) {
    case PcaRule::fo:
      // Fukunaga and Olsen (1971).
      return count_above(scree.shares, threshold.value_or(0.05));
    case PcaRule::fan:
      return fan_rule(scree.shares, threshold.value_or(10));
    case PcaRule::maxgap:
      return before_largest_gap(scree.shares);
    case PcaRule::ratio:
      return count_to_reach(scree.shares, threshold.value_or(0.05));
    case PcaRule::kaiser:
      return count_above(scree.shares, scree.shares.mean());
    case PcaRule::broken_stick:
      return broken_stick_rule(scree.shares);
    case PcaRule::mp:
    case PcaRule::gd:
    case PcaRule::denoised:
      return above_median_noise(scree, rule);
    case PcaRule::kn:
      return tracy_widom_rule(scree);
    case PcaRule::minka:
      return highest_evidence(scree);
    default:
      throw InvalidInput("pca_rule is not one of PcaRule's values");
  }
}

}  // namespace

void check_pca_options(const DimensionOptions& options) {
  const PcaRule rule = options.pca_rule;
  if (options.method != DimensionMethod::lpca && (rule != PcaRule::fo || options.pca_threshold)) {
    throw InvalidInput(fmt::format("pca_rule and pca_threshold are for the method lpca, not {}",
                                   name_of(options.method)));
  }
  if (options.k && shuffles_columns(rule)) {
    throw InvalidInput(
        fmt::format("the rule {} is for all the rows together, so it takes no k", name_of(rule)));
  }
  if (!options.pca_threshold) return;
  const double threshold = *options.pca_threshold;
  if (rule == PcaRule::fan) {
    if (threshold > 1) return;
    throw InvalidInput(fmt::format("fan's pca_threshold must be above 1, not {}", threshold));
  }
  if (rule != PcaRule::fo && rule != PcaRule::ratio && rule != PcaRule::parallel) {
    throw InvalidInput(fmt::format("the rule {} has no pca_threshold", name_of(rule)));
  }
  if (!(threshold > 0 && threshold < 1)) {
    throw InvalidInput(fmt::format("pca_threshold must be above 0 and below 1, not {}", threshold));
  }
}

double apply_pca_rule(Scree scree, PcaRule rule, std::optional<double> threshold) {
  Vector& shares = scree.shares;
  shares = (shares.array() > rounding_share).select(shares, 0);
  if (rule == PcaRule::participation_ratio) return square(shares.sum()) / shares.squaredNorm();
  return static_cast<double>(count_by(scree, rule, threshold));
}

}  // namespace hullscope::detail
