// Rounding to a grid of step h adds noise with the standard deviation h / sqrt(12). In units of
// that noise, m flat directions of n rows have standard deviations of at most about
// 1 + sqrt(m / n), the edge of the Marchenko-Pastur law. Anything much thicker is real. Two further
// steps keep a few rows from deciding for the rest: rows far larger than the others are weighted
// down, so that their coarse rounding hides nothing, and each row's own offset from the affine hull
// must be within its own rounding.

#include "host/frame/flat_directions.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "host/base/statistics.hpp"
#include "host/base/symmetric_eigen.hpp"
#include "host/data/longest_rows.hpp"
#include "host/frame/thin_space.hpp"

namespace hullscope::detail {
namespace {

const double uniform_deviation = 1 / std::sqrt(12.0);
/// Values that were rounded once are measured at 1 to 1.2 times their noise.
constexpr double rounded_once = 1.5;
/// Rounding is believed only if the next direction is this many times thicker. Otherwise the
/// spectrum just decays to the size of the rounding, and no direction of it is set apart as flat.
constexpr double least_gap = 3;
/// The larger noise of arithmetic is believed only below a gap this wide.
constexpr double wide_gap = 1000;
constexpr int noise_sample_rows = 1024;

/// The roundings that arithmetic may leave in a flat direction that involves this many columns.
/// Each value of a layer norm or a product has as many as the sum behind it, and they may all have
/// the same sign, whereas a relation between two or three columns takes only an operation or two.
double computed_roundings(double columns) {
  return std::min((square(columns - 1) + 1) * std::sqrt(columns), 400.0);
}

/// The standard deviation of each varying column's rounding, in its unit. At a value x, that is
/// at most hypot(absolute, relative * x).
struct ColumnNoise {
  Vector absolute;
  Vector relative;
  /// Over the rows.
  Vector typical;
  /// The same for one rounding of the arithmetic that is likely to have produced the values.
  Vector arithmetic;
};

/// A format's step over a value varies with the value, so its mean is taken over `sample`, whose
/// rows are weighted. Without a sample it is the largest that it can be.
ColumnNoise column_noise(const Moments& moments, const std::vector<NumberFormat>& formats,
                         double rank_tolerance, const Matrix& sample = {},
                         const Vector& weights = {}) {
  const Eigen::Index count = moments.size();
  const Vector sizes = moments.sizes();
  const Vector resolution = moments.resolution();
  ColumnNoise noise{Vector(count), Vector(count), Vector(count), Vector(count)};
  const auto describe_column = [&](Eigen::Index i) {
    const NumberFormat& format = formats[moments.varying()[i]];
    const double unit = moments.units()[i];
    const auto mean_share = [&](double (NumberFormat::*share)(double) const) {
      double shares = 0;
      double total = 0;
      for (Eigen::Index row = 0; row < sample.rows(); ++row) {
        const double weight = square(weights[row] * sample(row, i) * (1 / unit));
        shares += weight * square((format.*share)(sample(row, i)));
        total += weight;
      }
      return uniform_deviation * (total > 0 ? std::sqrt(shares / total) : (format.*share)(1));
    };
    const double spread = std::sqrt(std::abs(moments.variances()[i]));
    const double places = uniform_deviation * format.last_place / unit;
    const double digits = format.digits > 0 ? mean_share(&NumberFormat::decimal_share) : 0;
    // A column that takes only a few decimal steps, like 0.1 and 0.2, is exact.
    const double believed = std::min(1.0, spread / 4 / (places + digits * sizes[i] + 1e-300));
    noise.absolute[i] = std::max({believed * places, uniform_deviation * format.least_step() / unit,
                                  rank_tolerance * spread / rounded_once, resolution[i]});
    const double mean = std::hypot(believed * digits, mean_share(&NumberFormat::binary_share));
    noise.typical[i] = std::hypot(noise.absolute[i], mean * sizes[i]);
    noise.relative[i] =
        uniform_deviation * std::hypot(believed * format.decimal_share(1), format.binary_share(1));
    noise.arithmetic[i] = std::max(format.arithmetic_roundoff() / 2 * sizes[i], resolution[i]);
  };
  moments.workers().in_ranges(count, 4 * sample.rows(),
                              [&](Eigen::Index first, Eigen::Index columns) {
                                for (Eigen::Index i = first; i < first + columns; ++i)
                                  describe_column(i);
                              });
  return noise;
}

/// The varying columns of some random rows. It is a collective.
Matrix varying_sample(const Moments& moments) {
  const std::vector<double> rows = download_sample(moments.data(), noise_sample_rows);
  const Eigen::Index width = moments.data().width();
  Matrix sample = large_matrix(std::ssize(rows) / width, moments.size());
  moments.workers().in_ranges(
      sample.cols(), sample.rows(), [&](Eigen::Index first, Eigen::Index count) {
        // Eight columns at a time, so that the transposed reads use whole cache lines.
        for (Eigen::Index start = first; start < first + count; start += 8) {
          for (Eigen::Index row = 0; row < sample.rows(); ++row) {
            for (Eigen::Index i = start; i < std::min(start + 8, first + count); ++i) {
              sample(row, i) = rows[row * width + moments.varying()[i]];
            }
          }
        }
      });
  return sample;
}

/// Weights that shrink the rows which are far larger than most to the size of the others.
class RowWeights {
 public:
  /// `sample` has the varying columns of some random rows, and must outlive this.
  RowWeights(const Moments& moments, const Matrix& sample)
      : data_(&moments.data()),
        sample_(&sample),
        units_(moments.size()),
        map_(AffineMap::identity(data_->width(), 0)) {
    // This factor keeps the squares of the largest and the smallest rows within float64's range.
    constexpr double shrink = 1e-140;
    Vector scales(moments.size());
    moments.workers().in_ranges(
        moments.size(), 16 * sample.rows(), [&](Eigen::Index first, Eigen::Index count) {
          std::vector<double> values;
          for (Eigen::Index i = first; i < first + count; ++i) {
            values.clear();
            for (const double value : sample.col(i)) {
              if (value != 0) values.push_back(std::abs(value));
            }
            const double largest = data_->columns()[moments.varying()[i]].magnitude;
            const double usual = values.empty() ? largest : quantile(values, 0.5);
            units_[i] = std::ldexp(1.0, std::ilogb(std::max({usual, 1e-290 * largest, 1e-300})));
            map_.scale[moments.varying()[i]] = scales[i] = std::max(shrink / units_[i], 1e-300);
          }
        });
    const Vector sizes = (sample * scales.asDiagonal()).rowwise().norm();
    std::vector<double> sorted(sizes.begin(), sizes.end());
    reach_ = 4 * std::max(quantile(sorted, 0.25), shrink);
    of_sample_ = (reach_ / sizes.array().max(reach_)).matrix();
  }

  std::vector<double> operator()(const RowBlock& rows) const {
    std::vector<double> weights = Mapper(data_->backend(), map_).norms(rows);
    for (double& weight : weights) weight = reach_ / std::max(weight, reach_);
    return weights;
  }

  /// The weighted moments, unless the weights are all near 1. It is a collective.
  [[nodiscard]] std::optional<Moments> measure(const Moments& plain) const {
    double least = 1;
    data_->in_slices(sizeof(double), [&](const RowBlock& rows) {
      least = std::min(least, std::ranges::min((*this)(rows)));
    });
    if (data_->collective().min(least) > 0.5) return std::nullopt;
    Vector medians(sample_->cols());
    for (Eigen::Index i = 0; i < medians.size(); ++i) {
      std::vector<double> values(sample_->col(i).begin(), sample_->col(i).end());
      medians[i] = quantile(values, 0.5);
    }
    return plain.reweigh(*this, medians, units_);
  }

  [[nodiscard]] const Vector& of_sample() const { return of_sample_; }

 private:
  const Dataset* data_;
  const Matrix* sample_;
  Vector units_;
  /// A row's size is its length under this map.
  AffineMap map_;
  double reach_ = 0;
  Vector of_sample_;
};

/// How many directions are thin, and how many times its noise the rows' spread along them may be.
struct Thinness {
  Eigen::Index count = 0;
  double allowance = rounded_once;
};

/// How many times its noise arithmetic may move a row along an axis, whose entries have these
/// magnitudes.
double computed_allowance(const Vector& parts, const ColumnNoise& noise) {
  const double involved = parts.dot(noise.typical);
  return std::max(rounded_once,
                  computed_roundings(square(involved)) * parts.dot(noise.arithmetic) / involved);
}

/// The rank rule. `thickness` has each direction's spread over its noise, in ascending order, and
/// computed(m) is the largest `computed_allowance` among the first m directions.
Thinness count_thin(const Dataset& data, const Vector& thickness,
                    const std::function<double(Eigen::Index)>& computed) {
  Thinness thin;
  for (Eigen::Index j = 0; j < thickness.size() && thickness[j] < 1e5; ++j) {
    const double edge =
        1 + std::sqrt(static_cast<double>(j + 1) / static_cast<double>(data.rows()));
    const double next = j + 1 < thickness.size() ? thickness[j + 1] : 0;
    if (next > 0 && next < least_gap * thickness[j]) continue;
    const double allowance =
        next > wide_gap * std::max(thickness[j], 1.0) ? computed(j + 1) : rounded_once;
    if (thickness[j] <= allowance * edge) thin = {j + 1, allowance};
  }
  return thin;
}

struct ThinAxes {
  ThinSpace space;
  double allowance = rounded_once;
};

/// The directions whose spread over all the rows is explained by the noise, from the covariance.
/// `noise_along` are the axes that whiten the rows together with their typical noise.
ThinAxes thin_axes(const Moments& moments, const ColumnNoise& noise, Matrix noise_along) {
  // With the noise added to the rows, the thinnest directions are those in which the noise has the
  // largest share of the variance, and large eigenvalues are the accurate ones.
  const DenseWorkers& workers = moments.workers();
  noise_along.array().colwise() *= noise.typical.array();
  const SymmetricEigen shares(workers, gram(workers, noise_along));
  const Vector thickness =
      (shares.values().cwiseMax(1e-20).cwiseMin(1).cwiseInverse().array() - 1).sqrt();
  Matrix axes(moments.size(), 0);
  const auto first_axes = [&](Eigen::Index count) {
    if (count > axes.cols()) {
      axes = noise.typical.cwiseInverse().asDiagonal() *
             product(workers, noise_along, shares.vectors(count)) *
             shares.values().head(count).cwiseSqrt().cwiseInverse().asDiagonal();
    }
    return axes.leftCols(count);
  };
  const Thinness thin = count_thin(moments.data(), thickness, [&](Eigen::Index count) {
    double computed = 0;
    for (const auto first = first_axes(count); const auto& axis : first.colwise()) {
      computed = std::max(computed, computed_allowance(axis.cwiseAbs(), noise));
    }
    return computed;
  });
  return {{moments, noise.typical, first_axes(thin.count)},
          moments.data().collective().agree(thin.allowance)};
}

/// The same from few rows themselves. In units of the noise, their singular values are the
/// thicknesses, and every direction outside their span has none.
ThinAxes thin_axes_of_few_rows(const Moments& moments, const ColumnNoise& noise) {
  constexpr double no_thickness = 0.01;
  const Eigen::Index size = moments.size();
  SingularVectors found = graded_singular_vectors(
      moments.workers(),
      scale_rows(moments.workers(), noise.typical.cwiseInverse(), moments.factor()),
      std::min<Eigen::Index>(size, moments.data().rows() - 1), no_thickness);
  Vector thickness = Vector::Zero(size);
  thickness.tail(found.values.size()) = found.values.reverse();
  const Thinness thin = count_thin(moments.data(), thickness, [&](Eigen::Index count) {
    // Any axes span what the rows leave out, so a typical one stands for them all.
    Vector spanned = Vector::Zero(size);
    for (Eigen::Index c = 0; c < size - count; ++c) spanned += found.vectors.col(c).cwiseAbs2();
    const Vector parts = ((1 - spanned.array()).max(0) / static_cast<double>(count)).sqrt();
    return computed_allowance(parts.cwiseQuotient(noise.typical), noise);
  });
  found.vectors.conservativeResize(Eigen::NoChange, size - thin.count);
  return {{moments, noise.typical, std::move(found.vectors)},
          moments.data().collective().agree(thin.allowance)};
}

/// The flat space of these directions and of the constant columns, before the rows are measured in
/// it. `gains` are those of `thin`.
FlatSpace flat_space(const Moments& moments, const ColumnNoise& noise, const ThinSpace& thin,
                     const Vector& gains) {
  const Dataset& data = moments.data();
  const int width = data.width();
  FlatSpace space{thin.offsets(), AffineMap::identity(width, 0),
                  std::sqrt(std::max<double>(static_cast<double>(thin.dimension()), 1))};
  space.gains.resize(width);
  space.allowance = {std::vector(width, 0.0), std::vector(width, 0.0)};
  for (Eigen::Index i = 0; i < moments.size(); ++i) {
    const int c = moments.varying()[i];
    const double share = gains[i] * noise.typical[i];
    space.gains[c] = gains[i] / moments.units()[i];
    space.sizes.scale[c] = space.gains[c] * noise.relative[i];
    space.allowance.absolute[c] = share * noise.absolute[i] * moments.units()[i];
    space.allowance.relative[c] = share * noise.relative[i];
  }
  // A constant column has no noise to go by, so its unit is the float32 rounding of its value.
  const double least = std::max(1e-60 / data.scan_scale(), 1e-300);
  for (std::size_t c = 0; c < space.gains.size(); ++c) {
    const Column& column = data.columns()[c];
    if (column.deviation > 0) continue;
    space.offsets.scale[c] = space.gains[c] = 1 / (float32_roundoff * column.magnitude + least);
  }
  return space;
}

/// Records the rows' largest offsets in `space`, and returns up to `count` rows whose offsets are
/// over `limit` times their rounding. It is a collective.
std::vector<std::int64_t> measure_offsets(const Dataset& data, FlatSpace& space, double limit,
                                          std::size_t count) {
  const FlatSpace::Gauge gauge(data.backend(), space);
  LongestRows worst(count);
  data.pass("rank", 4 * sizeof(double), [&](const RowBlock& rows) {
    std::vector<double> ratios;
    for (const FlatSpace::Offset& offset : gauge(rows)) {
      space.largest_length = std::max(space.largest_length, offset.length);
      space.largest_ratio = std::max(space.largest_ratio, offset.ratio());
      ratios.push_back(offset.ratio() > limit ? offset.ratio() : -1);
    }
    worst.add(rows.first, ratios);
  });
  for (double* largest : {&space.largest_length, &space.largest_ratio}) {
    *largest = data.collective().max(*largest);
  }
  return data.collective().concatenate(worst.rows());
}

/// Takes out of the thin axes every direction in which a single row is farther out than its
/// rounding explains, and returns the flat space of the rest.
FlatSpace check_each_row(const Moments& moments, const ColumnNoise& noise, ThinAxes& thin,
                         bool strict) {
  const Dataset& data = moments.data();
  while (true) {
    const Vector gains = thin.space.gains();
    FlatSpace space = flat_space(moments, noise, thin.space, gains);
    const Eigen::Index count = thin.space.dimension();
    if (count == 0) return space;
    // The length of `count` unit normal variables is very rarely above sqrt(count) + 4. Where few
    // columns are involved, a tighter bound is that rounding once moves each by half a step at
    // most.
    double limit = strict ? thin.allowance * (1 + 4 / std::sqrt(count)) : infinity;
    if (strict && thin.allowance == rounded_once) {
      const double involved = gains.dot(noise.typical);
      limit = std::min(limit, 1.3 * involved / (2 * uniform_deviation) / std::sqrt(count));
    }
    const std::vector<std::int64_t> unexplained = measure_offsets(data, space, limit, count);
    if (unexplained.empty()) return space;
    const HeldRows rows = data.take(unexplained);
    const std::vector<FlatSpace::Offset> sizes =
        FlatSpace::Gauge(data.backend(), space)(rows.block);
    Matrix offsets =
        from_row_major(download_rows(data.backend(), rows.block, space.offsets), space.offsets.kept)
            .transpose();
    for (Eigen::Index i = 0; i < offsets.cols(); ++i) {
      offsets.col(i) *= std::min(sizes[i].ratio(), 1e100) / sizes[i].length;
    }
    thin.space.remove(offsets, 0.9 * limit);
    // The rows span all that they can, so what is left of their offsets is float64's rounding.
    if (thin.space.dimension() == count) return space;
  }
}

}  // namespace

FlatnessTest::FlatnessTest(const Moments& moments, std::vector<NumberFormat> formats,
                           double rank_tolerance)
    : moments_(moments), formats_(std::move(formats)), rank_tolerance_(rank_tolerance) {
  const ColumnNoise most = column_noise(moments, formats_, rank_tolerance);
  const auto count = static_cast<double>(moments.size());
  const double edge = 1 + std::sqrt(count / static_cast<double>(moments.data().rows()));
  // The last term is well above what one float64 covariance resolves.
  clear_spreads_ =
      edge * (rounded_once * most.typical + computed_roundings(count) * most.arithmetic) +
      3e-7 * std::sqrt(count) * moments.variances().cwiseSqrt();
}

FlatnessTest::Found FlatnessTest::find() const {
  const Dataset& data = moments_.data();
  const DenseWorkers& workers = moments_.workers();
  const bool few = moments_.has_few_rows();
  // Few rows are clear of their rounding if they are so in every direction that they could span.
  Matrix spanning = few ? moments_.reduced_factor() : Matrix();
  const auto has_margin = [&] {
    if (!few)
      return is_positive_definite(workers, moments_.covariance(), -clear_spreads_.cwiseAbs2());
    return spanning.cols() > 0 && spanning.cols() < spanning.rows() &&
           is_positive_definite(
               workers, gram(workers, scale_rows(workers, clear_spreads_.cwiseInverse(), spanning)),
               Vector::Constant(spanning.cols(), -1));
  };
  const bool clear = data.collective().agree(has_margin());
  if (!clear) spanning = Matrix();

  // A rank tolerance is a choice to flatten, which neither weights nor single rows overrule.
  const bool strict = rank_tolerance_ == 0;
  Matrix sample;
  Vector weights;
  std::optional<Moments> weighted;
  if (!clear) {
    sample = varying_sample(moments_);
    const RowWeights weigh(moments_, sample);
    if (strict) weighted = weigh.measure(moments_);
    weights = weighted ? weigh.of_sample() : Vector::Ones(sample.rows());
  }
  const Moments& moments = weighted ? *weighted : moments_;
  const ColumnNoise noise = column_noise(moments, formats_, rank_tolerance_, sample, weights);
  // Nothing else needs the weighted covariance, so its memory is given up.
  const auto whitening = [&] {
    return weighted ? weighted->whiten_in_place(noise.typical) : moments.whiten(noise.typical);
  };
  const auto clear_columns = [&] {
    if (!few) return Matrix(moments.size(), 0);
    spanning.array().colwise() /= noise.typical.array();
    return orthonormalise(workers, std::move(spanning)).columns;
  };
  ThinAxes thin = clear ? ThinAxes{{moments, noise.typical, clear_columns()}}
                  : few ? thin_axes_of_few_rows(moments, noise)
                        : thin_axes(moments, noise, whitening().axes);

  Found found;
  FlatSpace space = check_each_row(moments, noise, thin, strict);
  // Queries may be twice as far off as the rows, and as far as the tolerance that was asked for.
  if (!strict) space.largest_ratio = std::max(space.largest_ratio, rounded_once);
  space.largest_length = std::max(space.largest_length, strict ? 0 : space.least_size);
  for (std::vector<double>* part : {&space.allowance.absolute, &space.allowance.relative}) {
    for (double& value : *part) value *= 4 * space.largest_ratio;
  }
  if (space.offsets.kept > 0) found.space = std::move(space);
  if (few || thin.space.dimension() > 0) {
    found.basis =
        thin.space.complement(moments_, column_noise(moments_, formats_, rank_tolerance_).typical);
  }
  found.log_basis_volume = found.basis ? thin.space.log_volume(moments_, *found.basis)
                                       : moments_.units().array().log().sum();
  found.noise.resize(data.width());
  Vector::Map(found.noise.data(), data.width())(moments.varying()) =
      4 * noise.typical.cwiseProduct(moments.units());
  return found;
}

}  // namespace hullscope::detail
