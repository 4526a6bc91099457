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

  /// For verdicts, which affine maps do not disturb. The first call is a collective.
  const PricedRows& whitened() { return prepared(whitened_, space_.whitening, euclidean_); }

  /// For distances, likewise.
  const PricedRows& euclidean() { return prepared(euclidean_, space_.isometry, whitened_); }

  [[nodiscard]] bool is_prepared() const { return whitened_ || euclidean_; }

  /// Frees the coordinates.
  void release() {
    whitened_.reset();
    euclidean_.reset();
  }

 private:
  const PricedRows& prepared(std::optional<PricedRows>& rows, const AffineMap& map,
                             std::optional<PricedRows>& others) {
    if (rows) return *rows;
    if (!data_.keeps_everything()) others.reset();
    return rows.emplace(data_, map);
  }

  const Dataset& data_;
  Subspace space_;
  std::optional<PricedRows> whitened_;
  std::optional<PricedRows> euclidean_;
};

}  // namespace hullscope::detail
