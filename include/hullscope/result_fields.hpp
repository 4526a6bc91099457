#pragma once

// The table of each result struct, in the order of its JSON. fields.hpp explains the tables.

#include "hullscope/analysis.hpp"
#include "hullscope/comparison.hpp"
#include "hullscope/extent.hpp"
#include "hullscope/fields.hpp"
#include "hullscope/interpolation.hpp"
#include "hullscope/reference.hpp"
#include "hullscope/scaling.hpp"

namespace hullscope {

template <std::same_as<RunInfo> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("device", &T::device);
  field("fallback_reason", &T::fallback_reason, {.null_if_empty = true});
  field("kernel_path", &T::kernel_path);
  field("seconds", &T::seconds);
}

template <std::same_as<DeviceInfo> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("device", &T::device);
  field("description", &T::description);
  field("usable", &T::usable);
  field("reason", &T::reason, {.null_if_empty = true});
  field("kernel_paths", &T::kernel_paths);
}

template <std::same_as<KnnResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("rows", &T::rows);
  field("k", &T::k);
  field("distances", &T::distances, {.per_row = true, .matrix = true});
  field("indices", &T::indices, {.per_row = true, .matrix = true});
  field("metric", &T::metric);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<MethodEstimate> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("method", &T::method);
  field("value", &T::value);
  field("std_error", &T::std_error);
}

template <std::same_as<DimensionResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("value", &T::value);
  field("std_error", &T::std_error);
  field("mean", &T::mean);
  field("harmonic", &T::harmonic);
  field("local", &T::local, {.per_row = true});
  field("by_k", &T::by_k);
  field("curve_x", &T::curve_x, {.null_if_empty = true});
  field("curve_y", &T::curve_y, {.null_if_empty = true});
  field("rows", &T::rows);
  field("duplicates", &T::duplicates);
  field("undefined", &T::undefined);
  field("k", &T::k);
  field("pooling", &T::pooling);
  field("duplicate_tolerance", &T::duplicate_tolerance);
  field("method", &T::method);
  field("metric", &T::metric);
  field("unbiased", &T::unbiased);
  field("at_max_dimension", &T::at_max_dimension);
  constexpr FieldInfo lists{.per_row = true, .matrix = true, .null_if_empty = true};
  field("neighbours", &T::neighbours, lists);
  field("neighbour_distances", &T::neighbour_distances, lists);
  field("anchor_rows", &T::anchor_rows,
        {.per_row = true, .null_if_empty = true, .length_as = "anchors"});
  field("by_method", &T::by_method);
  field("by_class", &T::by_class);
  field("note", &T::note, {.null_if_empty = true});
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<LocalDimensionResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("local", &T::local, {.per_row = true});
  field("rows", &T::rows);
  field("duplicates", &T::duplicates);
  field("undefined", &T::undefined);
  field("k", &T::k);
  field("method", &T::method);
  field("metric", &T::metric);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<PrecisionRecallResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("precision", &T::precision);
  field("recall", &T::recall);
  field("density", &T::density);
  field("coverage", &T::coverage);
  field("realistic", &T::realistic, {.per_row = true});
  field("recalled", &T::recalled, {.per_row = true});
  field("covered", &T::covered, {.per_row = true});
  field("real_rows", &T::real_rows);
  field("generated_rows", &T::generated_rows);
  field("k", &T::k);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<DimensionByScaleResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("k", &T::k);
  field("values", &T::values);
  field("std_errors", &T::std_errors);
  field("distances", &T::distances);
  field("rows", &T::rows);
  field("duplicates", &T::duplicates);
  field("metric", &T::metric);
  field("note", &T::note, {.null_if_empty = true});
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<NeighbourOverlapResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("value", &T::value);
  field("local", &T::local, {.per_row = true});
  field("rows", &T::rows);
  field("k", &T::k);
  field("metric", &T::metric);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<InformationImbalanceResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("forward", &T::forward);
  field("backward", &T::backward);
  field("rows", &T::rows);
  field("metric", &T::metric);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<MembershipResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("probability", &T::probability);
  field("interval", &T::interval);
  field("rows", &T::rows);
  field("inside_count", &T::inside_count);
  field("undecided", &T::undecided);
  field("rank", &T::rank);
  field("tolerance", &T::tolerance);
  field("components", &T::components);
  field("explained_variance", &T::explained_variance);
  field("note", &T::note, {.null_if_empty = true});
  field("status", &T::status, {.per_row = true});
  field("inside", &T::inside, {.per_row = true});
  field("distances", &T::distances, {.per_row = true, .null_if_empty = true});
  field("residuals", &T::residuals, {.per_row = true, .null_if_empty = true});
  field("certificates", &T::certificates, {.per_row = true, .null_if_empty = true});
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<NoveltyResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("quantiles", &T::quantiles, {.per_row = true, .length_as = "rows"});
  field("distances", &T::distances, {.per_row = true});
  field("held_out_distances", &T::held_out_distances, {.per_row = true, .length_as = "held_out"});
  field("undecided", &T::undecided);
  field("novel_share", &T::novel_share);
  field("metric", &T::metric);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<ClassDistanceResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("rows", &T::rows);
  field("classes", &T::classes);
  field("class_names", &T::class_names, {.null_if_empty = true});
  field("distances", &T::distances, {.per_row = true, .matrix = true});
  field("undecided", &T::undecided);
  field("metric", &T::metric);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<VolumeResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("log_volume", &T::log_volume);
  field("std_error", &T::std_error);
  field("interval", &T::interval);
  field("scale", &T::scale);
  field("log_volume_normalized", &T::log_volume_normalized);
  field("rank", &T::rank);
  field("method", &T::method);
  field("converged", &T::converged);
  field("components", &T::components);
  field("explained_variance", &T::explained_variance);
  field("seed", &T::seed);
  field("populations", &T::populations);
  field("temperatures", &T::temperatures);
  field("linear_programs", &T::linear_programs);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<ProjectedProbability> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("components", &T::components);
  field("probability", &T::probability);
  field("interval", &T::interval);
  field("undecided", &T::undecided);
  field("explained_variance", &T::explained_variance);
}

template <std::same_as<DistanceSummary> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("radius", &T::radius);
  field("levels", &T::levels);
  field("quantiles", &T::quantiles);
  field("sample", &T::sample, {.per_row = true, .length_as = "rows"});
  field("held_out_quantiles", &T::held_out_quantiles);
  field("held_out_sample", &T::held_out_sample, {.per_row = true, .length_as = "held_out"});
}

template <std::same_as<AnalysisResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("dimension", &T::dimension);
  field("membership", &T::membership);
  field("volume", &T::volume, {.null_if_empty = true});
  field("probability_by_components", &T::probability_by_components);
  field("relative_distances", &T::relative_distances);
  field("novel_share", &T::novel_share);
  field("copies", &T::copies);
  field("dominant_rows", &T::dominant_rows, {.as_tuple = true});
  field("dominant_share", &T::dominant_share);
  field("by_class", &T::by_class);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<DiameterResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("value", &T::value);
  field("pair", &T::pair);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<SpectrumResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("participation_ratio", &T::participation_ratio);
  field("effective_rank", &T::effective_rank);
  field("rankme", &T::rankme);
  field("alpha", &T::alpha);
  field("variances", &T::variances);
  field("rows", &T::rows);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<PowerLaw> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("exponent", &T::exponent);
  field("std_error", &T::std_error);
  field("interval", &T::interval);
  field("log_prefactor", &T::log_prefactor);
  field("r_squared", &T::r_squared);
  field("sizes", &T::sizes, {.as_tuple = true});
}

template <std::same_as<ScalingResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("sizes", &T::sizes);
  field("ranks", &T::ranks);
  field("probability", &T::probability, {.null_if_empty = true});
  field("probability_std_error", &T::probability_std_error, {.null_if_empty = true});
  field("log_volume", &T::log_volume, {.null_if_empty = true});
  field("log_volume_std_error", &T::log_volume_std_error, {.null_if_empty = true});
  field("probability_law", &T::probability_law);
  field("volume_law", &T::volume_law);
  field("rank", &T::rank);
  field("components", &T::components);
  field("explained_variance", &T::explained_variance);
  field("undecided", &T::undecided);
  field("converged", &T::converged);
  field("repeats", &T::repeats);
  field("seed", &T::seed);
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<InterpolationResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("rows", &T::rows);
  field("inside_count", &T::inside_count);
  field("undecided", &T::undecided);
  field("rank", &T::rank);
  field("outputs", &T::outputs);
  field("outside", &T::outside);
  field("status", &T::status, {.per_row = true});
  field("distances", &T::distances, {.per_row = true, .null_if_empty = true});
  list_fields(FieldsOf<RunInfo>(), field);
}

template <std::same_as<PredictResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("values", &T::values, {.per_row = true, .matrix = true});
  list_fields(FieldsOf<InterpolationResult>(), field);
}

template <std::same_as<LocateResult> T>
constexpr void list_fields(FieldsOf<T>, auto field) {
  field("indices", &T::indices, {.per_row = true, .matrix = true});
  field("weights", &T::weights, {.per_row = true, .matrix = true});
  list_fields(FieldsOf<InterpolationResult>(), field);
}

}  // namespace hullscope
