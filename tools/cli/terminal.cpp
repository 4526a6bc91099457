#include "terminal.hpp"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>

namespace hullscope::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";

bool on_terminal() { return isatty(STDERR_FILENO) == 1; }

std::size_t terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

std::string time_left(const Progress& progress) {
  // An estimate from so little progress would change wildly between drawings.
  if (progress.fraction < 1e-3 || progress.seconds < 0.5) return "";
  const double seconds = progress.seconds * std::max(1 / progress.fraction - 1, 0.0);
  if (seconds < 100) return fmt::format("{:.0f} s left", std::ceil(seconds));
  if (seconds < 6000) return fmt::format("{:.0f} min left", seconds / 60);
  return fmt::format("{:.1f} h left", seconds / 3600);
}

}  // namespace

void print_error(std::string_view message) {
  std::string line(message);
  // A file's name may hold a line break or an escape sequence.
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' '; }, '?');
  std::fputs(fmt::format("{}hullscope: {}\n", on_terminal() ? erase_line : "", line).c_str(),
             stderr);
}

void print_last_words(std::string_view message) {
  flockfile(stderr);
  print_error(message);
}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(erase_line, stderr);
}

void ProgressBar::update(const Progress& progress) {
  if (Clock::now() < next_drawing_) return;
  next_drawing_ = Clock::now() + std::chrono::milliseconds(100);
  if (!on_terminal()) return;
  constexpr int cells = 30;
  const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
  const std::string line = fmt::format("{:<13}[{:.<{}}] {:3.0f}%  {}", progress.stage,
                                       std::string(std::lround(fraction * cells), '#'), cells,
                                       100 * fraction, time_left(progress));
  // A line that wrapped could not be erased.
  std::fputs((erase_line + line.substr(0, terminal_columns() - 1)).c_str(), stderr);
  drawn_ = true;
}

}  // namespace hullscope::cli
