#pragma once

#include <string_view>

#include "hullscope/files.hpp"

namespace hullscope::detail {

/// The measurements in a table of text. Throws `InvalidInput` with a predicate.
MatrixFile parse_table(std::string_view text, const ReadOptions& options);

}  // namespace hullscope::detail
