#pragma once

#include <string>

#include "arguments.hpp"

namespace hullscope::cli {

struct Outcome {
  /// The table or the JSON, for standard output.
  std::string report;
  /// False if rows are undecided or the volume has not converged.
  bool complete = true;
};

/// Reads the inputs, computes, and writes the requested files.
Outcome run(const Request& request);

}  // namespace hullscope::cli
