#pragma once

#include <filesystem>
#include <memory>
#include <string_view>

namespace hullscope::detail {

/// A whole file, mapped read-only for as long as `owner` lives.
struct MappedFile {
  std::shared_ptr<const void> owner;
  std::string_view bytes;
};

/// Throws `InvalidInput` unless `path` is a readable regular file that is not empty. The message
/// is a predicate, for the caller to put after the file's name.
MappedFile map_file(const std::filesystem::path& path);

}  // namespace hullscope::detail
