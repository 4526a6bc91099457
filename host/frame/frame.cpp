#include "host/frame/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "host/base/limits.hpp"
#include "host/frame/flat_directions.hpp"

namespace hullscope::detail {

struct Frame::State {
  Moments moments;
  std::vector<NumberFormat> formats;
  /// Of the covariance of all the columns, in the units of `AffineMap::centring`.
  std::optional<Spectrum> principal;

  /// Each varying column's unit, in the units of `AffineMap::centring`.
  [[nodiscard]] Vector scaled_units() const {
    return moments.units() * moments.data().scan_scale();
  }

  const Spectrum& principal_axes() {
    if (!principal) {
      const Vector units = scaled_units();
      Matrix covariance = Matrix::Zero(moments.data().width(), moments.data().width());
      covariance(moments.varying(), moments.varying()) =
          units.asDiagonal() * moments.covariance() * units.asDiagonal();
      principal = symmetric_spectrum(covariance);
    }
    return *principal;
  }
};

namespace {

Subspace with_rounding_bounds(const Dataset& data, Subspace space) {
  const AffineMap& map = space.whitening;
  for (std::size_t c = 0; c < map.centre.size() && map.kept > 0; ++c) {
    const Column& column = data.columns()[c];
    const double gain = map.scale[c] * Vector::Map(&map.matrix[c * map.outputs], map.kept).norm();
    space.whitened_magnitudes.push_back(gain * column.magnitude);
    space.arithmetic_rounding += (data.width() + 2) * float64_roundoff * gain * column.deviation;
  }
  for (double* value : {&space.explained_variance, &space.radius, &space.log_unit_volume}) {
    *value = data.collective().agree(*value);
  }
  return space;
}

/// A matrix B for which B B' is the covariance within the affine hull, in the units of
/// `AffineMap::centring`.
Matrix covariance_factor(const Subspace& hull) {
  const AffineMap& map = hull.whitening;
  const Vector units = hull.isometry.scale[0] / Vector::Map(map.scale.data(), map.width()).array();
  return units.asDiagonal() * dual_basis(from_row_major(map.matrix, map.outputs));
}

}  // namespace

Frame::Frame(std::unique_ptr<State> state)
    : data_(state->moments.data()), state_(std::move(state)) {}

Frame Frame::measure(const Dataset& data) {
  if (data.width() > most_hull_columns) {
    throw InvalidInput(fmt::format("{} has {} columns; the limit for a hull is {}", data.name(),
                                   data.width(), most_hull_columns));
  }
  require_host_memory(4 * sizeof(double) * square<double>(data.width()),
                      "factorising the covariance");
  std::vector<NumberFormat> formats = find_number_formats(data);
  return Frame(std::make_unique<State>(State{Moments::measure(data), std::move(formats)}));
}

Frame::~Frame() = default;

Subspace Frame::affine_hull(double rank_tolerance) const {
  const Moments& moments = state_->moments;
  FlatnessTest::Found flat = FlatnessTest(moments, state_->formats, rank_tolerance).find();
  std::optional<Matrix> basis;
  if (flat.axes.cols() > 0) basis = agreed(data_, orthogonal_complement(flat.axes, 0));
  const Vector resolution = moments.resolution();
  const Moments::Whitening whitened = moments.whiten(resolution, basis);

  Subspace space;
  space.flat = std::move(flat.space);
  space.noise = std::move(flat.noise);
  space.whitening = moments.map_along(whitened.axes);
  space.isometry = AffineMap::centring(data_);
  space.resolved = (resolution.asDiagonal() * whitened.axes).squaredNorm() < 0.25;
  space.log_unit_volume = (basis ? log_spanned_volume(moments.units().asDiagonal() * *basis)
                                 : moments.units().array().log().sum()) -
                          whitened.log_determinant;
  space.radius =
      moments.covariance().diagonal().cwiseSqrt().cwiseProduct(moments.units()).stableNorm();
  return with_rounding_bounds(data_, std::move(space));
}

Subspace Frame::principal(int components, double rank_tolerance) {
  HULLSCOPE_ASSERT(components > 0 && components < data_.width());
  const double scale = data_.scan_scale();
  const Moments& moments = state_->moments;
  const Spectrum& spectrum = state_->principal_axes();
  Matrix axes = spectrum.vectors;
  Vector spreads = spectrum.values.head(components).cwiseMax(0).cwiseSqrt();
  const Vector clear = FlatnessTest(moments, state_->formats, rank_tolerance)
                           .clear_spreads()
                           .cwiseProduct(state_->scaled_units());
  const Vector least =
      (clear.asDiagonal() * axes(moments.varying(), Eigen::seqN(0, components))).colwise().norm();
  const bool accurate = (spreads.array() > least.array().max(1e-4 * spreads[0])).all();

  Subspace space;
  // Eigenvalues are accurate only relative to the largest. Where a column in other units dwarfs the
  // rest, or the last direction may be flat, the directions come from the affine hull instead.
  if (!data_.collective().agree(accurate)) {
    const Subspace hull = affine_hull(rank_tolerance);
    SingularVectors leading{Vector(), Matrix(data_.width(), 0)};
    if (hull.rank() > 0) {
      leading = graded_singular_vectors(covariance_factor(hull), std::min(components, hull.rank()));
    }
    spreads = leading.values;
    axes << leading.vectors, orthogonal_complement(leading.vectors, 0);
    space.resolved = hull.resolved;
  }
  axes = agreed(data_, std::move(axes));
  spreads = agreed(data_, spreads);

  const auto rank = static_cast<int>(spreads.size());
  space.components = components;
  space.isometry = space.whitening = AffineMap::centring(data_);
  space.isometry.matrix = to_row_major(axes);
  space.isometry.kept = space.whitening.kept = space.whitening.outputs = rank;
  space.whitening.matrix = to_row_major(axes.leftCols(rank) * spreads.cwiseInverse().asDiagonal());
  space.log_unit_volume = (spreads / scale).array().log().sum();
  space.radius = spreads.norm() / scale;
  if (rank > 0) {
    space.explained_variance = std::min(spreads.squaredNorm() / spectrum.values.sum(), 1.0);
  }
  return with_rounding_bounds(data_, std::move(space));
}

SpectrumResult Frame::spectrum() {
  const double scale = data_.scan_scale();
  const Vector& values = state_->principal_axes().values;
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

Frame& prepare_frame(TrainingSet& set) {
  return set.cache().keep({}, [&] { return Frame::measure(set.data()); });
}

}  // namespace hullscope::detail
