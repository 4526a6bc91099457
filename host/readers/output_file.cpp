#include "hullscope/output_file.hpp"

#include <fmt/core.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "hullscope/errors.hpp"

namespace hullscope {
namespace {

namespace fs = std::filesystem;

std::string cannot_write(const fs::path& path, std::string_view reason) {
  return fmt::format("cannot write {}: {}", path.string(), reason);
}

/// Takes the reason from `errno`, so it must directly follow the system call that failed.
std::string cannot_write(const fs::path& path) {
  return cannot_write(path, std::generic_category().message(errno));
}

}  // namespace

OutputFile::OutputFile(const fs::path& path, std::span<const fs::path> inputs) {
  if (path.empty()) throw InvalidInput("an output file's name is empty");
  std::error_code error;
  path_ = fs::weakly_canonical(fs::absolute(path), error);
  if (error) throw InvalidInput(cannot_write(path, error.message()));
  const fs::file_status status = fs::status(path_, error);
  if (fs::exists(status) && !fs::is_regular_file(status)) {
    throw InvalidInput(cannot_write(path, "it is not a regular file"));
  }
  for (const fs::path& input : inputs) {
    if (fs::equivalent(path_, input, error)) {
      throw InvalidInput(cannot_write(path, "that would overwrite the input " + input.string()));
    }
  }
  temporary_path_ =
      path_.parent_path() / fmt::format(".hullscope-{:08x}.partial", std::random_device{}());
  stream_.reset(std::fopen(temporary_path_.c_str(), "wbxe"));
  if (!stream_) throw InvalidInput(cannot_write(path));
  // The new file takes the old one's permissions, so that a private file stays private.
  if (fs::exists(status)) fs::permissions(temporary_path_, status.permissions(), error);
}

OutputFile::~OutputFile() {
  std::error_code ignored;
  fs::remove(temporary_path_, ignored);
}

std::FILE* OutputFile::stream() const {
  if (!stream_) throw Error(cannot_write(path_, "it is closed"));
  return stream_.get();
}

void OutputFile::write(std::string_view bytes) {
  if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream()) != 1) {
    const std::string message = cannot_write(path_);
    stream_.reset();
    throw Error(message);
  }
}

void OutputFile::commit() {
  const bool flushed = std::fflush(stream()) == 0;
  if (std::fclose(stream_.release()) != 0 || !flushed ||
      std::rename(temporary_path_.c_str(), path_.c_str()) != 0) {
    throw Error(cannot_write(path_));
  }
}

}  // namespace hullscope
