#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "host/backend/placement.hpp"
#include "hullscope/context.hpp"

namespace hullscope::detail {

/// What a `Context` owns.
class Engine {
 public:
  explicit Engine(ContextOptions options);

  [[nodiscard]] CallMonitor& monitor() { return monitor_; }
  void set_cuda_stream(void* stream);

  /// Chooses the back end for a job of about `work` multiply-adds, whose inputs and outputs lie on
  /// the given CUDA devices or in `host_memory`.
  Placement place(double work, const std::vector<int>& devices);

  /// Runs every later job on this back end, which must use `monitor()`.
  void adopt(std::unique_ptr<Backend> backend) { adopted_ = std::move(backend); }

 private:
  Backend& cpu();
  Backend& gpu(int ordinal);

  ContextOptions options_;
  /// The N of "cuda:N"; otherwise negative.
  int ordinal_ = -1;
  CallMonitor monitor_;
  std::unique_ptr<Backend> cpu_;
  std::map<int, std::unique_ptr<Backend>> gpus_;
  std::unique_ptr<Backend> adopted_;
  /// Why "auto" found no GPU, once it has looked.
  std::string gpu_failure_;
};

}  // namespace hullscope::detail
