#pragma once

#include <memory>
#include <optional>

#include "host/frame/subspace.hpp"
#include "hullscope/extent.hpp"

namespace hullscope::detail {

/// The rows' second moments, and the subspaces that follow from them.
class Frame {
 public:
  /// It is a collective, as are `affine_hull` and `principal`.
  explicit Frame(const Dataset& data);
  ~Frame();

  /// With a `rank_tolerance` of 0, only rounding makes a direction flat.
  [[nodiscard]] Subspace affine_hull(double rank_tolerance) const;
  /// `components` is below the width.
  [[nodiscard]] Subspace principal(int components, double rank_tolerance);
  /// Everything in the result but its `RunInfo`.
  [[nodiscard]] SpectrumResult spectrum();

 private:
  struct State;

  const Dataset& data_;
  std::unique_ptr<State> state_;
};

/// The caller's value, or 0. Throws `InvalidInput` if it is out of range.
double checked_rank_tolerance(std::optional<double> given);

}  // namespace hullscope::detail
