#include "tests/api/fixture.hpp"

#include <utility>

namespace hullscope::test {
namespace {

const std::vector<DeviceInfo>& devices() {
  static const std::vector<DeviceInfo> listed = list_devices();
  return listed;
}

std::vector<BackEnd> back_ends(bool with_baseline) {
  std::vector<BackEnd> found;
  for (const DeviceInfo& device : devices()) {
    for (const std::string& path : device.kernel_paths) {
      const bool wanted = with_baseline || path != "baseline" || device.kernel_paths.size() == 1;
      if (device.usable && wanted) found.push_back({device.device, path});
    }
  }
  return found;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const BackEnd& back_end) {
  std::string device = back_end.device;
  std::erase(device, ':');
  return stream << device << '_' << back_end.kernel_path;
}

std::vector<BackEnd> every_back_end() { return back_ends(true); }
std::vector<BackEnd> fast_back_ends() { return back_ends(false); }
std::vector<BackEnd> fastest_cpu() { return {every_back_end().front()}; }

std::uint64_t input_seed() { return GTEST_FLAG_GET(random_seed); }

Context BackEndTest::open(ContextOptions options) {
  options.device = GetParam().device;
  options.kernel_path = GetParam().kernel_path;
  return Context(std::move(options));
}

}  // namespace hullscope::test
