#include "host/frame/limits.hpp"

#include <fmt/core.h>
#include <sys/sysinfo.h>

#include "hullscope/errors.hpp"

namespace hullscope::detail {

std::size_t installed_memory() {
  struct sysinfo machine {};
  sysinfo(&machine);
  return (machine.totalram + machine.totalswap) * machine.mem_unit;
}

void require_host_memory(double bytes, std::string_view what) {
  const auto installed = static_cast<double>(installed_memory());
  if (bytes <= installed) return;
  throw OutOfMemory(fmt::format("{} would take {:.1f} GB of host memory, and there are {:.1f}",
                                what, bytes / 1e9, installed / 1e9));
}

}  // namespace hullscope::detail
