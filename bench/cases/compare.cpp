#include "bench/cases/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <sstream>

#include "hullscope/errors.hpp"

namespace hullscope::bench {
namespace {

/// One job and workload, on one device and kernel path.
struct Timing {
  std::string device;
  std::string path;
  std::string digest;
  double milliseconds = 0;
  /// The repeats' standard deviation over their mean; negative if there was only one.
  double spread = -1;

  [[nodiscard]] std::string shown() const {
    const std::string margin = spread < 0 ? "" : fmt::format("±{:.0f}%", 100 * spread);
    return fmt::format("{:>14} {:>10.3f} ms {:<5}", device + "/" + path, milliseconds, margin);
  }
};

struct ResultFile {
  std::string name;
  std::string version;
  std::string machine;
  /// By "job/workload".
  std::map<std::string, std::vector<Timing>> cases;
  int failures = 0;
};

ResultFile parse(const std::string& name, const nlohmann::json& json) {
  const nlohmann::json& context = json.at("context");
  if (!context.contains(version_key)) {
    throw InvalidInput(fmt::format("{} does not say which workloads it timed", name));
  }
  const auto text = [&](const char* key) { return context.at(key).get<std::string>(); };
  ResultFile file{name, text(version_key),
                  fmt::format("hullscope {}, threads: {}", text("hullscope"), text("threads"))};
  for (const auto& [key, value] : context.items()) {
    if (key == "cpu" || key.starts_with("cuda:")) file.machine += "\n  " + text(key.c_str());
  }

  // A case's repeats come before their aggregates, which replace them.
  std::map<std::string, Timing> runs;
  for (const nlohmann::json& row : json.at("benchmarks")) {
    if (row.value("error_occurred", false)) {
      file.failures += row.value("repetition_index", 0) == 0 ? 1 : 0;
      continue;
    }
    Timing& timing = runs[row.at("run_name").get<std::string>()];
    const std::string label = row.at("label").get<std::string>();
    const std::string aggregate = row.value("aggregate_name", "median");
    timing.digest = label.substr(0, label.find(' '));
    if (aggregate == "median") timing.milliseconds = row.at("real_time").get<double>();
    if (aggregate == "cv") timing.spread = row.at("real_time").get<double>();
  }
  for (auto& [run, timing] : runs) {
    std::istringstream parts(run);
    std::string job;
    std::string workload;
    for (std::string* part : {&job, &workload, &timing.device, &timing.path}) {
      std::getline(parts, *part, '/');
    }
    file.cases[job + "/" + workload].push_back(timing);
  }
  return file;
}

ResultFile read(const std::filesystem::path& path) {
  std::ifstream stream(path);
  if (!stream || std::filesystem::is_directory(path)) {
    throw InvalidInput(fmt::format("cannot read {}", path.string()));
  }
  try {
    return parse(path.string(), nlohmann::json::parse(stream));
  } catch (const nlohmann::json::exception& error) {
    throw InvalidInput(
        fmt::format("{} is not a result file of hullscope-bench: {}", path.string(), error.what()));
  }
}

/// The fastest on `device`, or if it was not timed the fastest of all.
const Timing& fastest(const std::vector<Timing>& timings, const std::string& device) {
  return *std::ranges::min_element(timings, {}, [&](const Timing& timing) {
    return std::pair(timing.device != device, timing.milliseconds);
  });
}

}  // namespace

std::string case_label(const std::string& digest, double answer) {
  return fmt::format("input={} answer={:.9g}", digest, answer);
}

void compare(const std::filesystem::path& first, const std::filesystem::path& second) {
  const ResultFile a = read(first);
  const ResultFile b = read(second);
  if (a.version != b.version) {
    throw InvalidInput(fmt::format("the workloads differ: {} has version {}, and {} has version {}",
                                   a.name, a.version, b.name, b.version));
  }
  std::string lines;
  std::size_t shared = 0;
  std::map<std::string, std::vector<double>> speeds;
  for (const auto& [name, timings] : b.cases) {
    const auto other = a.cases.find(name);
    if (other == a.cases.end()) continue;
    ++shared;
    for (const Timing& timing : timings) {
      if (&timing != &fastest(timings, timing.device)) continue;
      const Timing& base = fastest(other->second, timing.device);
      if (base.digest != timing.digest) {
        throw InvalidInput(fmt::format("the workloads differ: {} has {} in {}, and {} in {}", name,
                                       base.digest, a.name, timing.digest, b.name));
      }
      const double speed = base.milliseconds / timing.milliseconds;
      speeds[timing.device].push_back(speed);
      lines += fmt::format("{:<38}{} {} {:>8.2f}\n", name, base.shown(), timing.shown(), speed);
    }
  }
  if (shared == 0) throw InvalidInput(fmt::format("{} and {} share no case", a.name, b.name));

  for (const ResultFile* file : {&a, &b}) {
    fmt::print("{} is {}: {}\n  cases left out: {} that the other lacks, {} that failed\n",
               file == &a ? "A" : "B", file->name, file->machine, file->cases.size() - shared,
               file->failures);
  }
  fmt::print("\n{:<38}{:^34} {:^34} {:>8}\n{}\n", "case", "A", "B", "A / B", lines);
  for (const auto& [device, values] : speeds) {
    double sum = 0;
    for (const double speed : values) sum += std::log(speed);
    fmt::print("geometric mean of A / B, for B's {}: {:.2f}\n", device,
               std::exp(sum / static_cast<double>(values.size())));
  }
}

}  // namespace hullscope::bench
