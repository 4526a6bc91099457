#pragma once

// Rows that are divided among files.

#include <span>
#include <string>
#include <vector>

#include "hullscope/matrix_view.hpp"

namespace hullscope {

/// `pattern` itself if a file has that name, or if it has no wildcard. Otherwise the paths that
/// match it as in a shell, perhaps none, in natural order: "part-10" follows "part-9". Throws
/// `InvalidInput` if a folder that may hold a match cannot be read.
std::vector<std::string> matching_paths(const std::string& pattern);

/// `concatenate`, with a name for each shard in its errors.
MatrixView concatenate(std::span<const MatrixView> shards, std::span<const std::string> names);

}  // namespace hullscope
