#include "host/api/engine.hpp"

#include <fmt/format.h>

#include <charconv>
#include <utility>

#include "host/api/gpu_loader.hpp"
#include "host/base/limits.hpp"
#include "host/cpu/cpu_backend.hpp"

namespace hullscope::detail {
namespace {

/// "auto" stays on the CPU below this many multiply-adds: with a GPU that is open already, and
/// with one that would first have to be started.
constexpr double least_work_for_open_gpu = 3e7;
constexpr double least_work_to_open_gpu = 2e10;

int parse_ordinal(const std::string& device) {
  if (device == "auto" || device == "cpu" || device == "cuda") return -1;
  constexpr std::string_view prefix = "cuda:";
  if (device.starts_with(prefix)) {
    int ordinal = -1;
    const char* end = device.data() + device.size();
    const auto parsed = std::from_chars(device.data() + prefix.size(), end, ordinal);
    if (parsed.ptr == end && ordinal >= 0) return ordinal;
  }
  throw InvalidInput(fmt::format("device must be auto, cpu, cuda or cuda:N, not '{}'", device));
}

SimdPath find_simd_path(const std::string& name) {
  std::vector<std::string> names;
  for (const SimdPath path : supported_simd_paths()) {
    names.push_back(simd_path_name(path));
    if (name.empty() || name == names.back()) return path;
  }
  throw InvalidInput(fmt::format("kernel_path '{}' does not run on this CPU, which has: {}", name,
                                 fmt::join(names, ", ")));
}

}  // namespace

Engine::Engine(ContextOptions options)
    : options_(std::move(options)), ordinal_(parse_ordinal(options_.device)) {
  constexpr int most_threads = 4096;
  if (options_.threads < 0 || options_.threads > most_threads) {
    throw InvalidInput(fmt::format("threads must be between 1 and {}, or 0 for every core, not {}",
                                   most_threads, options_.threads));
  }
  if (options_.device == "auto" && !options_.kernel_path.empty()) {
    throw InvalidInput("kernel_path needs a device other than auto");
  }
  monitor_.callback = options_.progress;
  if (options_.device == "cpu") cpu();
  if (options_.device.starts_with("cuda")) gpu(std::max(ordinal_, 0));
}

void Engine::set_cuda_stream(void* stream) {
  options_.cuda_stream = stream;
  for (const auto& [ordinal, backend] : gpus_) backend->use_stream(stream);
}

Backend& Engine::cpu() {
  if (!cpu_) {
    cpu_ = std::make_unique<CpuBackend>(monitor_, options_.threads,
                                        find_simd_path(options_.kernel_path));
    cpu_->budget().limit = options_.memory_limit != 0 ? options_.memory_limit : installed_memory();
  }
  return *cpu_;
}

Backend& Engine::gpu(int ordinal) {
  if (!gpus_.contains(ordinal)) {
    std::unique_ptr<Backend> backend = open_gpu(monitor_, ordinal, options_.kernel_path);
    backend->budget().limit = options_.memory_limit;
    backend->set_workers(make_dense_workers(monitor_, options_.threads));
    backend->use_stream(options_.cuda_stream);
    gpus_[ordinal] = std::move(backend);
  }
  return *gpus_[ordinal];
}

Placement Engine::place(double work, const std::vector<int>& devices) {
  if (adopted_) return {adopted_.get(), ""};
  for (const int device : devices) {
    if (device == host_memory) continue;
    if (options_.device == "cpu" || (ordinal_ >= 0 && ordinal_ != device)) {
      throw InvalidInput(fmt::format("an array is on cuda:{}, but the requested device is {}",
                                     device, options_.device));
    }
    return {&gpu(device), ""};
  }
  if (options_.device == "cpu") return {&cpu(), ""};
  if (options_.device != "auto") return {&gpu(std::max(ordinal_, 0)), ""};

  if (!gpu_failure_.empty()) return {&cpu(), gpu_failure_};
  try {
    if (work >= (gpus_.empty() ? least_work_to_open_gpu : least_work_for_open_gpu)) {
      return {&gpu(gpus_.empty() ? 0 : gpus_.begin()->first), ""};
    }
    require_gpu_software();
    return {&cpu(), "the job is too small to gain from a GPU"};
  } catch (const DeviceError& error) {
    gpu_failure_ = error.what();
    return {&cpu(), gpu_failure_};
  }
}

}  // namespace hullscope::detail
