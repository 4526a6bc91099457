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

Json describe(const DimensionResult& result) {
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
                           {"duplicate_tolerance", result.duplicate_tolerance}});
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

Json describe(const DimensionOptions& options) {
  return {{"k", options.k},
          {"pooling", name_of(options.pooling)},
          {"duplicate_tolerance", or_null(options.duplicate_tolerance)}};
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
  return text(with_run(result, {{"rows", result.rows}, {"k", result.k}}));
}

std::string to_json(const DimensionResult& result) { return text(describe(result)); }
std::string to_json(const MembershipResult& result) { return text(describe(result)); }
std::string to_json(const VolumeResult& result) { return text(describe(result)); }

std::string to_json(const AnalysisResult& result) {
  Json profile = Json::array();
  for (const ProjectedProbability& projected : result.probability_by_components) {
    profile.push_back(describe(projected));
  }
  const auto if_present = [](const auto& part) { return part ? describe(*part) : Json(); };
  return text(with_run(result, {{"dimension", describe(result.dimension)},
                                {"membership", if_present(result.membership)},
                                {"volume", describe(result.volume)},
                                {"probability_by_components", profile},
                                {"relative_distances", if_present(result.relative_distances)}}));
}

std::string to_json(const NoveltyResult& result) {
  return text(with_run(result, {{"rows", result.quantiles.size()},
                                {"held_out", result.held_out_distances.size()},
                                {"undecided", result.undecided}}));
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

}  // namespace hullscope
