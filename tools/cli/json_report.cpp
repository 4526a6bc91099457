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

}  // namespace

std::string json_report(const Request& request, std::span<const MatrixView> inputs,
                        const std::string& options, const std::string& result) {
  Json fields = Json::parse(result);
  fields["options"] = Json::parse(options);
  if (inputs.empty()) return report(request, fields);
  fields["options"].update(Json::parse(to_json(request.context)));
  fields["seed"] = request.seed;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    fields["inputs"].push_back(Json{{"path", request.inputs[i].source},
                                    {"rows", inputs[i].rows},
                                    {"columns", inputs[i].columns}});
  }
  return report(request, fields);
}

std::string json_report(const Request& request, std::span<const DeviceInfo> devices) {
  Json list = Json::array();
  for (const DeviceInfo& device : devices) list.push_back(Json::parse(to_json(device)));
  return report(request, {{"devices", list}});
}

}  // namespace hullscope::cli
