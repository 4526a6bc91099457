#pragma once

#include <string>

#include "host/backend/backend.hpp"
#include "hullscope/context.hpp"

namespace hullscope::detail {

/// A back end, and why it is the CPU's if "auto" fell back to that.
struct Placement {
  Backend* backend = nullptr;
  std::string fallback_reason;

  /// Fills a result's `RunInfo` once its work is complete.
  void describe(RunInfo& info) const {
    backend->synchronize();
    info = {backend->traits().device, fallback_reason, backend->traits().kernel_path,
            backend->monitor().seconds()};
  }
};

}  // namespace hullscope::detail
