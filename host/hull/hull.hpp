#pragma once

#include <optional>
#include <utility>

#include "host/frame/frame.hpp"
#include "host/hull/priced_rows.hpp"

namespace hullscope::detail {

/// A data set's hull within one subspace. It prepares its coordinates when they are first needed.
class Hull {
 public:
  Hull(const Dataset& data, Subspace space) : data_(data), space_(std::move(space)) {}

  [[nodiscard]] const Dataset& data() const { return data_; }
  [[nodiscard]] const Subspace& space() const { return space_; }

  /// For verdicts and volume, which affine maps do not disturb.
  const PricedRows& whitened() {
    return whitened_ ? *whitened_ : whitened_.emplace(data_, space_.whitening);
  }

  /// For distances.
  const PricedRows& euclidean() {
    return euclidean_ ? *euclidean_ : euclidean_.emplace(data_, space_.isometry);
  }

 private:
  const Dataset& data_;
  Subspace space_;
  std::optional<PricedRows> whitened_;
  std::optional<PricedRows> euclidean_;
};

}  // namespace hullscope::detail
