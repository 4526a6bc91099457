#include "host/cpu/cpu_backend.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "host/base/assert.hpp"
#include "host/base/limits.hpp"
#include "host/cpu/linear_scanner.hpp"
#include "host/cpu/nearest_scanner.hpp"
#include "host/cpu/running_lists.hpp"

namespace hullscope::detail {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

CpuBackend::CpuBackend(CallMonitor& monitor, int threads, SimdPath path)
    : Backend(monitor), pool_(threads), path_(path), kernels_(scan_kernels(path)) {
  traits_.device = "cpu";
  traits_.kernel_path = simd_path_name(path);
  budget().caps.batch = std::size_t{48} << 20U;
  budget().caps.prepared = std::size_t{512} << 20U;
  budget().caps.piece = std::size_t{2} << 20U;
  // On the host a copy saves little, so a large one is not worth its memory.
  budget().caps.input_copy = budget().caps.prepared / 2;
  traits_.prunes = true;
  traits_.reads_half_rows = true;
  traits_.rows_for_axes = 3000;
  set_workers({dense_kernels(path), [this](auto count, const auto& task) { parallel(count, task); },
               pool_.threads()});
}

DenseWorkers make_dense_workers(CallMonitor& monitor, int threads) {
  const auto pool = std::make_shared<ThreadPool>(threads);
  return {dense_kernels(supported_simd_paths().front()),
          [&monitor, pool](auto count, const auto& task) {
            pool->run(count, task, [&](double) { monitor.poll(); });
          },
          pool->threads()};
}

void* CpuBackend::acquire(std::size_t bytes) {
  // Huge pages spare a large array most of its page faults, which cost as much as filling it.

  const std::size_t alignment = bytes >= huge_page ? huge_page : 64;
  const std::size_t size = round_up(bytes, alignment);
  void* memory = std::aligned_alloc(alignment, size);
  if (memory == nullptr) {
    throw OutOfMemory("cannot allocate " + std::to_string(bytes) +
                      " bytes of host memory; a lower memory_limit streams the rows");
  }
  if (alignment == huge_page) madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

void CpuBackend::release(void* memory, std::size_t bytes) noexcept {
  // The allocator seldom reuses a large aligned block, and would keep its pages, so they are
  // returned to the system here.
  if (bytes > 2 * huge_page) madvise(memory, round_up(bytes, huge_page), MADV_DONTNEED);
  std::free(memory);
}

std::size_t CpuBackend::reachable_bytes() { return available_memory() + budget().used(); }

void CpuBackend::copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
}

void CpuBackend::zero(void* memory, std::size_t bytes) { std::memset(memory, 0, bytes); }

void CpuBackend::parallel(std::int64_t count, const std::function<void(std::int64_t)>& task,
                          const std::function<void(double)>& progress) {
  pool_.run(count, task, [&](double share) {
    if (progress) progress(share);
    monitor().poll();
  });
}

void CpuBackend::run(const AnyKernel& kernel, const Launch& shape) {
  const std::int64_t items = shape.live_items != nullptr
                                 ? std::min<std::int64_t>(shape.items, *shape.live_items)
                                 : shape.items;
  // Heavy items go out a few at a time, which balances them and keeps the call responsive.
  const std::int64_t most = shape.parallelism > 1024 ? 1 : shape.parallelism > 1 ? 16 : 256;
  const std::int64_t grain = std::clamp<std::int64_t>(items / (threads() * 16LL), 1, most);
  parallel(divide_up(items, grain), [&](std::int64_t task) {
    const auto scratch = std::make_unique_for_overwrite<std::byte[]>(shape.scratch_bytes);
    run_items(path_, kernel, task * grain, std::min((task + 1) * grain, items), scratch.get());
  });
}

void CpuBackend::gram(const double* a, int rows, int width, double* sum) {
  HULLSCOPE_ASSERT(width % dense_padding == 0);
  workers().multiply(
      DenseProduct{{a, 1, width}, {a, width, 1}, sum, width, width, rows, width, Update::add}
          .lower());
}

void CpuBackend::multiply(const double* a, const double* b, int rows, int inner, int width,
                          double* product, Update update) {
  HULLSCOPE_ASSERT(width % dense_padding == 0);
  workers().multiply({{a, inner, 1}, {b, width, 1}, product, width, rows, inner, width, update});
}

void CpuBackend::multiply_upper(const double* a, const double* b, int rows, int inner, int width,
                                int subdiagonals, double* product) {
  DenseProduct upper{{a, inner, 1}, {b, width, 1}, product, width, rows, inner, width};
  upper.subdiagonals = subdiagonals;
  workers().multiply(upper);
}

std::unique_ptr<Scanner> CpuBackend::make_scanner(const ScanRows& rows) {
  return rows.bias != nullptr ? make_linear_scanner(*this, rows)
                              : make_nearest_scanner(*this, rows);
}

ScanError CpuBackend::scan_error(int width) const {
  // Rounding to 16 bits moves each value by at most half a unit, and the unit comes from a length
  // that was summed in float32. Integer sums of products are exact, so the only other errors are
  // those of scaling a score and adding its bias.
  const double root = std::sqrt(width);
  const double unit = (1 + (width + 4) * float32_roundoff) / units_per_length;
  return {root / 2 * unit + 5 * float32_roundoff, root * 0x1p-60, 10 * float32_roundoff};
}

std::size_t CpuBackend::scan_bytes(int width, int keep) const {
  return RunningLists::bytes_per_query(kernels_, width, keep);
}

}  // namespace hullscope::detail
