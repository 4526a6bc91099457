// usage: hullscope-bench [FOLDER] [Google Benchmark's options]
// Times every job on every usable back end: on synthetic rows, and on each pair NAME_train.npy and
// NAME_test.npy in FOLDER. Times include the preparation of the data, but not its copy to a GPU.
// Cases named large_ fill a big card and run on GPUs alone.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "bench/workloads.hpp"
#include "host/backend/buffer.hpp"
#include "host/context/engine.hpp"
#include "hullscope/hullscope.hpp"

namespace hullscope::bench {
namespace {

/// Rows and whatever keeps them alive.
struct Held {
  std::shared_ptr<const void> owner;
  MatrixView view;
};

Held hold(Rows rows) {
  const auto owner = std::make_shared<Rows>(std::move(rows));
  return {owner, owner->view()};
}

Held hold(const std::filesystem::path& file) {
  const auto owner = std::make_shared<NpyMatrix>(file);
  return {owner, owner->view()};
}

Held on_device(Context& context, Held rows) {
  detail::Backend& backend = *context.engine().place(0, {}).backend;
  if (backend.traits().cuda_device == host_memory) return rows;
  const std::size_t bytes = rows.view.rows * rows.view.columns * element_size(rows.view.type);
  const auto copy = std::make_shared<detail::Buffer<std::byte>>(backend, bytes);
  backend.copy(copy->data(), rows.view.data, bytes);
  rows.view.data = copy->data();
  rows.view.cuda_device = backend.traits().cuda_device;
  return {copy, rows.view};
}

struct Workload {
  std::string name;
  std::function<Held()> train;
  std::function<Held()> test;
  std::vector<std::string> jobs;
};

/// Runs a job, and returns a figure by which to compare back ends' answers.
double run_job(const std::string& job, Context& context, MatrixView train, MatrixView test) {
  if (job == "dimension") return intrinsic_dimension(context, train).value;
  if (job == "knn100") return knn(context, train, test, {.k = 100}).distances.back();
  if (job == "membership") return hull_membership(context, train, test).probability;
  if (job == "distance") {
    const MatrixView some = test.slice(0, std::min<std::int64_t>(test.rows, 1000));
    return hull_membership(context, train, some, {.distances = true}).distances.front();
  }
  if (job == "volume") {
    const int components = train.columns > 32 ? 16 : all_components;
    return hull_volume(context, train,
                       {.components = components, .method = VolumeMethod::monte_carlo})
        .log_volume;
  }
  return analyze(context, train, test).volume.log_volume;
}

Workload synthetic(const std::string& prefix, std::int64_t rows, std::int64_t queries, int width,
                   int dimension, std::vector<std::string> jobs) {
  const auto draw = [=](std::int64_t count, std::uint64_t seed) {
    return [=] {
      return hold(dimension > 0 ? manifold(count, width, dimension, seed)
                                : gaussian(count, width, seed));
    };
  };
  return {fmt::format("{}{}_{}x{}", prefix, dimension > 0 ? "manifold" : "gaussian", rows, width),
          draw(rows, 1), draw(queries, 2), std::move(jobs)};
}

std::vector<Workload> workloads(const std::optional<std::filesystem::path>& folder) {
  const std::vector<std::string> every_job{"dimension", "knn100", "membership",
                                           "distance",  "volume", "analyze"};
  std::vector<Workload> all{
      synthetic("", 1000, 1000, 32, 0, {"dimension", "membership"}),
      synthetic("", 60000, 10000, 8, 0, {"dimension", "membership", "volume"}),
      synthetic("", 60000, 10000, 128, 0, {"dimension", "knn100", "membership"}),
      synthetic("", 20000, 1000, 768, 0, {"dimension"}),
      synthetic("", 60000, 10000, 64, 8, every_job),
      synthetic("large_", 1000000, 1000, 128, 0, {"dimension"}),
      synthetic("large_", 1000000, 100000, 768, 0, {"dimension", "membership"})};
  if (!folder) return all;
  for (const auto& entry : std::filesystem::directory_iterator(*folder)) {
    const std::string file = entry.path().filename();
    if (!file.ends_with("_train.npy")) continue;
    const std::string name = file.substr(0, file.rfind('_'));
    all.push_back({name, [path = entry.path()] { return hold(path); },
                   [path = *folder / (name + "_test.npy")] { return hold(path); }, every_job});
  }
  return all;
}

/// Google Benchmark enters a case several times, so the latest workload stays loaded.
class Runner {
 public:
  void time(benchmark::State& state, const Workload& workload, const std::string& job,
            const ContextOptions& options) {
    try {
      if (loaded_ != &workload) host_ = {workload.train(), workload.test()};
      loaded_ = &workload;
      Context context(options);
      const Held train = on_device(context, host_[0]);
      const Held test = on_device(context, host_[1]);
      // On a GPU, a first run loads the kernels and fills the memory pool.
      if (options.device != "cpu") run_job(job, context, train.view, test.view);
      while (state.KeepRunning())
        state.counters["answer"] = run_job(job, context, train.view, test.view);
    } catch (const Error& error) {
      state.SkipWithError(error.what());
      failed_ = true;
    }
  }

  [[nodiscard]] bool failed() const { return failed_; }

 private:
  const Workload* loaded_ = nullptr;
  std::array<Held, 2> host_;
  bool failed_ = false;
};

void add_cases(Runner& runner, const Workload& workload, const DeviceInfo& device) {
  if (device.device == "cpu" && workload.name.starts_with("large_")) return;
  for (const std::string& path : device.kernel_paths) {
    // The scalar path is only there so that the library starts on any processor.
    if (path == "baseline" && device.kernel_paths.size() > 1) continue;
    for (const std::string& job : workload.jobs) {
      const ContextOptions options{.device = device.device, .kernel_path = path};
      benchmark::RegisterBenchmark(
          fmt::format("{}/{}/{}/{}", job, workload.name, device.device, path).c_str(),
          [&runner, &workload, job, options](benchmark::State& state) {
            runner.time(state, workload, job, options);
          })
          ->Unit(benchmark::kMillisecond)
          ->UseRealTime();
    }
  }
}

}  // namespace
}  // namespace hullscope::bench

int main(int argc, char** argv) {
  using namespace hullscope;
  benchmark::Initialize(&argc, argv);
  if (argc > 2 || (argc == 2 && !std::filesystem::is_directory(argv[1]))) {
    fmt::print(stderr, "usage: hullscope-bench [FOLDER] [--benchmark_...]\n");
    return 2;
  }
  const auto workloads = bench::workloads(argc == 2 ? std::optional(argv[1]) : std::nullopt);
  const std::vector<DeviceInfo> devices = list_devices();
  benchmark::AddCustomContext("hullscope", std::string(version()));
  for (const DeviceInfo& device : devices) {
    benchmark::AddCustomContext(device.device, device.usable ? device.description : device.reason);
  }
  bench::Runner runner;
  for (const bench::Workload& workload : workloads) {
    for (const DeviceInfo& device : devices) bench::add_cases(runner, workload, device);
  }
  return benchmark::RunSpecifiedBenchmarks() == 0 || runner.failed() ? 1 : 0;
}
