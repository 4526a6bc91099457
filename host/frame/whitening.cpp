// A float64 covariance resolves directions down to about 1e-7 of the columns' spread. Thinner ones
// are resolved by shifted Cholesky QR (Fukaya and others, 2020): whiten by the covariance plus a
// small shift, measure the covariance again in those coordinates, and repeat while the shift
// matters. Data that is not thin needs no second pass.

#include "host/frame/whitening.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string_view>
#include <utility>

#include "host/base/limits.hpp"
#include "host/frame/scatter.hpp"

namespace hullscope::detail {

bool Moments::has_few_rows() const {
  // Narrower rows have a covariance that costs nothing to factorise.
  constexpr int least_width = 64;
  // Nearly square rows are as large as their covariance, and take several times longer to resolve.
  return 8 * data_->rows() < 7 * data_->width() && data_->width() >= least_width;
}

Moments Moments::measure(const Dataset& data) {
  Moments moments;
  moments.data_ = &data;
  const std::int64_t height = moments.has_few_rows() ? data.rows() : data.width();
  require_host_memory(4.0 * sizeof(double) * data.width() * static_cast<double>(height),
                      "factorising the covariance");
  AffineMap map = AffineMap::centring(data);
  for (int c = 0; c < data.width(); ++c) {
    const double deviation = data.columns()[c].deviation;
    map.scale[c] = std::ldexp(1.0, deviation > 0 ? -std::max(std::ilogb(deviation), -1000) : 0);
    if (deviation > 0) moments.varying_.push_back(c);
  }
  moments.centre_ = Vector::Map(map.centre.data(), data.width())(moments.varying_);
  moments.units_ = Vector::Map(map.scale.data(), data.width())(moments.varying_).cwiseInverse();
  if (moments.has_few_rows()) {
    moments.gather_factor();
    return moments;
  }
  moments.covariance_ = mean_scatter(data, map, moments.varying_);
  moments.variances_ = moments.covariance_.diagonal();
  return moments;
}

void Moments::gather_factor() {
  Backend& backend = data_->backend();
  const std::int64_t rows = data_->rows();
  factor_.resize(size(), rows);
  Vector weights = Vector::Ones(rows);
  const Vector scales = units_.cwiseInverse();
  const int batch = backend.batch_size(rows, 4 * sizeof(double) * data_->width(), Share::piece);
  // Every process must take the same rows.
  const std::int64_t step = data_->collective().min(batch);
  for (std::int64_t first = 0; first < rows; first += step) {
    std::vector<std::int64_t> numbers(std::min(step, rows - first));
    std::iota(numbers.begin(), numbers.end(), first);
    const HeldRows part = data_->take(numbers);
    if (weights_) std::ranges::copy(weights_(part.block), weights.begin() + first);
    const std::vector<double> values = download_rows(backend, part.block);
    for (std::size_t r = 0; r < numbers.size(); ++r) {
      hashes_.push_back(
          std::hash<std::string_view>()({reinterpret_cast<const char*>(&values[r * data_->width()]),
                                         sizeof(double) * data_->width()}));
      auto row = factor_.col(numbers[r]);
      std::ranges::transform(varying_, row.data(),
                             [&](int c) { return values[r * data_->width() + c]; });
      row = (row - centre_).cwiseProduct(scales) * weights[numbers[r]];
    }
  }
  const double length = weights.norm();
  weights /= length;
  const Vector mean = factor_ * weights / length;
  centre_ += mean.cwiseProduct(units_);
  variances_.setZero(size());
  for (std::int64_t r = 0; r < rows; ++r) {
    factor_.col(r) = factor_.col(r) * (1 / length) - weights[r] * mean;
    variances_ += factor_.col(r).cwiseAbs2();
  }
}

Moments Moments::reweigh(Weights weights, const Vector& centre, const Vector& units) const {
  Moments weighted;
  weighted.data_ = data_;
  weighted.weights_ = std::move(weights);
  weighted.varying_ = varying_;
  weighted.centre_ = centre;
  weighted.units_ = units;
  if (has_few_rows()) {
    weighted.gather_factor();
    return weighted;
  }
  AffineMap map = weighted.scaling();
  map.appends_one = true;
  map.outputs = map.kept = round_up(map.width() + 1, Backend::dense_padding);
  Measured measured = weighted.measure_outputs(std::move(map), varying_, data_->width());
  weighted.centre_ += measured.mean.cwiseProduct(units);
  weighted.covariance_ = std::move(measured.covariance);
  weighted.variances_ = weighted.covariance_.diagonal();
  return weighted;
}

// A repeated row becomes one longer column. The columns, weighted by the roots of their counts,
// then sum to zero, and a Householder reflection turns that combination into the last, which is
// dropped.
Matrix Moments::reduced_factor() const {
  HULLSCOPE_ASSERT(has_few_rows() && !weights_);
  const auto precedes = [this](Eigen::Index a, Eigen::Index b) {
    if (hashes_[a] != hashes_[b]) return hashes_[a] < hashes_[b];
    return std::ranges::lexicographical_compare(factor_.col(a), factor_.col(b));
  };
  std::map<Eigen::Index, int, decltype(precedes)> counts(precedes);
  for (Eigen::Index row = 0; row < factor_.cols(); ++row) ++counts[row];
  const auto [last, last_count] = *counts.begin();
  counts.erase(counts.begin());
  const auto total = static_cast<double>(factor_.cols());
  const double root = std::sqrt(last_count / total);
  const Vector shift = factor_.col(last) * (root / (1 + root));
  Matrix reduced = large_matrix(size(), std::ssize(counts));
  for (Eigen::Index i = 0; const auto& [row, count] : counts)
    reduced.col(i++) = std::sqrt(count) * (factor_.col(row) - shift);
  return reduced;
}

Vector Moments::sizes() const {
  return (variances_.cwiseAbs() + centre_.cwiseQuotient(units_).cwiseAbs2()).cwiseSqrt();
}

Vector Moments::resolution() const {
  return (0x1p-48 * variances_.cwiseAbs().cwiseSqrt()).cwiseMax(1e-100);
}

AffineMap Moments::scaling() const {
  AffineMap map = AffineMap::centring(*data_);
  for (Eigen::Index i = 0; i < size(); ++i) {
    map.centre[varying_[i]] = centre_[i];
    map.scale[varying_[i]] = 1 / units_[i];
  }
  return map;
}

std::vector<double> Moments::rows_of(const Matrix& axes, int outputs) const {
  std::vector<double> rows;
  const std::size_t values = std::size_t{1} * data_->width() * outputs;
  rows.reserve(values);
  prefer_huge_pages(rows.data(), sizeof(double) * values);
  while (rows.size() < values) {
    rows.resize(std::min(rows.size() + (1U << 22U), values));
    data_->backend().monitor().poll();
  }
  workers().in_ranges(size(), outputs, [&](Eigen::Index first, Eigen::Index count) {
    // Eight outputs at a time, so that the transposed writes fill whole cache lines.
    for (Eigen::Index output = 0; output < axes.cols(); output += 8) {
      const Eigen::Index end = std::min(output + 8, axes.cols());
      for (Eigen::Index i = first; i < first + count; ++i) {
        double* row = &rows[std::size_t{1} * varying_[i] * outputs];
        for (Eigen::Index j = output; j < end; ++j) row[j] = axes(i, j);
      }
    }
  });
  return rows;
}

AffineMap Moments::map_along(const Matrix& axes, bool constants) const {
  AffineMap map = scaling();
  map.outputs = map.kept = static_cast<int>(axes.cols() + (constants ? map.width() - size() : 0));
  std::vector<double> rows = rows_of(axes, map.outputs);
  std::size_t output = axes.cols();
  for (std::size_t c = 0; constants && c < map.centre.size(); ++c) {
    if (!(data_->columns()[c].deviation > 0)) rows[c * map.outputs + output++] = 1;
  }
  map.matrix = std::move(rows);
  return map;
}

Moments::Measured Moments::measure_along(const Matrix& axes) const {
  const auto count = static_cast<int>(axes.cols());
  AffineMap map = scaling();
  map.outputs = map.kept = round_up(count + 1, Backend::dense_padding);
  map.matrix = rows_of(axes, map.outputs);
  map.shift.resize(map.outputs);
  map.shift[count] = -1;
  std::vector<int> outputs(count);
  std::iota(outputs.begin(), outputs.end(), 0);
  return measure_outputs(std::move(map), outputs, count);
}

Moments::Measured Moments::measure_outputs(AffineMap map, std::span<const int> outputs,
                                           int one) const {
  Backend& backend = data_->backend();
  const int stride = map.outputs;
  const Eigen::Index count = std::ssize(outputs);
  std::optional<Mapper> mapper(std::in_place, backend, map);
  map = {};
  ProductSums sums(backend, stride);
  data_->pass("covariance", 2 * sizeof(double) * stride, [&](const RowBlock& rows) {
    const Buffer<double> weights(backend, weights_ ? weights_(rows) : std::vector<double>());
    const Buffer<double> mapped(backend, std::size_t{1} * rows.count * stride);
    mapper->apply(rows, {.exact = mapped.data(), .weights = weights.data()});
    const int piece = mapper->piece_rows(rows.count);
    for (int first = 0; first < rows.count; first += piece) {
      sums.add(mapped.data() + std::size_t{1} * first * stride,
               std::min(piece, rows.count - first));
    }
  });
  mapper.reset();
  const std::vector<double> totals = sums.row(data_->collective(), one);
  Vector mean(count);
  std::ranges::transform(outputs, mean.data(), [&](int c) { return totals[c] / totals[one]; });
  Matrix covariance = sums.collect(data_->collective(), outputs, totals[one]);
  workers().in_ranges(count, count, [&](Eigen::Index first, Eigen::Index columns) {
    for (Eigen::Index i = first; i < first + columns; ++i) covariance.col(i) -= mean[i] * mean;
  });
  return {mean, std::move(covariance)};
}

Matrix Moments::covariance_along(const Matrix& axes) const {
  if (has_few_rows()) return gram(workers(), product(workers(), factor_.transpose(), axes));
  Matrix along = large_matrix(axes.cols(), axes.cols());
  workers().multiply(
      product_into(along, axes.transpose(), product(workers(), covariance_, axes)).lower());
  mirror_upper(workers(), along);
  return along;
}

Moments::Whitening Moments::whiten(const Vector& noise, std::optional<Matrix> basis) const {
  Matrix covariance = basis ? covariance_along(*basis) : Matrix();
  return whiten_from(noise, std::move(basis), std::move(covariance));
}

Moments::Whitening Moments::whiten_in_place(const Vector& noise) {
  return whiten_from(noise, {}, std::exchange(covariance_, {}));
}

Moments::Whitening Moments::whiten_from(const Vector& noise, std::optional<Matrix> basis,
                                        Matrix covariance) const {
  HULLSCOPE_ASSERT(basis || !has_few_rows());
  constexpr int most_passes = 4;
  Whitening found{basis ? std::move(*basis) : Matrix()};
  // The covariance's errors are relative to these variances.
  Vector variances = variances_.cwiseAbs();
  if (basis) variances = Vector(found.axes.cwiseAbs2().transpose().lazyProduct(variances));
  for (int pass = 0; variances.size() > 0; ++pass) {
    const bool identity = pass == 0 && !basis;
    if (!identity) {
      const Matrix noise_along = scale_rows(workers(), noise, found.axes);
      // Only the upper triangle is factorised.
      workers().multiply(
          product_into(covariance, noise_along.transpose(), noise_along, Update::add).lower());
    }
    const Matrix& current = covariance.size() == 0 ? covariance_ : covariance;
    Vector added = Vector::Zero(variances.size());
    if (identity) added = noise.cwiseAbs2();
    Vector shifts = variances.cwiseMax(current.diagonal() + added) * float64_roundoff *
                    static_cast<double>(variances.size());
    std::optional<Matrix> factor;
    while (!factor) {
      shifts *= 8;
      factor = try_cholesky_whitening(workers(), current, added + shifts);
      if (!shifts.allFinite()) throw Error("the rows' covariance is not finite");
    }
    covariance = Matrix();
    const double shifted_share = (shifts.cwiseSqrt().asDiagonal() * *factor).squaredNorm();
    found.log_determinant += factor->diagonal().array().log().sum();
    found.axes = agreed(
        *data_, identity ? std::move(*factor) : product_with_upper(workers(), found.axes, *factor));
    factor.reset();
    if (data_->collective().agree(shifted_share) < 1e-3 || pass == most_passes) break;
    Measured again = measure_along(found.axes);
    covariance = std::move(again.covariance);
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
