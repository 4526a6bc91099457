#pragma once

// The interface between the estimators and a device. The estimators are written once against it,
// and host/cpu/ and cuda/ implement it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "host/backend/kernel_list.hpp"
#include "host/backend/scan.hpp"
#include "host/base/assert.hpp"
#include "host/base/call_monitor.hpp"
#include "host/base/dense_workers.hpp"
#include "host/base/memory_budget.hpp"
#include "hullscope/matrix_view.hpp"

namespace hullscope::detail {

struct BackendTraits {
  std::string device;
  std::string kernel_path;
  /// The CUDA device whose memory kernels read, or `host_memory`.
  int cuda_device = host_memory;
  /// Memory that is faster than the rest and private to a team; 0 if there is none.
  std::size_t fast_bytes = 0;
  /// How many times longer an operation takes in float64 than in float32.
  int float64_cost = 2;
  /// The smallest batch of solvers that keeps the device busy.
  int least_batch = 24;
  /// While few solvers are open, the host reads their number only once in this many rounds, because
  /// reading it waits for the device.
  int rounds_per_count = 1;
  /// The most rows in one block.
  std::int64_t block_rows = std::int64_t{1} << 28;
  /// Whether the scan skips rows by their leading coordinates.
  bool prunes = false;
  /// Whether its scan and its team take `HalfRows` in place of float32 values.
  bool reads_half_rows = false;
  /// Finding principal axes takes as long as the scan takes for about this many rows.
  std::int64_t rows_for_axes = std::numeric_limits<std::int64_t>::max();
};

/// How a kernel runs: `kernel(team, item, scratch)` once for each item, in any order.
struct Launch {
  std::int64_t items = 0;
  /// Uninitialised bytes for each team, aligned to 16.
  std::size_t scratch_bytes = 0;
  /// About how many threads one item can keep busy.
  int parallelism = 1;
  /// If not null, a count in back-end memory; items from that one on are not run.
  const int* live_items = nullptr;
};

/// `count` products a b' of row-major float16 matrices, in float32. The matrices of each kind lie
/// one after another: a is rows x inner, b is others x inner, and their product is rows x others.
struct HalfProducts {
  const std::uint16_t* a;
  const std::uint16_t* b;
  float* products;
  int count;
  /// Each is a multiple of `padding`.
  int rows;
  int others;
  int inner;
  static constexpr int padding = 8;
};

/// What the estimators need from a device. Operations take effect in the order they are called.
class Backend {
 public:
  explicit Backend(CallMonitor& monitor) : monitor_(monitor) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] const BackendTraits& traits() const { return traits_; }
  [[nodiscard]] CallMonitor& monitor() const { return monitor_; }
  [[nodiscard]] MemoryBudget& budget() { return budget_; }
  /// What factorisations run on: the host's threads, which whoever opens a device sets, and the
  /// back end's `DenseDevice`, if it has one.
  [[nodiscard]] const DenseWorkers& workers() const { return workers_; }
  void set_workers(DenseWorkers workers) {
    workers.device = workers_.device;
    workers_ = std::move(workers);
  }

  /// If set, it copies bytes to the host from a GPU that is not this back end's, so that arrays
  /// there can be read all the same.
  std::function<void(int cuda_device, void* to, const void* from, std::size_t bytes)> fetch;

  /// The most threads that may copy to the device at once.
  int upload_threads = 1;

  /// These enclose each call of the public API, whose arrays take `input_bytes`. A device that
  /// others share makes room at the start, and at the end gives back what it should not keep.
  virtual void begin_call(std::size_t /*input_bytes*/) {}
  virtual void end_call() noexcept {}
  /// Gives back all the memory that is kept for later calls.
  virtual void release_idle_memory() noexcept {}
  /// Whether others have taken memory that the last call counted on.
  [[nodiscard]] virtual bool has_lost_memory() { return false; }

  /// Uninitialised memory, aligned to 64 bytes. Throws `OutOfMemory`.
  void* allocate(std::size_t bytes) {
    if (!budget_.allows(bytes)) {
      throw OutOfMemory("the job needs more than memory_limit, " + std::to_string(budget_.limit) +
                        " bytes, on " + traits_.device);
    }
    void* memory = acquire(bytes);
    budget_.add(bytes);
    return memory;
  }

  void deallocate(void* memory, std::size_t bytes) noexcept {
    release(memory, bytes);
    budget_.remove(bytes);
  }

  /// The batch size that divides `wanted` items into equal batches within a share of the memory. It
  /// is at least 1.
  [[nodiscard]] int batch_size(std::int64_t wanted, std::size_t item_bytes,
                               Share share = Share::batch) {
    HULLSCOPE_ASSERT(item_bytes > 0);
    return part_size(wanted, budget_.bytes_for(share) / item_bytes);
  }

  /// The part size that divides `wanted` items into the fewest equal parts of at most `fit` each.
  [[nodiscard]] int part_size(std::int64_t wanted, std::size_t fit) const {
    if (wanted < 1 || fit < 1) return 1;
    const auto most = static_cast<std::int64_t>(std::min<std::size_t>(fit, traits_.block_rows));
    return static_cast<int>(divide_up(wanted, divide_up(wanted, most)));
  }

  template <class Kernel>
  void launch(const Kernel& kernel, const Launch& shape) {
    HULLSCOPE_ASSERT(shape.items >= 0);
    if (shape.items > 0) run(AnyKernel(&kernel), shape);
  }

  /// Copies from host or back-end memory to either. Host memory may be reused as soon as it
  /// returns.
  virtual void copy(void* to, const void* from, std::size_t bytes) = 0;
  /// A copy to the host that need not be complete until the next `copy` to the host returns, so
  /// that several can share one wait.
  virtual void copy_later(void* to, const void* from, std::size_t bytes) { copy(to, from, bytes); }
  /// Starts a copy from host memory that may run beside later operations. Both ranges must be left
  /// alone until the future has been waited for or destroyed.
  [[nodiscard]] virtual std::future<void> start_upload(void* to, const void* from,
                                                       std::size_t bytes) {
    return std::async(std::launch::deferred, [=, this] { copy(to, from, bytes); });
  }
  virtual void zero(void* memory, std::size_t bytes) = 0;
  /// Waits for every operation so far.
  virtual void synchronize() = 0;
  /// Orders later operations on the caller's stream, where the device has streams.
  virtual void use_stream(void* /*stream*/) {}

  /// Adds a'a to the lower triangle of `sum`, and may change the rest of it. `a` is rows x width,
  /// `sum` is width x width, both row-major, and width is a multiple of `dense_padding`.
  virtual void gram(const double* a, int rows, int width, double* sum) = 0;
  /// Updates `product` with a b, for row-major a (rows x inner) and b (inner x width), where width
  /// is a multiple of `dense_padding`.
  virtual void multiply(const double* a, const double* b, int rows, int inner, int width,
                        double* product, Update update) = 0;
  /// Sets `product` to a b, for a `b` that is zero farther than `subdiagonals` below its diagonal.
  /// That can save half of the work.
  virtual void multiply_upper(const double* a, const double* b, int rows, int inner, int width,
                              int /*subdiagonals*/, double* product) {
    multiply(a, b, rows, inner, width, product, Update::assign);
  }
  static constexpr int dense_padding = 8;

  /// Host memory that kernels can read and write, aligned to 16 and valid until the next request.
  /// It is empty if there is none, and small jobs then do not share their launches.
  [[nodiscard]] virtual std::span<std::byte> pinned_memory(std::size_t /*bytes*/) { return {}; }
  /// Only a back end that has pinned memory needs this. Its errors are within `scan_error`.
  virtual void multiply_halves(const HalfProducts& /*products*/) {
    throw DeviceError(traits_.device + " has no float16 products");
  }

  virtual std::unique_ptr<Scanner> make_scanner(const ScanRows& rows) = 0;
  [[nodiscard]] virtual ScanError scan_error(int width) const = 0;
  /// The working memory that a scan takes for each query, beside its lists.
  [[nodiscard]] virtual std::size_t scan_bytes(int width, int keep) const = 0;
  /// Where measuring every pair is faster than a scan, it fills the lists of all the job's queries,
  /// which hold nothing yet, with the bits that the kernel gives. It returns whether it did. In a
  /// `self_join` the queries are the rows.
  virtual bool rank_all_pairs(const RankNeighbours& /*job*/, bool /*self_join*/,
                              const std::function<void(double)>& /*progress*/) {
    return false;
  }

 protected:
  virtual void* acquire(std::size_t bytes) = 0;
  virtual void release(void* memory, std::size_t bytes) noexcept = 0;
  /// The most bytes that the back end could hold now, including those that it has allocated.
  [[nodiscard]] virtual std::size_t reachable_bytes() = 0;
  virtual void run(const AnyKernel& kernel, const Launch& shape) = 0;
  void set_dense_device(DenseDevice& device) { workers_.device = &device; }

  BackendTraits traits_;

 private:
  CallMonitor& monitor_;
  DenseWorkers workers_;
  MemoryBudget budget_{[this] { return reachable_bytes(); }};
};

}  // namespace hullscope::detail
