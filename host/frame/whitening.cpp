// A float64 covariance resolves directions down to about 1e-7 of the columns' spread. Thinner ones
// are resolved by shifted Cholesky QR (Fukaya and others, 2020): whiten by the covariance plus a
// small shift, measure the covariance again in those coordinates, and repeat while the shift
// matters. Data that is not thin needs no second pass.

#include "host/frame/whitening.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace hullscope::detail {

Moments Moments::measure(const Dataset& data) {
  Moments moments;
  moments.data_ = &data;
  AffineMap map = AffineMap::centring(data);
  for (int c = 0; c < data.width(); ++c) {
    const double deviation = data.columns()[c].deviation;
    map.scale[c] = std::ldexp(1.0, deviation > 0 ? -std::max(std::ilogb(deviation), -1000) : 0);
    if (deviation > 0) moments.varying_.push_back(c);
  }
  moments.centre_ = Vector::Map(map.centre.data(), data.width())(moments.varying_);
  moments.units_ = Vector::Map(map.scale.data(), data.width())(moments.varying_).cwiseInverse();
  const std::vector<double> scatter = Mapper(data.backend(), map).scatter(data);
  moments.covariance_ =
      Matrix::Map(scatter.data(), data.width(), data.width())(moments.varying_, moments.varying_) /
      static_cast<double>(data.rows());
  return moments;
}

Moments Moments::reweigh(Weights weights, const Vector& centre, const Vector& units) const {
  Moments weighted;
  weighted.data_ = data_;
  weighted.weights_ = std::move(weights);
  weighted.varying_ = varying_;
  weighted.centre_ = centre;
  weighted.units_ = units;
  Measured measured = weighted.measure_along(Matrix::Identity(size(), size()));
  weighted.centre_ += measured.mean.cwiseProduct(units);
  weighted.covariance_ = std::move(measured.covariance);
  return weighted;
}

Vector Moments::sizes() const {
  return (covariance_.diagonal().cwiseAbs() + centre_.cwiseQuotient(units_).cwiseAbs2())
      .cwiseSqrt();
}

Vector Moments::resolution() const {
  return (0x1p-48 * covariance_.diagonal().cwiseAbs().cwiseSqrt()).cwiseMax(1e-100);
}

AffineMap Moments::map_along(const Matrix& axes) const {
  AffineMap map = AffineMap::centring(*data_);
  map.outputs = map.kept = static_cast<int>(axes.cols());
  map.matrix.resize(map.centre.size() * map.outputs);
  RowMajorMatrix::Map(map.matrix.data(), map.width(), map.outputs)(varying_, every) = axes;
  for (Eigen::Index i = 0; i < size(); ++i) {
    map.centre[varying_[i]] = centre_[i];
    map.scale[varying_[i]] = 1 / units_[i];
  }
  return map;
}

Moments::Measured Moments::measure_along(const Matrix& axes) const {
  Backend& backend = data_->backend();
  const Eigen::Index count = axes.cols();
  // One more coordinate is always 1, so that the same product gives the mean and the total weight.
  const int stride = round_up(static_cast<int>(count) + 1, Backend::dense_padding);
  Matrix padded = Matrix::Zero(size(), stride);
  padded.leftCols(count) = axes;
  AffineMap map = map_along(padded);
  map.shift.resize(stride);
  map.shift[count] = -1;
  const Mapper mapper(backend, map);
  Buffer<double> sum(backend, square<std::size_t>(stride));
  sum.zero();
  data_->pass("covariance", 2 * sizeof(double) * stride, [&](const RowBlock& rows) {
    const Buffer<double> weights(backend, weights_ ? weights_(rows) : std::vector<double>());
    const Buffer<double> mapped(backend, std::size_t{1} * rows.count * stride);
    mapper.apply(rows, {.exact = mapped.data(), .weights = weights.data()});
    const int piece = mapper.piece_rows(rows.count);
    for (int first = 0; first < rows.count; first += piece) {
      backend.gram(mapped.data() + std::size_t{1} * first * stride,
                   std::min(piece, rows.count - first), stride, sum.data());
    }
  });
  Matrix second = from_row_major(data_->collective().sum(sum.download()), stride);
  second /= second(count, count);
  const Vector mean = second.row(count).head(count);
  const Matrix about_centre = second.topLeftCorner(count, count).selfadjointView<Eigen::Lower>();
  return {mean, about_centre - product(mean, mean.transpose())};
}

Moments::Whitening Moments::whiten(const Vector& noise, std::optional<Matrix> basis) const {
  constexpr int most_passes = 4;
  Whitening found{basis.value_or(Matrix())};
  Matrix covariance = covariance_;
  // The covariance's errors are relative to these variances.
  Vector variances = covariance.diagonal().cwiseAbs();
  if (basis) {
    covariance = product(basis->transpose(), product(covariance, *basis));
    variances = product(basis->cwiseAbs2().transpose(), variances);
  }
  for (int pass = 0; covariance.size() > 0; ++pass) {
    const bool identity = pass == 0 && !basis;
    if (identity) {
      covariance.diagonal() += noise.cwiseAbs2();
    } else {
      const Matrix noise_along = noise.asDiagonal() * found.axes;
      covariance += product(noise_along.transpose(), noise_along);
    }
    Vector shifts = variances.cwiseMax(covariance.diagonal()) * float64_roundoff *
                    static_cast<double>(variances.size());
    std::optional<Matrix> factor;
    while (!factor) {
      shifts *= 8;
      factor = try_cholesky_whitening(covariance + Matrix(shifts.asDiagonal()));
      if (!shifts.allFinite()) throw Error("the rows' covariance is not finite");
    }
    const double shifted_share = (shifts.cwiseSqrt().asDiagonal() * *factor).squaredNorm();
    found.log_determinant += factor->diagonal().array().log().sum();
    found.axes = agreed(*data_, identity ? *factor : product(found.axes, *factor));
    if (data_->collective().agree(shifted_share) < 1e-3 || pass == most_passes) break;
    const Measured again = measure_along(found.axes);
    covariance = again.covariance;
    variances = covariance.diagonal() + again.mean.cwiseAbs2();
    data_->backend().monitor().poll();
  }
  return found;
}

Matrix agreed(const Dataset& data, Matrix matrix) {
  if (!data.source()->is_divided()) return matrix;
  const Eigen::Index columns = data.collective().agree(matrix.cols());
  const std::vector<double> values =
      data.collective().agree(std::vector(matrix.data(), matrix.data() + matrix.size()));
  return Matrix::Map(values.data(), matrix.rows(), columns);
}

}  // namespace hullscope::detail
