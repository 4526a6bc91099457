#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "host/data/training_set.hpp"
#include "host/frame/subspace.hpp"
#include "host/hull/priced_rows.hpp"

namespace hullscope::detail {

/// A set's convex hull within one subspace.
class Hull {
 public:
  /// `key` tells this hull's coordinates from those of the set's other hulls, in its cache.
  Hull(TrainingSet& set, Subspace space, PreparedCache::Key key = {})
      : set_(set), space_(std::move(space)), key_(std::move(key)) {}

  [[nodiscard]] TrainingSet& set() const { return set_; }
  [[nodiscard]] const Dataset& data() const { return set_.data(); }
  [[nodiscard]] const Subspace& space() const { return space_; }

  enum class Coordinates {
    /// For verdicts, which affine maps do not disturb.
    whitened,
    /// For distances.
    euclidean,
  };

  /// The rows in these coordinates, from the cache if they are there. It is a collective.
  [[nodiscard]] std::shared_ptr<const PricedRows> prepare(Coordinates coordinates) const;

 private:
  TrainingSet& set_;
  Subspace space_;
  PreparedCache::Key key_;
};

/// The set's hull within its affine hull, or within its first principal directions. Throws
/// `InvalidInput` if either option is out of range. It is a collective.
const Hull& prepare_hull(TrainingSet& set, std::optional<int> components = {},
                         std::optional<double> rank_tolerance = {});

/// `components`, or `default_component_limit` if that is unset and the rank is higher. It is a
/// collective.
std::optional<int> components_or_default(TrainingSet& set, std::optional<int> components,
                                         std::optional<double> rank_tolerance);

}  // namespace hullscope::detail
