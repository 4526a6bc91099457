#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "hullscope/analysis.hpp"
#include "hullscope/context.hpp"

namespace hullscope::cli {

enum class Command { analyze, dimension, membership, volume, devices };

/// The per-row results that can go to files.
enum class RowOutput { local, status, inside, distances, residuals, certificates };

/// What the command line asks for.
struct Request {
  Command command = Command::devices;
  /// The command as it was typed.
  std::string name;
  /// X or TRAIN, then TEST if there is one.
  std::vector<std::filesystem::path> inputs;
  ContextOptions context;
  /// A command for one measure reads its own part of these.
  AnalysisOptions options;
  std::map<RowOutput, std::filesystem::path> outputs;
  bool json = false;
  bool no_progress = false;
};

/// Returns nothing once it has printed the help or the version. Throws `InvalidInput` on misuse.
std::optional<Request> parse_arguments(int count, const char* const* arguments);

}  // namespace hullscope::cli
