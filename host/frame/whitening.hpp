#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "host/base/dense_algebra.hpp"
#include "host/frame/affine_map.hpp"

namespace hullscope::detail {

/// The first and second moments of a set's varying columns, each centred and divided by its unit.
/// A direction in those coordinates is an *axis*. Wide rows that are well fewer than their columns
/// are kept themselves, in place of their covariance.
class Moments {
 public:
  /// Gives a block's weights, which multiply its centred rows.
  using Weights = std::function<std::vector<double>(const RowBlock&)>;

  /// With equal weights. A column's unit is about its largest deviation. It is a collective.
  static Moments measure(const Dataset& data);
  /// The same rows, weighted. `centre` and `units` have an entry for each varying column, and the
  /// centre need only be near the weighted mean. It is a collective.
  [[nodiscard]] Moments reweigh(Weights weights, const Vector& centre, const Vector& units) const;

  [[nodiscard]] const Dataset& data() const { return *data_; }
  [[nodiscard]] const DenseWorkers& workers() const { return data_->backend().workers(); }
  /// The columns that are not constant, ascending.
  [[nodiscard]] const std::vector<int>& varying() const { return varying_; }
  [[nodiscard]] Eigen::Index size() const { return units_.size(); }
  [[nodiscard]] const Vector& centre() const { return centre_; }
  [[nodiscard]] const Vector& units() const { return units_; }
  [[nodiscard]] const Vector& variances() const { return variances_; }
  [[nodiscard]] bool has_few_rows() const;
  /// Unless there are few rows.
  [[nodiscard]] const Matrix& covariance() const { return covariance_; }
  /// Frees the covariance. Until the moments are measured again, nothing may need it.
  void forget_covariance() { covariance_ = Matrix(); }
  [[nodiscard]] bool has_forgotten() const {
    return !has_few_rows() && covariance_.rows() < size();
  }
  /// With few rows: the F, with a column for each row, for which F F' is the covariance.
  [[nodiscard]] const Matrix& factor() const { return factor_; }
  /// With few rows of equal weights: such an F with one column fewer than there are distinct rows.
  [[nodiscard]] Matrix reduced_factor() const;
  /// Each column's root mean square about zero, in its unit.
  [[nodiscard]] Vector sizes() const;
  /// The variation in each column, in its unit, that float64 arithmetic cannot resolve.
  [[nodiscard]] Vector resolution() const;

  /// The map from the caller's rows to their coordinates along these axes. With `constants`, the
  /// constant columns follow those.
  [[nodiscard]] AffineMap map_along(const Matrix& axes, bool constants = false) const;

  struct Whitening {
    /// Along these, the covariance of the rows plus that of the noise is I.
    Matrix axes;
    /// The log determinant of the change from the first axes to these.
    double log_determinant = 0;
  };

  /// Whitens the rows together with independent noise of these standard deviations, within the
  /// span of `basis`, or of all the varying columns if there are not few rows. It is a collective.
  [[nodiscard]] Whitening whiten(const Vector& noise, std::optional<Matrix> basis = {}) const;
  /// The same without a basis, in the memory of the covariance, which is gone afterwards.
  [[nodiscard]] Whitening whiten_in_place(const Vector& noise);

 private:
  struct Measured {
    Vector mean;
    Matrix covariance;
  };

  /// The map that only centres the varying columns and divides them by their units.
  [[nodiscard]] AffineMap scaling() const;
  /// The rows of `map_along`'s matrix, padded with zeros to `outputs` values.
  [[nodiscard]] std::vector<double> rows_of(const Matrix& axes, int outputs) const;
  /// Passes over the rows for the moments of some ascending outputs of a map. Its output `one` must
  /// always be 1, so that the same product gives the mean and the total weight.
  [[nodiscard]] Measured measure_outputs(AffineMap map, std::span<const int> outputs,
                                         int one) const;
  /// The same along some axes.
  [[nodiscard]] Measured measure_along(const Matrix& axes) const;
  /// `covariance` is along the basis. If it is empty, `covariance_` is read in its place.
  [[nodiscard]] Whitening whiten_from(const Vector& noise, std::optional<Matrix> basis,
                                      Matrix covariance) const;
  /// Sets the factor and the variances, and moves the centre to the mean.
  void gather_factor();
  [[nodiscard]] Matrix covariance_along(const Matrix& axes) const;

  const Dataset* data_ = nullptr;
  Weights weights_;
  std::vector<int> varying_;
  Vector centre_;
  Vector units_;
  Vector variances_;
  Matrix covariance_;
  Matrix factor_;
  /// Of the few rows' own values. Beside a far row, centring can make distinct rows equal.
  std::vector<std::size_t> hashes_;
};

/// The first process's matrix. Processors may round a factorisation differently, and all must
/// use the same coordinates and make the same passes.
Matrix agreed(const Dataset& data, Matrix matrix);

}  // namespace hullscope::detail
