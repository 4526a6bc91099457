#include "host/frame/frame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/base/limits.hpp"
#include "host/base/symmetric_eigen.hpp"
#include "host/frame/flat_directions.hpp"
#include "host/frame/spectrum.hpp"

namespace hullscope::detail {

struct Frame::State {
  /// A matrix with a longer side takes too much memory to be kept only in case it is needed again.
  static constexpr Eigen::Index largest_kept = 2048;

  Moments moments;
  /// Empty until a subspace is wanted.
  std::vector<NumberFormat> formats;
  /// The spectrum has its own variances, because they differ in their last bits when the vectors
  /// are wanted too, and no result may depend on the calls before it.
  std::optional<SpectrumResult> spectrum;
  /// The values of `decompose`.
  Vector variances;
  /// Its first vectors, and what gives more of them unless that is too large to keep.
  Matrix leading;
  std::optional<SymmetricEigen> principal;
  bool has_affine_hull = false;

  /// Frees a large covariance once both of its usual uses are over.
  void trim() {
    if (has_affine_hull && variances.size() > 0 && moments.size() > largest_kept)
      moments.forget_covariance();
  }

  /// Undoes `trim`, to the same bits. It is a collective.
  void restore() {
    if (moments.has_forgotten()) moments = Moments::measure(moments.data());
  }

  /// It is a collective.
  [[nodiscard]] FlatnessTest flatness(double rank_tolerance) {
    if (formats.empty()) formats = find_number_formats(moments.data());
    return {moments, formats, rank_tolerance};
  }

  /// Each varying column's unit, in the units of `AffineMap::centring`.
  [[nodiscard]] Vector scaled_units() const {
    return moments.units() * moments.data().scan_scale();
  }

  /// The eigenvalues are the variances along the principal axes, in the units of
  /// `AffineMap::centring`, and any that are left out are 0. Few rows' products with each other
  /// have the same eigenvalues as their covariance.
  [[nodiscard]] SymmetricEigen decompose() {
    restore();
    const DenseWorkers& workers = moments.workers();
    const Vector units = scaled_units();
    if (!moments.has_few_rows()) return {workers, moments.covariance(), units};
    return {workers, gram(workers, scale_rows(workers, units, moments.factor()))};
  }

  /// Sets `variances`, and at least `count` of `leading` if there are as many.
  void find_leading(Eigen::Index count) {
    // This many cost no more than one does.
    constexpr Eigen::Index least_count = 32;
    if (variances.size() > 0 && leading.cols() >= std::min(count, variances.size())) return;
    if (!principal) principal = decompose();
    const Eigen::Index size = principal->values().size();
    leading =
        principal->vectors(std::min(std::max({count, least_count, 2 * leading.cols()}), size));
    variances = principal->values();
    if (size > largest_kept) principal.reset();
  }

  /// The first principal axes of the varying columns. Their variances must be well above 0.
  [[nodiscard]] Matrix principal_axes(Eigen::Index count) const {
    Matrix vectors = leading.leftCols(count);
    if (!moments.has_few_rows()) return vectors;
    const DenseWorkers& workers = moments.workers();
    return orthonormalise(workers,
                          scaled_units().asDiagonal() * product(workers, moments.factor(), vectors))
        .columns;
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
Matrix covariance_factor(const DenseWorkers& workers, const Subspace& hull) {
  const AffineMap& map = hull.whitening;
  const Vector units = hull.isometry.scale[0] / Vector::Map(map.scale.data(), map.width()).array();
  return units.asDiagonal() * inverse_factor(workers, from_row_major(map.matrix, map.outputs));
}

}  // namespace

Frame::Frame(std::unique_ptr<State> state)
    : data_(state->moments.data()), state_(std::move(state)) {}

Frame Frame::measure(const Dataset& data) {
  if (data.width() > most_hull_columns) {
    throw InvalidInput(fmt::format("{} has {} columns; the limit for a hull is {}", data.name(),
                                   data.width(), most_hull_columns));
  }
  const CallMonitor::Preparing preparing(data.backend().monitor());
  return Frame(std::make_unique<State>(State{Moments::measure(data)}));
}

Frame::~Frame() = default;

Subspace Frame::affine_hull(double rank_tolerance) const {
  const CallMonitor::Preparing preparing(data_.backend().monitor());
  const Moments& moments = state_->moments;
  state_->restore();
  FlatnessTest::Found flat = state_->flatness(rank_tolerance).find();
  const Vector resolution = moments.resolution();
  const Moments::Whitening whitened = moments.whiten(resolution, std::move(flat.basis));

  state_->has_affine_hull = true;
  state_->trim();

  Subspace space;
  space.flat = std::move(flat.space);
  space.noise = std::move(flat.noise);
  space.whitening = moments.map_along(whitened.axes);
  space.isometry = AffineMap::centring(data_);
  space.resolved = (resolution.asDiagonal() * whitened.axes).squaredNorm() < 0.25;
  space.log_unit_volume = flat.log_basis_volume - whitened.log_determinant;
  space.radius = moments.variances().cwiseSqrt().cwiseProduct(moments.units()).stableNorm();
  return with_rounding_bounds(data_, std::move(space));
}

Subspace Frame::principal(int components, double rank_tolerance) {
  HULLSCOPE_ASSERT(components > 0 && components < data_.width());
  const double scale = data_.scan_scale();
  const Moments& moments = state_->moments;
  const CallMonitor::Preparing preparing(data_.backend().monitor());
  state_->find_leading(components);
  state_->trim();
  const Vector& variances = state_->variances;
  Matrix axes = Matrix::Zero(data_.width(), components);
  const FlatnessTest flatness = state_->flatness(rank_tolerance);
  Vector spreads;
  bool accurate = components <= variances.size() && variances[components - 1] > 1e-8 * variances[0];
  if (accurate) {
    spreads = variances.head(components).cwiseSqrt();
    const Matrix leading = state_->principal_axes(components);
    axes(moments.varying(), every) = leading;
    const Vector clear = flatness.clear_spreads().cwiseProduct(state_->scaled_units());
    const Vector least = (clear.asDiagonal() * leading).colwise().norm();
    accurate = (spreads.array() > least.array()).all();
  }

  Subspace space;
  // Eigenvalues are accurate only relative to the largest. Where a column in other units dwarfs the
  // rest, or the last direction may be flat, the directions come from the affine hull instead.
  if (!data_.collective().agree(accurate)) {
    const Subspace hull = affine_hull(rank_tolerance);
    SingularVectors leading{Vector(), Matrix(data_.width(), 0)};
    if (hull.rank() > 0) {
      leading =
          graded_singular_vectors(moments.workers(), covariance_factor(moments.workers(), hull),
                                  std::min(components, hull.rank()));
    }
    spreads = leading.values;
    axes = std::move(leading.vectors);
    space.resolved = hull.resolved;
  }
  axes = agreed(data_, std::move(axes));
  spreads = agreed(data_, spreads);

  const auto rank = static_cast<int>(spreads.size());
  space.components = components;
  space.isometry = space.whitening = AffineMap::centring(data_);
  space.isometry.matrix = to_row_major(axes);
  space.isometry.kept = space.isometry.outputs = space.whitening.kept = space.whitening.outputs =
      rank;
  space.whitening.matrix = to_row_major(axes * spreads.cwiseInverse().asDiagonal());
  space.log_unit_volume = (spreads / scale).array().log().sum();
  space.radius = spreads.norm() / scale;
  if (rank > 0) {
    space.explained_variance = std::min(spreads.squaredNorm() / variances.sum(), 1.0);
  }
  return with_rounding_bounds(data_, std::move(space));
}

SpectrumResult Frame::spectrum() {
  const CallMonitor::Preparing preparing(data_.backend().monitor());
  if (!state_->spectrum) {
    state_->restore();
    state_->spectrum = measure_spectrum(state_->moments);
  }
  state_->trim();
  return *state_->spectrum;
}

Frame& prepare_frame(TrainingSet& set) {
  return set.cache().keep({}, [&] { return Frame::measure(set.data()); });
}

}  // namespace hullscope::detail
