// hullscope-bench: Google Benchmark cases for every job, on every usable back end.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>

#include "bench/cases/catalogue.hpp"
#include "bench/cases/compare.hpp"
#include "bench/cases/jobs.hpp"
#include "hullscope/errors.hpp"

namespace hullscope::bench {
namespace {

void print_usage() {
  fmt::print(R"(usage: hullscope-bench [FOLDER] [OPTION...]
       hullscope-bench --compare A.json B.json

Times each job on seeded synthetic rows, and on the .npy files in FOLDER.

  --device=NAME                  cpu, cuda or cuda:N; an error unless it is usable (default: all)
  --threads=N                    CPU threads (default: every core)
  --large                        run the cases that fill a big card on the CPU too
  --benchmark_filter=REGEX       the cases to run, of JOB/WORKLOAD/DEVICE/KERNEL_PATH
  --benchmark_list_tests         print the cases' names and stop
  --benchmark_repetitions=N      default 5
  --benchmark_out=FILE           also write the results as JSON, for --compare

Google Benchmark's other options work too.
)");
}

struct Options {
  std::optional<std::filesystem::path> folder;
  std::string device;
  int threads = 0;
  bool large = false;
};

/// Google Benchmark has taken its own arguments out.
Options parse(const std::vector<std::string>& arguments) {
  Options options;
  for (const std::string& argument : arguments) {
    const std::string value = argument.substr(argument.find('=') + 1);
    if (argument.starts_with("--device=")) {
      options.device = value;
    } else if (argument.starts_with("--threads=")) {
      const char* end = value.data() + value.size();
      if (std::from_chars(value.data(), end, options.threads).ptr != end || options.threads < 1) {
        throw InvalidInput(fmt::format("--threads must be 1 or more, not '{}'", value));
      }
    } else if (argument == "--large") {
      options.large = true;
    } else if (argument.starts_with('-') || options.folder) {
      throw InvalidInput(fmt::format("unexpected argument {}; see --help", argument));
    } else if (!std::filesystem::is_directory(argument)) {
      throw InvalidInput(fmt::format("{} is not a folder", argument));
    } else {
      options.folder = argument;
    }
  }
  return options;
}

/// Records every device in the results, and returns those to time.
std::vector<DeviceInfo> choose_devices(const std::string& name) {
  std::vector<DeviceInfo> chosen;
  for (const DeviceInfo& device : list_devices()) {
    benchmark::AddCustomContext(
        device.device, device.usable ? device.description : "not usable: " + device.reason);
    const bool named = device.device == name || device.device.starts_with(name + ":");
    // When no GPU can be listed, plain "cuda" stands for them all.
    if (!device.usable && (named || name.starts_with(device.device + ":"))) {
      throw DeviceError(fmt::format("{} is not usable: {}", name, device.reason));
    }
    if (device.usable && (named || name.empty())) chosen.push_back(device);
  }
  if (chosen.empty()) throw InvalidInput(fmt::format("there is no device {}", name));
  return chosen;
}

/// Google Benchmark enters a case several times, so the latest case stays ready.
class Runner {
 public:
  void time(benchmark::State& state, const std::string& name, const Workload& workload,
            const std::string& job, const ContextOptions& options) {
    try {
      if (name != ready_) warm_up(workload, job, options);
      ready_ = name;
      state.SetLabel(label_);
      while (state.KeepRunning()) job_();
    } catch (const Error& error) {
      state.SkipWithError(error.what());
      failed_ = true;
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  void warm_up(const Workload& workload, const std::string& job, const ContextOptions& options) {
    ready_.clear();
    job_ = nullptr;
    if (loaded_ != &workload) {
      loaded_ = nullptr;
      train_ = test_ = {};
      train_ = workload.train();
      if (workload.test) test_ = workload.test();
      digest_ = digest(train_, test_);
      loaded_ = &workload;
    }
    job_ = set_up(job, options, train_, test_);
    label_ = case_label(digest_, job_());
  }

  const Workload* loaded_ = nullptr;
  Held train_;
  Held test_;
  std::string digest_;
  std::string ready_;
  TimedJob job_;
  std::string label_;
  bool failed_ = false;
};

void add_cases(Runner& runner, const Workload& workload, const DeviceInfo& device, int threads) {
  for (const std::string& path : device.kernel_paths) {
    // The scalar path is only there so that the library starts on any processor.
    if (path == "baseline" && device.kernel_paths.size() > 1) continue;
    for (const std::string& job : workload.jobs) {
      const ContextOptions options{
          .device = device.device, .threads = threads, .kernel_path = path};
      const std::string name = fmt::format("{}/{}/{}/{}", job, workload.name, device.device, path);
      benchmark::RegisterBenchmark(
          name.c_str(),
          [&runner, &workload, name, job, options](benchmark::State& state) {
            runner.time(state, name, workload, job, options);
          })
          ->Unit(benchmark::kMillisecond)
          ->UseRealTime();
    }
  }
}

int run(const Options& options) {
  std::vector<Workload> workloads = synthetic_workloads();
  if (options.folder) std::ranges::move(workloads_in(*options.folder), back_inserter(workloads));
  benchmark::AddCustomContext("hullscope", std::string(version()));
  benchmark::AddCustomContext(version_key, std::to_string(workload_version));
  benchmark::AddCustomContext("threads",
                              options.threads > 0 ? std::to_string(options.threads) : "every core");
  const std::vector<DeviceInfo> devices = choose_devices(options.device);
  Runner runner;
  for (const Workload& workload : workloads) {
    for (const DeviceInfo& device : devices) {
      if (workload.large && device.device == "cpu" && !options.large) continue;
      add_cases(runner, workload, device, options.threads);
    }
  }
  return benchmark::RunSpecifiedBenchmarks() == 0 || runner.failed() ? 1 : 0;
}

}  // namespace
}  // namespace hullscope::bench

int main(int argc, char** argv) {
  using namespace hullscope;
  // The caller's own options come later, and so replace these.
  std::string repeats = "--benchmark_repetitions=5";
  std::string brief = "--benchmark_display_aggregates_only=true";
  std::vector<char*> words{argv[0], repeats.data(), brief.data()};
  words.insert(words.end(), argv + 1, argv + argc);
  int count = static_cast<int>(words.size());
  benchmark::Initialize(&count, words.data(), bench::print_usage);
  const std::vector<std::string> arguments(words.begin() + 1, words.begin() + count);
  try {
    if (arguments.empty() || arguments[0] != "--compare")
      return bench::run(bench::parse(arguments));
    if (arguments.size() != 3) throw InvalidInput("--compare takes two result files");
    bench::compare(arguments[1], arguments[2]);
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "hullscope-bench: {}\n", error.what());
    return dynamic_cast<const InvalidInput*>(&error) != nullptr ? 2 : 1;
  }
}
