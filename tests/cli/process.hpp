#pragma once

#include <sys/types.h>

#include <array>
#include <functional>
#include <string>
#include <vector>

namespace hullscope::test {

using Arguments = std::vector<std::string>;

struct Output {
  /// The exit status, or minus the signal that ended the process.
  int status = 0;
  std::string out;
  std::string err;
};

struct Surroundings {
  /// Makes standard error a terminal rather than a pipe.
  bool terminal = false;
  /// A cap on the size of the files that it writes; 0 is none.
  std::size_t file_size_limit = 0;
};

/// The `hullscope` beside this executable, running in the current folder.
class Process {
 public:
  explicit Process(Arguments arguments, Surroundings surroundings = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  /// Kills it if it still runs.
  ~Process();

  /// Collects output until `ready` holds. Throws if that takes so long that the program must hang.
  void wait_until(const std::function<bool(const Output&)>& ready);
  void send(int signal) const;
  /// Waits for its end.
  Output finish();

 private:
  pid_t id_ = 0;
  /// Standard output and standard error; -1 once closed.
  std::array<int, 2> streams_{-1, -1};
  Output output_;
};

}  // namespace hullscope::test
