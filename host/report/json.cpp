#include "hullscope/json.hpp"

#include <nlohmann/json.hpp>

namespace hullscope {
namespace {

using Json = nlohmann::ordered_json;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

Json or_null(const std::vector<double>& values) { return values.empty() ? Json() : Json(values); }

Json components(std::optional<int> count) {
  return count == all_components ? Json("all") : or_null(count);
}

Json with_run(const RunInfo& run, Json fields) {
  fields.update({{"device", run.device},
                 {"fallback_reason", or_null(run.fallback_reason)},
                 {"kernel_path", run.kernel_path},
                 {"seconds", run.seconds}});
  return fields;
}

Json describe(const DimensionResult& result);
Json describe(const AnalysisResult& result);

template <class Result>
Json describe(const std::vector<ClassResult<Result>>& classes) {
  Json list = Json::array();
  for (const ClassResult<Result>& part : classes) {
    list.push_back({{"label", part.name ? Json(*part.name) : Json(part.label)},
                    {"rows", part.rows},
                    {"result", part.result ? describe(*part.result) : Json()},
                    {"note", or_null(part.note)}});
  }
  return list;
}

Json describe(const DimensionResult& result) {
  Json by_method = Json::array();
  for (const auto& [method, value, std_error] : result.by_method) {
    by_method.push_back({{"method", name_of(method)}, {"value", value}, {"std_error", std_error}});
  }
  const std::size_t anchors = result.anchor_rows.size();
  return with_run(result, {{"value", result.value},
                           {"std_error", result.std_error},
                           {"mean", result.mean},
                           {"harmonic", result.harmonic},
                           {"by_k", result.by_k},
                           {"rows", result.rows},
                           {"duplicates", result.duplicates},
                           {"undefined", result.undefined},
                           {"k", result.k},
                           {"pooling", name_of(result.pooling)},
                           {"duplicate_tolerance", result.duplicate_tolerance},
                           {"method", name_of(result.method)},
                           {"metric", name_of(result.metric)},
                           {"anchors", anchors > 0 ? Json(anchors) : Json()},
                           {"by_method", by_method},
                           {"by_class", describe(result.by_class)}});
}

Json describe(const MembershipResult& result) {
  return with_run(result, {{"probability", result.probability},
                           {"interval", result.interval},
                           {"rows", result.rows},
                           {"inside_count", result.inside_count},
                           {"undecided", result.undecided},
                           {"rank", result.rank},
                           {"tolerance", result.tolerance},
                           {"components", or_null(result.components)},
                           {"explained_variance", result.explained_variance},
                           {"note", or_null(result.note)}});
}

Json describe(const VolumeResult& result) {
  return with_run(result, {{"log_volume", result.log_volume},
                           {"std_error", result.std_error},
                           {"interval", result.interval},
                           {"scale", result.scale},
                           {"log_volume_normalized", result.log_volume_normalized},
                           {"rank", result.rank},
                           {"method", name_of(result.method)},
                           {"converged", result.converged},
                           {"components", or_null(result.components)},
                           {"explained_variance", result.explained_variance},
                           {"seed", result.seed},
                           {"populations", result.populations},
                           {"temperatures", result.temperatures},
                           {"linear_programs", result.linear_programs}});
}

Json describe(const ProjectedProbability& projected) {
  return {{"components", projected.components},
          {"probability", projected.probability},
          {"interval", projected.interval},
          {"undecided", projected.undecided},
          {"explained_variance", projected.explained_variance}};
}

Json describe(const DistanceSummary& summary) {
  return {{"radius", summary.radius},
          {"levels", summary.levels},
          {"quantiles", summary.quantiles},
          {"rows", summary.sample.size()}};
}

Json describe(const PowerLaw& law) {
  return {{"exponent", law.exponent},   {"std_error", law.std_error},
          {"interval", law.interval},   {"log_prefactor", law.log_prefactor},
          {"r_squared", law.r_squared}, {"sizes", law.sizes}};
}

template <class Part>
Json if_present(const std::optional<Part>& part) {
  return part ? describe(*part) : Json();
}

Json describe(const AnalysisResult& result) {
  Json profile = Json::array();
  for (const ProjectedProbability& projected : result.probability_by_components) {
    profile.push_back(describe(projected));
  }
  return with_run(result, {{"dimension", describe(result.dimension)},
                           {"membership", if_present(result.membership)},
                           {"volume", describe(result.volume)},
                           {"probability_by_components", profile},
                           {"relative_distances", if_present(result.relative_distances)},
                           {"by_class", describe(result.by_class)}});
}

Json describe(const DimensionOptions& options) {
  return {{"k", options.k},
          {"pooling", name_of(options.pooling)},
          {"duplicate_tolerance", or_null(options.duplicate_tolerance)},
          {"method", name_of(options.method)},
          {"metric", name_of(options.metric)},
          {"anchors", or_null(options.anchors)},
          {"seed", options.seed},
          {"all_methods", options.all_methods}};
}

Json describe(const MembershipOptions& options) {
  return {{"components", components(options.components)},
          {"distances", options.distances},
          {"certificates", options.certificates},
          {"tolerance", or_null(options.tolerance)},
          {"rank_tolerance", or_null(options.rank_tolerance)}};
}

Json describe(const VolumeOptions& options) {
  return {{"components", components(options.components)},
          {"method", name_of(options.method)},
          {"std_error", options.std_error},
          {"seed", options.seed},
          {"rank_tolerance", or_null(options.rank_tolerance)}};
}

/// A reason may quote a path, which need not be UTF-8.
std::string text(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::string to_json(const KnnResult& result) {
  return text(with_run(
      result, {{"rows", result.rows}, {"k", result.k}, {"metric", name_of(result.metric)}}));
}

std::string to_json(const DimensionResult& result) { return text(describe(result)); }
std::string to_json(const MembershipResult& result) { return text(describe(result)); }
std::string to_json(const VolumeResult& result) { return text(describe(result)); }

std::string to_json(const AnalysisResult& result) { return text(describe(result)); }

std::string to_json(const LocalDimensionResult& result) {
  return text(with_run(result, {{"rows", result.rows},
                                {"duplicates", result.duplicates},
                                {"undefined", result.undefined},
                                {"k", result.k},
                                {"method", name_of(result.method)},
                                {"metric", name_of(result.metric)}}));
}

std::string to_json(const DiameterResult& result) {
  return text(with_run(result, {{"value", result.value}, {"pair", result.pair}}));
}

std::string to_json(const SpectrumResult& result) {
  return text(with_run(result, {{"participation_ratio", result.participation_ratio},
                                {"effective_rank", result.effective_rank},
                                {"variances", result.variances},
                                {"rows", result.rows}}));
}

std::string to_json(const ScalingResult& result) {
  return text(with_run(result, {{"sizes", result.sizes},
                                {"ranks", result.ranks},
                                {"probability", or_null(result.probability)},
                                {"probability_std_error", or_null(result.probability_std_error)},
                                {"log_volume", or_null(result.log_volume)},
                                {"log_volume_std_error", or_null(result.log_volume_std_error)},
                                {"probability_law", if_present(result.probability_law)},
                                {"volume_law", if_present(result.volume_law)},
                                {"rank", result.rank},
                                {"components", or_null(result.components)},
                                {"explained_variance", result.explained_variance},
                                {"undecided", result.undecided},
                                {"converged", result.converged},
                                {"repeats", result.repeats},
                                {"seed", result.seed}}));
}

std::string to_json(const NoveltyResult& result) {
  return text(with_run(result, {{"rows", result.quantiles.size()},
                                {"held_out", result.held_out_distances.size()},
                                {"undecided", result.undecided}}));
}

std::string to_json(const InterpolationResult& result) {
  return text(with_run(result, {{"rows", result.rows},
                                {"inside_count", result.inside_count},
                                {"undecided", result.undecided},
                                {"rank", result.rank},
                                {"outputs", result.outputs},
                                {"outside", name_of(result.outside)}}));
}

std::string to_json(const DeviceInfo& device) {
  return text({{"device", device.device},
               {"description", device.description},
               {"usable", device.usable},
               {"reason", or_null(device.reason)},
               {"kernel_paths", device.kernel_paths}});
}

std::string to_json(Status status, const Certificate& certificate) {
  Json json{{"status", name_of(status)}};
  if (status == Status::inside) {
    json.update({{"indices", certificate.indices}, {"weights", certificate.weights}});
  } else if (status == Status::outside) {
    json.update({{"normal", certificate.normal}, {"offset", certificate.offset}});
  }
  return text(json);
}

std::string to_json(const ContextOptions& options) {
  return text({{"device", options.device},
               {"threads", options.threads},
               {"memory_limit", options.memory_limit},
               {"max_seconds", or_null(options.max_seconds)},
               {"kernel_path", or_null(options.kernel_path)}});
}

std::string to_json(const DimensionOptions& options) { return text(describe(options)); }
std::string to_json(const MembershipOptions& options) { return text(describe(options)); }
std::string to_json(const VolumeOptions& options) { return text(describe(options)); }

std::string to_json(const AnalysisOptions& options) {
  return text({{"dimension", describe(options.dimension)},
               {"membership", describe(options.membership)},
               {"volume", describe(options.volume)},
               {"profile_components", options.profile_components},
               {"distance_sample", options.distance_sample}});
}

std::string to_json(const LocalDimensionOptions& options) {
  return text({{"k", options.k},
               {"method", name_of(options.method)},
               {"metric", name_of(options.metric)},
               {"duplicate_tolerance", or_null(options.duplicate_tolerance)}});
}

std::string to_json(const ScalingOptions& options) {
  return text({{"sizes", options.sizes},
               {"components", components(options.components)},
               {"repeats", options.repeats},
               {"seed", options.seed},
               {"volume", options.volume},
               {"method", name_of(options.method)},
               {"std_error", options.std_error},
               {"tolerance", or_null(options.tolerance)},
               {"rank_tolerance", or_null(options.rank_tolerance)}});
}

std::string to_json(const InterpolatorOptions& options, const QueryOptions& query_options) {
  return text({{"rank_tolerance", or_null(options.rank_tolerance)},
               {"repeats", name_of(options.repeats)},
               {"outside", name_of(query_options.outside)}});
}

}  // namespace hullscope
