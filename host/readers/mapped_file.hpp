#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace hullscope::detail {

/// Bytes of a file, valid for as long as `owner` lives.
struct MappedFile {
  std::shared_ptr<const void> owner;
  std::string_view bytes;
};

/// Throws `InvalidInput` unless `path` is a readable regular file that is not empty. The message
/// is a predicate, for the caller to put after the file's name.
MappedFile map_file(const std::string& path);

}  // namespace hullscope::detail
