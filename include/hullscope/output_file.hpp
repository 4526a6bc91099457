#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace hullscope {

/// A file that appears whole or not at all. Bytes go to a temporary file beside it, which `commit`
/// renames and which the destructor otherwise removes; an older file stays until then.
class OutputFile {
 public:
  /// Throws `InvalidInput` if `path` cannot be created, names something other than a regular file,
  /// or is one of `inputs` under any name.
  explicit OutputFile(const std::filesystem::path& path,
                      std::span<const std::filesystem::path> inputs = {});
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// Appends bytes. Throws `Error` if that fails, or after `commit`.
  void write(std::string_view bytes);
  /// Puts the file in place. Throws `Error` if that fails.
  void commit();

  /// The destination: absolute, with symbolic links resolved.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// What to remove if the process must end without running destructors.
  [[nodiscard]] const std::filesystem::path& temporary_path() const { return temporary_path_; }

 private:
  [[nodiscard]] std::FILE* stream() const;

  std::filesystem::path path_;
  std::filesystem::path temporary_path_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_{nullptr, &std::fclose};
};

}  // namespace hullscope
