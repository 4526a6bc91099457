#include "signal_watcher.hpp"

#include <pthread.h>

#include <utility>

#include "terminal.hpp"

namespace hullscope::cli {

SignalWatcher::SignalWatcher(std::function<void()> clean_up) : clean_up_(std::move(clean_up)) {
  sigemptyset(&watched_);
  sigaddset(&watched_, SIGINT);
  sigaddset(&watched_, SIGTERM);
  // Under nohup, a hang-up stays ignored.
  struct sigaction on_hang_up {};
  sigaction(SIGHUP, nullptr, &on_hang_up);
  if (on_hang_up.sa_handler != SIG_IGN) sigaddset(&watched_, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &watched_, &earlier_mask_);
  thread_ = std::thread(&SignalWatcher::wait, this);
}

SignalWatcher::~SignalWatcher() {
  finished_ = true;
  pthread_kill(thread_.native_handle(), SIGINT);
  thread_.join();
  pthread_sigmask(SIG_SETMASK, &earlier_mask_, nullptr);
}

void SignalWatcher::wait() {
  int number = 0;
  sigwait(&watched_, &number);
  if (finished_) return;
  clean_up_();
  print_last_words("interrupted");
  std::signal(number, SIG_DFL);
  pthread_sigmask(SIG_UNBLOCK, &watched_, nullptr);
  std::raise(number);
}

}  // namespace hullscope::cli
