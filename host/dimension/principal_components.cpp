#include "host/dimension/principal_components.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/frame/frame.hpp"

namespace hullscope::detail {
namespace {

/// Each varying column's unit, in the units of `AffineMap::centring`.
Vector centring_units(const Moments& moments) {
  return moments.units() * moments.data().scan_scale();
}

}  // namespace

PrincipalComponents::PrincipalComponents(Moments moments, SymmetricEigen eigen, Vector shares)
    : moments_(std::move(moments)), eigen_(std::move(eigen)), shares_(std::move(shares)) {}

PrincipalComponents PrincipalComponents::measure(const Dataset& data,
                                                 SymmetricEigen::Wanted wanted) {
  Moments moments = Moments::measure(data);
  if (moments.size() == 0) {
    throw InvalidInput(
        fmt::format("the rows of {} are all the same, so they have no dimension", data.name()));
  }
  const DenseWorkers& workers = moments.workers();
  const Vector units = centring_units(moments);
  SymmetricEigen eigen =
      moments.has_few_rows()
          ? SymmetricEigen(workers, gram(workers, scale_rows(workers, units, moments.factor())),
                           wanted)
          : SymmetricEigen(workers, moments.covariance(), units, wanted);
  moments.forget_covariance();
  Vector shares = Vector::Zero(std::min<std::int64_t>(data.rows(), data.width()));
  const Eigen::Index found = std::min(shares.size(), eigen.values().size());
  shares.head(found) = eigen.values().head(found) / eigen.values()[0];
  shares = agreed(data, std::move(shares));
  return {std::move(moments), std::move(eigen), std::move(shares)};
}

int PrincipalComponents::without_flat(int count) const {
  const Dataset& data = moments_.data();
  if (count == 0) return 0;
  double step = 0;
  Eigen::Index coarse = 0;
  for (const Column& column : data.columns()) {
    if (!(column.roundoff > 0 && column.deviation > 0)) continue;
    const double own = std::ldexp(2.0, std::ilogb(column.magnitude) - data.digits());
    step = std::max(step, own);
    coarse += column.deviation < 1.5 * own ? 1 : 0;
  }
  // Finding the rank costs more than the components did, and few sets come near their rounding.
  const double reach = 1 + std::sqrt(data.width() / static_cast<double>(data.rows()));
  const bool clear = shares_[count - 1] * largest() > square(step * data.scan_scale() * reach);
  if (data.collective().agree(clear)) return count;
  // Values as short as these, which hardly leave their mean's step, were rounded to half precision.
  if ((data.digits() == 8 || data.digits() == 11) && 2 * coarse > moments_.size()) {
    throw InvalidInput(
        "the principal components would be far off: the rounding of the values, to half-precision, "
        "is as coarse as their spread. Use the values before they were rounded");
  }
  return std::min(count, Frame::measure(data).affine_hull(0).rank());
}

std::vector<double> PrincipalComponents::whitened_rows(int count) const {
  const Dataset& data = moments_.data();
  // The eigenvectors of few rows' products with each other are their whitened coordinates.
  if (moments_.has_few_rows()) return to_row_major(agreed(data, eigen_.vectors(count)));
  const Matrix axes = centring_units(moments_).asDiagonal() * eigen_.vectors(count) *
                      eigen_.values().head(count).cwiseSqrt().cwiseInverse().asDiagonal();
  return Mapper(data.backend(), moments_.map_along(agreed(data, axes)))
      .collect(data, &CoordinateOutputs::exact, count);
}

}  // namespace hullscope::detail
