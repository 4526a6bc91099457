#pragma once

#include <span>
#include <string>

#include "hullscope/context.hpp"
#include "hullscope/files.hpp"
#include "request.hpp"

namespace hullscope::cli {

/// What `--json` prints: the fields of `result`, with the versions, inputs, seed and options.
/// `result` and `options` are the output of `to_json`. Without inputs, the seed and the context are
/// left out.
std::string json_report(const Request& request, std::span<const MatrixFile> inputs,
                        const std::string& options, const std::string& result);

std::string json_report(const Request& request, std::span<const DeviceInfo> devices);

}  // namespace hullscope::cli
