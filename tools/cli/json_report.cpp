#include "json_report.hpp"

#include <nlohmann/json.hpp>

#include "hullscope/json.hpp"

namespace hullscope::cli {
namespace {

using Json = nlohmann::ordered_json;

std::string report(const Request& request, const Json& fields) {
  Json json{
      {"format_version", json_format_version}, {"version", version()}, {"command", request.name}};
  json.update(fields);
  // A path need not be UTF-8.
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Json describe(const std::string& source, const MatrixFile& matrix) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  Json left_out = Json::array();
  for (const auto& [part, reason] : matrix.left_out) {
    left_out.push_back({{"part", part}, {"reason", reason}});
  }
  return {
      {"path", source_path(source)},    {"rows", matrix.view.rows},
      {"columns", matrix.view.columns}, {"format", matrix.format},
      {"array", or_null(matrix.array)}, {"left_out", left_out},
      {"note", or_null(matrix.note)},   {"files", std::max<std::size_t>(matrix.shards.size(), 1)}};
}

}  // namespace

std::string json_report(const Request& request, std::span<const MatrixFile> inputs,
                        const std::string& options, const std::string& result) {
  Json fields = Json::parse(result);
  fields["options"] = Json::parse(options);
  if (inputs.empty()) return report(request, fields);
  fields["options"].update(Json::parse(to_json(request.context)));
  fields["seed"] = request.seed;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    fields["inputs"].push_back(describe(request.inputs[i].source, inputs[i]));
  }
  const ReadOptions& reading = request.reading;
  fields["options"].update(
      {{"columns", reading.columns.empty() ? Json() : Json(reading.columns)},
       {"header", reading.header ? Json(*reading.header) : Json()},
       {"decimal", reading.decimal ? Json(std::string{*reading.decimal}) : Json()}});
  return report(request, fields);
}

std::string json_report(const Request& request, std::span<const DeviceInfo> devices) {
  Json list = Json::array();
  for (const DeviceInfo& device : devices) list.push_back(Json::parse(to_json(device)));
  return report(request, {{"devices", list}});
}

}  // namespace hullscope::cli
