#pragma once

#include <memory>
#include <string>
#include <string_view>

namespace hullscope::readers {

/// Bytes of a file, valid for as long as `owner` lives.
struct MappedFile {
  std::shared_ptr<const void> owner;
  std::string_view bytes;
};

/// Throws `InvalidInput` unless `path` is a readable regular file that is not empty. The message
/// has no subject: the caller puts the file's name before it.
MappedFile map_file(const std::string& path);

/// Memory for a file's values, not zeroed. It is on huge pages where the system has them, because
/// page faults on small ones would cost as much as converting the values.
std::shared_ptr<void> allocate_values(std::size_t bytes);

}  // namespace hullscope::readers
