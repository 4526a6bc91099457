#pragma once

// What the public functions share: an estimate of their work, and the way they start.

#include <algorithm>
#include <new>

#include "host/api/training_set.hpp"

namespace hullscope::detail {

/// The multiply-adds of scanning `rows` for this many queries.
inline double scan_work(const MatrixView& rows, double queries) {
  // Selecting and solving cost about as much as this many more columns.
  constexpr double overhead = 32;
  return queries * static_cast<double>(rows.rows) * (static_cast<double>(rows.columns) + overhead);
}

inline double scan_work(const MatrixView& rows, const MatrixView& queries) {
  return scan_work(rows, static_cast<double>(queries.rows));
}

/// A few scans for each of the sampler's linear programs, whose number grows with the dimension.
inline double volume_work(const MatrixView& rows, std::optional<int> components) {
  MatrixView measured = rows;
  measured.columns = std::min<std::int64_t>(rows.columns, components.value_or(all_components));
  measured.rows = std::max(rows.rows, 64 * measured.columns);
  return scan_work(measured, 400 * square(static_cast<double>(measured.columns)));
}

/// Returns job(), with the standard library's and Eigen's lack of memory reported as ours.
template <class Job>
auto guarded(Job job) {
  try {
    return job();
  } catch (const std::bad_alloc&) {
    throw OutOfMemory("there is not enough host memory for the job");
  }
}

/// Returns job(the rows, prepared for this one call). With `ranks`, they are this rank's shard.
template <class Job>
auto run_once(Context& context, MatrixView rows, const char* name, double work,
              std::initializer_list<int> devices, Job job,
              const std::shared_ptr<Ranks>& ranks = std::make_shared<Ranks>(),
              CallMonitor::Plan plan = {}) {
  return guarded([&] {
    Engine& engine = context.engine();
    engine.monitor().start(std::move(plan));
    const Placement placement = engine.place(work, devices);
    TrainingSet train(placement, Dataset(*placement.backend, rows, name, ranks));
    auto result = job(train);
    // Another rank may yet ask for rows, or fail.
    ranks->gather();
    return result;
  });
}

// The calls that ranks can make too.
KnnResult run_knn(Context& context, MatrixView x, const std::optional<MatrixView>& queries,
                  const KnnOptions& options,
                  const std::shared_ptr<Ranks>& ranks = std::make_shared<Ranks>());
DimensionResult run_dimension(Context& context, MatrixView x, const DimensionOptions& options,
                              const std::shared_ptr<Ranks>& ranks = std::make_shared<Ranks>());
MembershipResult run_membership(Context& context, MatrixView train, MatrixView test,
                                const MembershipOptions& options,
                                const std::shared_ptr<Ranks>& ranks = std::make_shared<Ranks>());
VolumeResult run_volume(Context& context, MatrixView x, const VolumeOptions& options,
                        const std::shared_ptr<Ranks>& ranks = std::make_shared<Ranks>());
AnalysisResult run_analysis(Context& context, MatrixView train,
                            const std::optional<MatrixView>& test, const AnalysisOptions& options,
                            const std::shared_ptr<Ranks>& ranks = std::make_shared<Ranks>());

}  // namespace hullscope::detail
