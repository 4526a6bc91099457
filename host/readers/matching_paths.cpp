#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <new>

#include "hullscope/errors.hpp"
#include "hullscope/shards.hpp"

namespace hullscope {

std::vector<std::string> matching_paths(const std::string& pattern) {
  if (glob_pattern_p(pattern.c_str(), 1) == 0 || access(pattern.c_str(), F_OK) == 0) {
    return {pattern};
  }
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> guard(&found, globfree);
  // An unreadable folder is an error, because skipping it would silently lose its shards.
  const auto is_fatal = [](const char* /*folder*/, int error) { return error == ENOENT ? 0 : 1; };
  // NOLINTNEXTLINE(concurrency-mt-unsafe): only its expansion of ~, which is off, is unsafe.
  const int status = glob(pattern.c_str(), GLOB_NOSORT, is_fatal, &found);
  if (status == GLOB_NOSPACE) throw std::bad_alloc();
  if (status == GLOB_ABORTED) throw InvalidInput(pattern + " reaches a folder that cannot be read");
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths, [](const std::string& a, const std::string& b) {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  });
  return paths;
}

}  // namespace hullscope
