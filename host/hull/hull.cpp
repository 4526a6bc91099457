#include "host/hull/hull.hpp"

#include <fmt/format.h>

#include "host/frame/frame.hpp"
#include "hullscope/volume.hpp"

namespace hullscope::detail {

std::shared_ptr<const PricedRows> Hull::prepare(Coordinates coordinates) const {
  const bool whitened = coordinates == Coordinates::whitened;
  PreparedCache::Key key = key_;
  key.push_back(whitened ? 1 : 0);
  return set_.cache().borrow(key, [&] {
    return PricedRows::prepare(data(), whitened ? space_.whitening : space_.isometry);
  });
}

const Hull& prepare_hull(TrainingSet& set, std::optional<int> components,
                         std::optional<double> rank_tolerance) {
  const double tolerance = rank_tolerance.value_or(0);
  if (!(tolerance >= 0 && tolerance < 1)) {
    throw InvalidInput(
        fmt::format("rank_tolerance must be at least 0 and below 1, not {}", tolerance));
  }
  if (components && *components < 1) {
    throw InvalidInput(fmt::format("components must be at least 1, not {}", *components));
  }
  // As many components as columns is no projection at all.
  const int width = set.data().width();
  const int count = components.value_or(width) < width ? *components : 0;
  const PreparedCache::Key key{static_cast<double>(count), tolerance};
  return set.cache().keep(key, [&] {
    set.monitor().begin_stage("preparing");
    Frame& frame = prepare_frame(set);
    return Hull(set, count > 0 ? frame.principal(count, tolerance) : frame.affine_hull(tolerance),
                key);
  });
}

std::optional<int> components_or_default(TrainingSet& set, std::optional<int> components,
                                         std::optional<double> rank_tolerance) {
  const int rank = prepare_hull(set, components, rank_tolerance).space().rank();
  return !components && rank > default_component_limit ? default_component_limit : components;
}

}  // namespace hullscope::detail
