#pragma once

#include <span>
#include <string>

#include "arguments.hpp"
#include "hullscope/context.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope::cli {

/// What `--json` prints: the fields of `result`, with the versions, inputs, seed and options.
/// `result` and `options` are the output of `to_json`.
std::string json_report(const Request& request, std::span<const MatrixView> inputs,
                        const std::string& options, const std::string& result);

std::string json_report(const Request& request, std::span<const DeviceInfo> devices);

}  // namespace hullscope::cli
