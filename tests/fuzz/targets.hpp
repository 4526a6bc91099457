#pragma once

#include <string_view>

namespace hullscope::test {

/// Gives `bytes` to the parser named `target`, a folder of seeds/, and returns whether it took
/// them. A parser may refuse with `InvalidInput`; any other exception is a fault.
bool fuzz(std::string_view target, std::string_view bytes);

}  // namespace hullscope::test
