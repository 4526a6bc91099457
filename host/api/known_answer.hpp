#pragma once

#include "host/backend/backend.hpp"

namespace hullscope::detail {

/// Runs a tiny search and a tiny membership test whose answers are known in closed form, and throws
/// `DeviceError` if the back end gets them wrong.
void check_known_answers(Backend& backend);

}  // namespace hullscope::detail
