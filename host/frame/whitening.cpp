// A float64 covariance resolves directions down to about 1e-7 of the columns' spread. Thinner ones
// are resolved by shifted Cholesky QR (Fukaya and others, 2020): whiten by the covariance plus a
// small shift, measure the covariance again in those coordinates, and repeat while the shift
// matters. Data that is not thin needs no second pass.

#include "host/frame/whitening.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace hullscope::detail {

Moments::Moments(const Dataset& data) : data_(&data) {
  AffineMap map = AffineMap::centring(data);
  for (int c = 0; c < data.width(); ++c) {
    const double deviation = data.columns()[c].deviation;
    map.scale[c] = std::ldexp(1.0, deviation > 0 ? -std::max(std::ilogb(deviation), -1000) : 0);
    if (deviation > 0) varying_.push_back(c);
  }
  centre_ = Vector::Map(map.centre.data(), data.width())(varying_);
  units_ = Vector::Map(map.scale.data(), data.width())(varying_).cwiseInverse();
  const std::vector<double> scatter = Mapper(data.backend(), map).scatter(data);
  covariance_ = Matrix::Map(scatter.data(), data.width(), data.width())(varying_, varying_) /
                static_cast<double>(data.rows());
}

Moments::Moments(const Moments& plain, Weights weights, Vector centre, Vector units)
    : data_(plain.data_),
      weights_(std::move(weights)),
      varying_(plain.varying_),
      centre_(std::move(centre)),
      units_(std::move(units)) {
  Measured measured = measure(Matrix::Identity(size(), size()));
  centre_ += measured.mean.cwiseProduct(units_);
  covariance_ = std::move(measured.covariance);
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

Moments::Measured Moments::measure(const Matrix& axes) const {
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
  Matrix second = from_row_major(data_->ranks().sum(sum.download()), stride);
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
    if (data_->ranks().collect(shifted_share).front() < 1e-3 || pass == most_passes) break;
    const Measured again = measure(found.axes);
    covariance = again.covariance;
    variances = covariance.diagonal() + again.mean.cwiseAbs2();
    data_->backend().monitor().poll();
  }
  return found;
}

Matrix agreed(const Dataset& data, Matrix matrix) {
  if (data.ranks().alone()) return matrix;
  const Message message = data.ranks().broadcast(
      pack(matrix.cols(), std::vector(matrix.data(), matrix.data() + matrix.size())));
  Unpacker in(message);
  const auto columns = in.value<Eigen::Index>();
  return Matrix::Map(in.vector<double>().data(), matrix.rows(), columns);
}

}  // namespace hullscope::detail
