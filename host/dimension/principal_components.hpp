#pragma once

#include <vector>

#include "host/base/symmetric_eigen.hpp"
#include "host/frame/whitening.hpp"

namespace hullscope::detail {

/// The principal components of a set's rows. Its functions are collectives.
class PrincipalComponents {
 public:
  /// `data` must outlive the result. Throws `InvalidInput` if its rows are all the same.
  static PrincipalComponents measure(const Dataset& data, SymmetricEigen::Wanted wanted);

  /// The variances over the first, descending: as many as the rows or the columns, if they are
  /// fewer.
  [[nodiscard]] const Vector& shares() const { return shares_; }
  /// The first variance, with the divisor `rows`, in the units of `AffineMap::centring`.
  [[nodiscard]] double largest() const { return eigen_.values()[0]; }
  /// `count`, or the rows' rank if the rounding of their values explains some of the first `count`
  /// components. Throws `InvalidInput` if it drowns them all.
  [[nodiscard]] int without_flat(int count) const;
  /// Each row's first `count` components, scaled to equal variances. It needs the vectors.
  [[nodiscard]] std::vector<double> whitened_rows(int count) const;

 private:
  PrincipalComponents(Moments moments, SymmetricEigen eigen, Vector shares);

  Moments moments_;
  SymmetricEigen eigen_;
  Vector shares_;
};

}  // namespace hullscope::detail
