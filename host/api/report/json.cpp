// The parts of JSON that do not come from a table of fields. json.hpp has the rest.

#include "hullscope/json.hpp"

#include <nlohmann/json.hpp>

namespace hullscope {

std::string detail::json_number(double number) { return nlohmann::json(number).dump(); }

std::string detail::json_numbers(std::span<const double> numbers) {
  return nlohmann::json(nlohmann::json::array_t(numbers.begin(), numbers.end())).dump();
}

std::string detail::json_string(std::string_view text) {
  // A reason may quote a path, which need not be UTF-8.
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

void detail::add_json_member(std::string& object, std::string_view name, std::string_view value) {
  object.pop_back();
  object.append(object.size() > 1 ? ",\"" : "\"").append(name).append("\":").append(value) += '}';
}

std::string to_json(const InterpolatorOptions& options, const QueryOptions& query_options) {
  std::string json = to_json(options);
  json.back() = ',';
  return json + to_json(query_options).substr(1);
}

std::string to_json(Status status, const Certificate& certificate) {
  std::string json = "{}";
  const auto add = [&json](std::string_view name, const auto& value) {
    detail::add_json_member(json, name, detail::json_value(value));
  };
  add("status", status);
  if (status == Status::inside) {
    add("indices", certificate.indices);
    add("weights", certificate.weights);
  } else if (status == Status::outside) {
    add("normal", certificate.normal);
    add("offset", certificate.offset);
  }
  return json;
}

Pooling parse_pooling(std::string_view name) { return parse_name<Pooling>("pooling", name); }
Metric parse_metric(std::string_view name) { return parse_name<Metric>("metric", name); }
Outside parse_outside(std::string_view name) { return parse_name<Outside>("outside", name); }

DimensionMethod parse_dimension_method(std::string_view name) {
  return parse_name<DimensionMethod>("method", name);
}

VolumeMethod parse_volume_method(std::string_view name) {
  return parse_name<VolumeMethod>("method", name);
}

}  // namespace hullscope
