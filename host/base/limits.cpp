#include "host/base/limits.hpp"

#include <fmt/core.h>
#include <sys/sysinfo.h>

#include <fstream>
#include <string>

#include "hullscope/errors.hpp"

namespace hullscope::detail {

void require_rows_within_limit(std::int64_t rows, std::string_view name) {
  if (rows <= most_rows) return;
  throw InvalidInput(fmt::format("{} has {} rows; the limit is {}", name, rows, most_rows));
}

std::size_t installed_memory() {
  struct sysinfo machine {};
  sysinfo(&machine);
  return (machine.totalram + machine.totalswap) * machine.mem_unit;
}

std::size_t available_memory() {
  std::ifstream info("/proc/meminfo");
  for (std::string line; std::getline(info, line);) {
    if (line.starts_with("MemAvailable:")) return std::stoull(line.substr(13)) << 10U;
  }
  return installed_memory();
}

void require_host_memory(double bytes, std::string_view what) {
  const auto installed = static_cast<double>(installed_memory());
  if (bytes <= installed) return;
  throw OutOfMemory(fmt::format("{} would take {:.1f} GB of host memory, and there are {:.1f}",
                                what, bytes / 1e9, installed / 1e9));
}

}  // namespace hullscope::detail
