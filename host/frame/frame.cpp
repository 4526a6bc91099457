#include "host/frame/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/frame/decimal_rounding.hpp"
#include "host/frame/limits.hpp"
#include "host/frame/linear_algebra.hpp"

namespace hullscope::detail {

struct Frame::Moments {
  /// The covariance of the columns, each divided by its unit, which is about its deviation.
  Matrix covariance;
  Vector units;
  /// Of the covariance in the units of `AffineMap::centring`.
  std::optional<Spectrum> principal;
  DecimalRounding decimal;

  const Spectrum& principal_axes(double scale) {
    if (!principal) {
      const Vector factors = units * scale;
      principal = symmetric_spectrum(factors.asDiagonal() * covariance * factors.asDiagonal());
    }
    return *principal;
  }

  [[nodiscard]] Vector spreads() const {
    return covariance.diagonal().cwiseSqrt().cwiseProduct(units);
  }

  /// The variation in each column that means nothing.
  [[nodiscard]] Vector noise(const Dataset& data, double rank_tolerance) const {
    // A covariance in float64 cannot resolve a direction thinner than this.
    const double resolution = 1e-7 * std::sqrt(data.width());
    const Vector spread = spreads();
    Vector noise = spread * std::max(rank_tolerance, resolution);
    const double least = std::max(1e-60 / data.scan_scale(), 1e-300);
    for (int c = 0; c < data.width(); ++c) {
      const Column& column = data.columns()[c];
      // A constant column cannot gain a dimension, so it allows for queries in float32.
      const double roundoff =
          column.deviation == 0 && column.roundoff > 0 ? float32_roundoff : column.roundoff;
      noise[c] += 4 * std::max(roundoff, float64_roundoff) * column.magnitude + least;
      if (roundoff == 0) continue;
      const double size = std::hypot(column.mean, spread[c]);
      // Half precision is so coarse that a wide margin would flatten real directions.
      noise[c] += 2 * data.half_roundoff() * size;
      // A column that takes only a few steps may be exact, like 0.1 and 0.2.
      noise[c] += std::min(decimal.absolute + decimal.relative * size, spread[c] / 10);
    }
    return noise;
  }
};

namespace {

void bound_rounding(const Dataset& data, Subspace& space) {
  const AffineMap& map = space.whitening;
  for (std::size_t c = 0; c < map.centre.size() && map.kept > 0; ++c) {
    const Column& column = data.columns()[c];
    const double gain =
        map.scale[c] * Eigen::Map<const Vector>(&map.matrix[c * map.outputs], map.kept).norm();
    space.whitened_magnitudes.push_back(gain * column.magnitude);
    space.arithmetic_rounding += (data.width() + 2) * float64_roundoff * gain * column.deviation;
  }
}

Message packed(const AffineMap& map) {
  return pack(map.centre, map.scale, map.matrix, map.outputs, map.kept);
}

AffineMap unpack_map(const Message& message) {
  Unpacker in(message);
  return {in.vector<double>(), in.vector<double>(), in.vector<double>(), in.value<int>(),
          in.value<int>()};
}

/// Different processors may round a factorisation differently, and then choose other axes where
/// variances tie, so every rank takes the first one's.
Subspace finished(const Dataset& data, Subspace space) {
  Ranks& ranks = data.ranks();
  if (!ranks.alone()) {
    space.whitening = unpack_map(ranks.broadcast(packed(space.whitening)));
    space.isometry = unpack_map(ranks.broadcast(packed(space.isometry)));
    for (double* value : {&space.explained_variance, &space.radius, &space.log_unit_volume}) {
      *value = ranks.collect(*value).front();
    }
  }
  bound_rounding(data, space);
  return space;
}

}  // namespace

// Columns round independently, and rarely at their largest magnitude.
double Subspace::input_rounding(const Dataset& data) const {
  double length = 0;
  for (std::size_t c = 0; c < whitened_magnitudes.size(); ++c) {
    length = std::hypot(length, whitened_magnitudes[c] * data.columns()[c].roundoff);
  }
  return length;
}

Frame::Frame(const Dataset& data) : data_(data), moments_(std::make_unique<Moments>()) {
  if (data.width() > most_hull_columns) {
    throw InvalidInput(fmt::format("{} has {} columns; the limit for a hull is {}", data.name(),
                                   data.width(), most_hull_columns));
  }
  require_host_memory(4 * sizeof(double) * square<double>(data.width()),
                      "factorising the covariance");
  moments_->decimal = find_decimal_rounding(data);
  AffineMap map = AffineMap::centring(data);
  moments_->units.resize(data.width());
  for (int c = 0; c < data.width(); ++c) {
    const double deviation = data.columns()[c].deviation;
    moments_->units[c] =
        std::ldexp(1.0, deviation > 0 ? std::max(std::ilogb(deviation), -1000) : 0);
    map.scale[c] = 1 / moments_->units[c];
    if (deviation == 0) moments_->units[c] = 0;
  }
  moments_->covariance = from_row_major(Mapper(data.backend(), map).scatter(data), data.width()) /
                         static_cast<double>(data.rows());
}

Frame::~Frame() = default;

Subspace Frame::affine_hull(double rank_tolerance) const {
  const int width = data_.width();
  const Vector noise = moments_->noise(data_, rank_tolerance);
  std::vector<int> varying;
  std::vector<int> constant;
  for (int c = 0; c < width; ++c) (moments_->units[c] > 0 ? varying : constant).push_back(c);
  const int count = static_cast<int>(varying.size());
  const Vector to_noise = moments_->units.cwiseQuotient(noise)(varying);
  const Matrix covariance =
      to_noise.asDiagonal() * moments_->covariance(varying, varying) * to_noise.asDiagonal();

  // In units of noise, a direction is flat when its variance is below 1.
  Subspace space;
  space.noise.assign(noise.begin(), noise.end());
  int rank = count;
  Matrix axes;
  if (count == 0 || is_positive_definite(covariance - Matrix::Identity(count, count))) {
    if (count > 0) axes = cholesky_whitening(covariance);
    for (int i = 0; i < count; ++i)
      space.log_unit_volume += std::log(noise[varying[i]] / axes(i, i));
  } else {
    const Spectrum spectrum = symmetric_spectrum(covariance);
    rank = static_cast<int>((spectrum.values.array() > 1).count());
    axes = spectrum.vectors;
    space.log_unit_volume = log_spanned_volume(noise(varying).asDiagonal() * axes.leftCols(rank));
    for (int i = 0; i < rank; ++i) {
      axes.col(i) /= std::sqrt(spectrum.values[i]);
      space.log_unit_volume += std::log(spectrum.values[i]) / 2;
    }
  }

  space.isometry = space.whitening = AffineMap::centring(data_);
  Matrix matrix = Matrix::Zero(width, width);
  for (int i = 0; i < count; ++i) matrix.row(varying[i]).head(count) = axes.row(i);
  for (int i = count; i < width; ++i) matrix(constant[i - count], i) = 1;
  space.whitening.matrix = to_row_major(matrix);
  space.whitening.kept = rank;
  for (int c = 0; c < width; ++c) space.whitening.scale[c] = 1 / noise[c];
  space.radius = (moments_->spreads() * data_.scan_scale()).norm() / data_.scan_scale();
  return finished(data_, std::move(space));
}

Subspace Frame::principal(int components, double rank_tolerance) {
  const double scale = data_.scan_scale();
  const Spectrum& spectrum = moments_->principal_axes(scale);
  const Vector noise = moments_->noise(data_, rank_tolerance) * scale;
  const auto resolved = [&](int i) {
    const double noise_variance = spectrum.vectors.col(i).cwiseProduct(noise).squaredNorm();
    return spectrum.values[i] > std::max(noise_variance, 1e-13 * spectrum.values[0]);
  };
  int rank = 0;
  while (rank < components && resolved(rank)) ++rank;

  Subspace space;
  space.components = components;
  for (const double scaled : noise) space.noise.push_back(scaled / scale);
  space.isometry = space.whitening = AffineMap::centring(data_);
  space.isometry.matrix = to_row_major(spectrum.vectors);
  space.isometry.kept = space.whitening.kept = space.whitening.outputs = rank;
  Matrix axes = spectrum.vectors.leftCols(rank);
  for (int i = 0; i < rank; ++i) {
    axes.col(i) /= std::sqrt(spectrum.values[i]);
    space.log_unit_volume += std::log(std::sqrt(spectrum.values[i]) / scale);
  }
  space.whitening.matrix = to_row_major(axes);
  const double variance = spectrum.values.head(rank).sum();
  space.radius = std::sqrt(variance) / scale;
  if (rank > 0) space.explained_variance = std::min(variance / spectrum.values.sum(), 1.0);
  return finished(data_, std::move(space));
}

SpectrumResult Frame::spectrum() {
  const double scale = data_.scan_scale();
  const Vector& values = moments_->principal_axes(scale).values;
  SpectrumResult result;
  result.rows = data_.rows();
  result.variances.resize(data_.width());
  const Eigen::Index rank = (values.array() > 1e-14 * values[0]).count();
  if (rank == 0) return result;
  const Vector variances = values.head(rank);
  for (int i = 0; i < rank; ++i) result.variances[i] = variances[i] / scale / scale;
  result.participation_ratio = square(variances.sum()) / variances.squaredNorm();
  const Vector shares = variances.cwiseSqrt() / variances.cwiseSqrt().sum();
  result.effective_rank = std::exp(-(shares.array() * shares.array().log()).sum());
  return result;
}

double checked_rank_tolerance(std::optional<double> given) {
  const double tolerance = given.value_or(Frame::default_rank_tolerance);
  if (!(tolerance >= 0 && tolerance < 1)) {
    throw InvalidInput(
        fmt::format("rank_tolerance must be at least 0 and below 1, not {}", tolerance));
  }
  return tolerance;
}

}  // namespace hullscope::detail
