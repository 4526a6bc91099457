#pragma once

#include <functional>

#include "host/backend/backend.hpp"
#include "host/base/thread_pool.hpp"
#include "host/cpu/simd.hpp"

namespace hullscope::detail {

class CpuBackend : public Backend {
 public:
  CpuBackend(CallMonitor& monitor, int threads, SimdPath path);

  void copy(void* to, const void* from, std::size_t bytes) override;
  void zero(void* memory, std::size_t bytes) override;
  void synchronize() override {}
  void gram(const double* a, int rows, int width, double* sum) override;
  void multiply(const double* a, const double* b, int rows, int inner, int width, double* product,
                Update update) override;
  void multiply_upper(const double* a, const double* b, int rows, int inner, int width,
                      int subdiagonals, double* product) override;
  std::unique_ptr<Scanner> make_scanner(const ScanRows& rows) override;
  [[nodiscard]] ScanError scan_error(int width) const override;
  [[nodiscard]] std::size_t scan_bytes(int width, int keep) const override;
  /// It is in all_pairs.cpp.
  bool rank_all_pairs(const RankNeighbours& job, bool self_join,
                      const std::function<void(double)>& progress) override;

  /// Runs tasks on the pool. Between them it tells `progress`, if set, and polls the monitor.
  void parallel(std::int64_t count, const std::function<void(std::int64_t)>& task,
                const std::function<void(double)>& progress = {});
  [[nodiscard]] int threads() const { return pool_.threads(); }
  [[nodiscard]] SimdPath path() const { return path_; }
  [[nodiscard]] const ScanKernels& kernels() const { return kernels_; }

 protected:
  void* acquire(std::size_t bytes) override;
  void release(void* memory, std::size_t bytes) noexcept override;
  [[nodiscard]] std::size_t reachable_bytes() override;
  void run(const AnyKernel& kernel, const Launch& shape) override;

 private:
  ThreadPool pool_;
  SimdPath path_;
  ScanKernels kernels_;
};

/// Threads of their own, for the factorisations of a back end that has none.
DenseWorkers make_dense_workers(CallMonitor& monitor, int threads);

}  // namespace hullscope::detail
