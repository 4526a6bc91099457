#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "hullscope/errors.hpp"
#include "hullscope/json.hpp"

namespace hullscope {
namespace {

/// In the order of the enumerators.
using Names = std::array<std::string_view, 3>;
constexpr Names poolings{"mean", "harmonic", "median"};
constexpr Names volume_methods{"auto", "exact", "monte_carlo"};
constexpr Names statuses{"outside", "inside", "undecided"};
constexpr std::array<std::string_view, 5> dimension_methods{"mle", "twonn", "gride", "mom", "mada"};
constexpr std::array<std::string_view, 2> metrics{"euclidean", "cosine"};
constexpr std::array<std::string_view, 2> outsides{"nan", "project"};
constexpr std::array<std::string_view, 2> repeat_policies{"error", "mean"};

template <class Enum>
Enum parse(std::string_view option, std::span<const std::string_view> names,
           std::string_view name) {
  const auto position = std::ranges::find(names, name) - names.begin();
  if (position == std::ssize(names)) {
    throw InvalidInput(
        fmt::format("{} must be one of {}, not '{}'", option, fmt::join(names, ", "), name));
  }
  return static_cast<Enum>(position);
}

}  // namespace

std::string_view name_of(Pooling pooling) { return poolings.at(static_cast<std::size_t>(pooling)); }

std::string_view name_of(DimensionMethod method) {
  return dimension_methods.at(static_cast<std::size_t>(method));
}

std::string_view name_of(Metric metric) { return metrics.at(static_cast<std::size_t>(metric)); }

std::string_view name_of(VolumeMethod method) {
  return volume_methods.at(static_cast<std::size_t>(method));
}

std::string_view name_of(Status status) { return statuses.at(static_cast<std::size_t>(status)); }

std::string_view name_of(Outside outside) { return outsides.at(static_cast<std::size_t>(outside)); }

Outside parse_outside(std::string_view name) { return parse<Outside>("outside", outsides, name); }

std::string_view name_of(RepeatPolicy repeats) {
  return repeat_policies.at(static_cast<std::size_t>(repeats));
}

RepeatPolicy parse_repeats(std::string_view name) {
  return parse<RepeatPolicy>("repeats", repeat_policies, name);
}

Pooling parse_pooling(std::string_view name) { return parse<Pooling>("pooling", poolings, name); }

DimensionMethod parse_dimension_method(std::string_view name) {
  return parse<DimensionMethod>("method", dimension_methods, name);
}

Metric parse_metric(std::string_view name) { return parse<Metric>("metric", metrics, name); }

VolumeMethod parse_volume_method(std::string_view name) {
  return parse<VolumeMethod>("method", volume_methods, name);
}

}  // namespace hullscope
