#include "all.hpp"
#include "tools/cli/job.hpp"
#include "tools/cli/json_report.hpp"

namespace hullscope::cli {

void add_devices(Command& program) {
  program.subcommand("devices", "The CPU and GPUs that were found").run = [](Job& job) -> Outcome {
    const std::vector<DeviceInfo> devices = list_devices();
    if (job.request().json) return {json_report(job.request(), devices)};
    for (const DeviceInfo& device : devices) job.report().add(device);
    return {job.report().text()};
  };
}

}  // namespace hullscope::cli
