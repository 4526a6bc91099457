#pragma once

#include <filesystem>
#include <fstream>
#include <string>

namespace hullscope::detail {

/// Whether the machine has an NVIDIA card, with or without a driver. A container or WSL may hide
/// the PCI bus, but then shows the driver's files.
inline bool has_nvidia_card() {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (fs::exists("/dev/nvidiactl", ignored) || fs::exists("/usr/lib/wsl/lib/libcuda.so.1", ignored))
    return true;
  const auto read = [](const fs::path& path) {
    std::string word;
    std::ifstream(path) >> word;
    return word;
  };
  for (fs::directory_iterator device("/sys/bus/pci/devices", ignored);
       device != fs::directory_iterator(); device.increment(ignored)) {
    // These are NVIDIA's vendor number, and the class of display controllers.
    if (read(device->path() / "vendor") == "0x10de" &&
        read(device->path() / "class").starts_with("0x03"))
      return true;
  }
  return false;
}

}  // namespace hullscope::detail
