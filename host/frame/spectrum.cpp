// The principal variances and their summaries. RankMe (Garrido and others, 2023) needs the singular
// values of the uncentred rows, whose second moments are the covariance plus m m' for the mean m.
// One reflection makes m the first axis, so that the two matrices differ in one element, and a
// single reduction to tridiagonal form gives the eigenvalues of both. The exponent alpha is fitted
// as by Stringer and others, "High-dimensional geometry of population responses in visual cortex"
// (2019).

#include "host/frame/spectrum.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "host/base/statistics.hpp"
#include "host/base/symmetric_eigen.hpp"

namespace hullscope::detail {
namespace {

/// An eigenvalue below this share of the largest variance is rounding.
constexpr double negligible_share = 1e-14;

/// H D symmetric D H, where D has the diagonal `scales`, and the reflection H takes `direction` to
/// the first axis. If `direction` is the longer, the matrix is first padded with zeros.
Matrix reflect_to_first_axis(const DenseWorkers& workers, const Matrix& symmetric,
                             const Vector& scales, Vector direction) {
  const Eigen::Index size = symmetric.rows();
  const Eigen::Index padded = direction.size();
  // H is I - 2 v v', and H S H is S - v w' - w v'.
  Vector v = std::move(direction);
  v.stableNormalize();
  v[0] += std::copysign(1.0, v[0]);
  v.normalize();
  const Vector scaled = scales.cwiseProduct(v.head(size));
  Vector w = Vector::Zero(padded);
  workers.in_ranges(size, size, [&](Eigen::Index first, Eigen::Index count) {
    for (Eigen::Index c = first; c < first + count; ++c) {
      w[c] = 2 * scales[c] * symmetric.col(c).dot(scaled);
    }
  });
  w -= v.dot(w) * v;
  Matrix reflected = large_matrix(padded, padded);
  workers.in_ranges(padded, padded, [&](Eigen::Index first, Eigen::Index count) {
    for (Eigen::Index c = first; c < first + count; ++c) {
      reflected.col(c) = -w[c] * v - v[c] * w;
      if (c < size)
        reflected.col(c).head(size) += scales.cwiseProduct(symmetric.col(c)) * scales[c];
    }
  });
  return reflected;
}

/// The means of the varying columns. The constant columns follow as one more, unless they are 0.
Vector mean_of(const Moments& moments) {
  double constant = 0;
  for (const Column& column : moments.data().columns()) {
    if (!(column.deviation > 0)) constant = std::hypot(constant, column.mean);
  }
  Vector mean = Vector::Constant(moments.size() + (constant > 0 ? 1 : 0), constant);
  mean.head(moments.size()) = moments.centre();
  return mean;
}

/// The covariance's eigenvalues, and as its changed values those of the second moments about a
/// point that is `length` from the mean, towards the origin. `units` are those of the columns.
SymmetricEigen decompose(const Moments& moments, const Vector& units, const Vector& mean,
                         double length) {
  const DenseWorkers& workers = moments.workers();
  if (!moments.has_few_rows()) {
    return {workers, reflect_to_first_axis(workers, moments.covariance(), units, mean),
            SymmetricEigen::Change{square(length), {}}};
  }
  // F F' + m m' has the eigenvalues of the products of the columns of [m F] with each other, which
  // are F' F with a border.
  const Matrix factor = scale_rows(workers, units, moments.factor());
  const Vector border = factor.transpose() * (length * mean.stableNormalized().head(units.size()));
  return {
      workers,
      reflect_to_first_axis(workers, gram(workers, factor), Vector::Ones(border.size()), border),
      SymmetricEigen::Change{square(length), border.norm()}};
}

/// The exponential of the entropy of the roots of some positive values, each over their sum.
double effective_rank(const Vector& values) {
  const Vector shares = values.cwiseSqrt() / values.cwiseSqrt().sum();
  return std::exp(-(shares.array() * shares.array().log()).sum());
}

/// Minus the slope of log variance i against log i. The weights 1 / i give each decade of i the
/// same say, where equal weights would fit little but the noisy tail.
double decay_exponent(const Vector& variances) {
  const Eigen::Index count = variances.size();
  if (count < 2) return std::numeric_limits<double>::quiet_NaN();
  const Eigen::ArrayXd numbers = Eigen::ArrayXd::LinSpaced(count, 1, static_cast<double>(count));
  const Eigen::ArrayXd weights = numbers.inverse();
  const Eigen::ArrayXd x = numbers.log() - (weights * numbers.log()).sum() / weights.sum();
  return (weights * x * (variances[0] / variances.array()).log()).sum() /
         (weights * x.square()).sum();
}

/// A variance, in these units, that rounding the values does not reach in a typical column.
double rounding_variance(const Moments& moments, const Vector& units) {
  Vector steps = moments.sizes().cwiseProduct(units);
  for (Eigen::Index i = 0; i < steps.size(); ++i) {
    const Column& column = moments.data().columns()[moments.varying()[i]];
    steps[i] *= column.floats ? std::ldexp(2.0, -column.digits) : 0;
  }
  // Rounding to a step h adds the variance h^2 / 12, and this allows four times that.
  return square(quantile(std::span(steps.data(), steps.size()), 0.5)) / 3;
}

}  // namespace

SpectrumResult measure_spectrum(const Moments& moments) {
  const Dataset& data = moments.data();
  const Vector mean = mean_of(moments);
  SpectrumResult result;
  result.rows = data.rows();
  result.variances.resize(data.width());
  if (moments.size() == 0) {
    result.rankme = mean.size() > 0 ? 1 : 0;
    return result;
  }

  // The work is in the units of `AffineMap::centring`.
  const double scale = data.scan_scale();
  const Vector units = moments.units() * scale;
  const double total = moments.variances().dot(units.cwiseAbs2());
  const double length = std::min(mean.stableNorm() * scale, 1e100);
  // Only the first uncentred value goes on growing with the mean. Beyond this length the others
  // move by less than 1e-8 of themselves, and a longer mean would only drown them in rounding.
  const SymmetricEigen eigen =
      decompose(moments, units, mean, std::min(length, 1e4 * std::sqrt(total)));
  const Vector& values = eigen.values();
  const double least = negligible_share * values[0];
  const Vector variances = values.head((values.array() > least).count());
  const Eigen::Index rank = std::min<Eigen::Index>(variances.size(), data.width());
  for (Eigen::Index i = 0; i < rank; ++i) result.variances[i] = variances[i] / scale / scale;
  result.participation_ratio = square(variances.sum()) / variances.squaredNorm();
  result.effective_rank = effective_rank(variances);
  // The logs give great weight to a direction that is flat but for rounding, as after a layer norm.
  const double rounding = rounding_variance(moments, units);
  result.alpha = decay_exponent(variances.head((variances.array() > rounding).count()));

  // Each uncentred value but the first lies between two variances, and the trace gives the first.
  Vector uncentred = Vector::Zero(rank + 1);
  for (Eigen::Index i = 0; i < std::min(rank, eigen.changed_values().size()); ++i) {
    const double lower = i + 1 < rank ? variances[i + 1] : 0;
    uncentred[i + 1] = std::clamp(eigen.changed_values()[i], lower, variances[i]);
  }
  uncentred[0] = square(length) + variances.sum() - uncentred.sum();
  result.rankme = effective_rank(uncentred.head((uncentred.array() > least).count()));
  return result;
}

}  // namespace hullscope::detail
