#pragma once

#include <string>
#include <string_view>

#include "hullscope/analysis.hpp"
#include "hullscope/context.hpp"
#include "hullscope/dimension.hpp"
#include "hullscope/extent.hpp"
#include "hullscope/interpolation.hpp"
#include "hullscope/membership.hpp"
#include "hullscope/neighbours.hpp"
#include "hullscope/reference.hpp"
#include "hullscope/scaling.hpp"
#include "hullscope/volume.hpp"

namespace hullscope {

/// It rises when a JSON field is removed or changes its meaning, not when one is added.
inline constexpr int json_format_version = 1;

/// Each gives one JSON object on one line: a result's summary under its fields' names, without the
/// per-row arrays. Numbers keep every bit. NaN, infinity, an unset optional and an empty reason or
/// note are null.
std::string to_json(const KnnResult& result);
std::string to_json(const DimensionResult& result);
std::string to_json(const MembershipResult& result);
std::string to_json(const VolumeResult& result);
std::string to_json(const AnalysisResult& result);
std::string to_json(const NoveltyResult& result);
std::string to_json(const LocalDimensionResult& result);
std::string to_json(const DiameterResult& result);
std::string to_json(const SpectrumResult& result);
std::string to_json(const ScalingResult& result);
std::string to_json(const InterpolationResult& result);
std::string to_json(const DeviceInfo& device);

/// `status`, with `indices` and `weights` if that is inside, or `normal` and `offset` if outside.
std::string to_json(Status status, const Certificate& certificate);

/// The options, without buffers, labels, callbacks and streams. `all_components` is "all".
std::string to_json(const ContextOptions& options);
std::string to_json(const DimensionOptions& options);
std::string to_json(const MembershipOptions& options);
std::string to_json(const VolumeOptions& options);
std::string to_json(const AnalysisOptions& options);
std::string to_json(const LocalDimensionOptions& options);
std::string to_json(const ScalingOptions& options);
std::string to_json(const InterpolatorOptions& options, const QueryOptions& query_options);

/// A value's name in JSON and on the command line. `VolumeMethod::automatic` is "auto".
std::string_view name_of(Pooling pooling);
std::string_view name_of(DimensionMethod method);
std::string_view name_of(Metric metric);
std::string_view name_of(VolumeMethod method);
std::string_view name_of(Status status);
std::string_view name_of(Outside outside);
std::string_view name_of(RepeatPolicy repeats);

/// The inverses of `name_of`. They throw `InvalidInput` with the names that exist.
Pooling parse_pooling(std::string_view name);
DimensionMethod parse_dimension_method(std::string_view name);
Metric parse_metric(std::string_view name);
Outside parse_outside(std::string_view name);
RepeatPolicy parse_repeats(std::string_view name);
VolumeMethod parse_volume_method(std::string_view name);

}  // namespace hullscope
