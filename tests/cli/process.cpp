#include "tests/cli/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <system_error>
#include <utility>

namespace hullscope::test {
namespace {

int checked(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

/// The ends for reading and for writing.
std::array<int, 2> open_channel(bool terminal) {
  std::array<int, 2> ends{};
  checked(terminal ? openpty(&ends.front(), &ends.back(), nullptr, nullptr, nullptr)
                   : pipe2(ends.data(), O_CLOEXEC));
  return ends;
}

}  // namespace

Process::Process(Arguments arguments, Surroundings surroundings) {
  arguments.insert(arguments.begin(),
                   std::filesystem::read_symlink("/proc/self/exe").replace_filename("hullscope"));
  std::vector<char*> words;
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  const auto out = open_channel(false);
  const auto err = open_channel(surroundings.terminal);
  id_ = checked(fork());
  if (id_ == 0) {
    dup2(out[1], STDOUT_FILENO);
    dup2(err[1], STDERR_FILENO);
    std::signal(SIGHUP, SIG_DFL);
    const rlimit limit{surroundings.file_size_limit, surroundings.file_size_limit};
    if (limit.rlim_max > 0) setrlimit(RLIMIT_FSIZE, &limit);
    execv(words[0], words.data());
    _exit(127);
  }
  close(out[1]);
  close(err[1]);
  streams_ = {out[0], err[0]};
}

Process::~Process() {
  if (id_ != 0) {
    send(SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  for (const int stream : streams_) {
    if (stream >= 0) close(stream);
  }
}

void Process::wait_until(const std::function<bool(const Output&)>& ready) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!ready(output_)) {
    if (streams_ == std::array{-1, -1} || std::chrono::steady_clock::now() > deadline) {
      throw std::runtime_error("the program ended early or hangs; it printed: " + output_.err);
    }
    std::array<pollfd, 2> watched{{{streams_[0], POLLIN, 0}, {streams_[1], POLLIN, 0}}};
    poll(watched.data(), watched.size(), 5);
    for (int i = 0; i < 2; ++i) {
      if (watched[i].revents == 0) continue;
      std::array<char, 4096> buffer{};
      const ssize_t count = ::read(streams_[i], buffer.data(), buffer.size());
      if (count > 0) {
        (i == 0 ? output_.out : output_.err).append(buffer.data(), count);
      } else {
        close(std::exchange(streams_[i], -1));
      }
    }
  }
}

void Process::send(int signal) const {
  if (id_ != 0) kill(id_, signal);
}

Output Process::finish() {
  wait_until([this](const Output& /*output*/) { return streams_ == std::array{-1, -1}; });
  int status = 0;
  checked(waitpid(std::exchange(id_, 0), &status, 0));
  output_.status = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  return output_;
}

}  // namespace hullscope::test
