#pragma once

// The steps that every entry point shares: start the clock, choose a device, read the rows, and
// keep the ranks together.

#include <functional>
#include <new>
#include <optional>
#include <string>
#include <vector>

#include "host/data/training_set.hpp"
#include "hullscope/distributed.hpp"

namespace hullscope::detail {

/// The multiply-adds of scanning `rows` for this many queries.
inline double scan_work(const MatrixView& rows, std::int64_t queries) {
  // Selecting and solving cost about as much as this many more columns.
  constexpr double overhead = 32;
  return static_cast<double>(queries) * static_cast<double>(rows.rows) *
         (static_cast<double>(rows.columns) + overhead);
}

/// Returns job(), with the standard library's and Eigen's lack of memory reported as ours.
template <class Job>
auto guarded(Job job) {
  try {
    return job();
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(
        "there is not enough host memory for the job; a lower memory_limit streams its rows");
  }
}

/// The rows that an entry point measures: the caller's, this rank's shard, or a `Reference`'s.
struct Subject {
  Subject(Context& context, MatrixView rows, distributed::Communicator* ranks = nullptr)
      : context(&context), rows(rows), ranks(ranks) {}
  explicit Subject(TrainingSet& prepared)
      : rows(prepared.data().source()->shape()), prepared(&prepared) {}

  Context* context = nullptr;
  MatrixView rows;
  distributed::Communicator* ranks = nullptr;
  TrainingSet* prepared = nullptr;
};

using Queries = std::optional<MatrixView>;

/// What the shared steps need to know of one call.
struct Call {
  /// The names of the rows and the queries in error messages.
  const char* rows_name = "the data";
  const char* queries_name = "test";
  Queries queries;
  /// About how many multiply-adds it takes, and where its outputs lie, which choose the device.
  double work = 0;
  std::vector<int> output_devices;
  /// Gives the function's name and its options, which must be the same on every rank.
  std::function<std::string()> describe;
  CallMonitor::Plan plan;
};

/// Calls measure(the rows, the queries). Across ranks, the queries are those of all the ranks.
void run_call(const Subject& subject, Call call,
              const std::function<void(TrainingSet&, const Queries&)>& measure);

/// The same, for the result that `measure` returns.
template <class Measure>
auto run(const Subject& subject, Call call, Measure measure) {
  std::invoke_result_t<Measure, TrainingSet&, const Queries&> result;
  run_call(subject, std::move(call),
           [&](TrainingSet& set, const Queries& queries) { result = measure(set, queries); });
  return result;
}

}  // namespace hullscope::detail
