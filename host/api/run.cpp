#include "host/api/run.hpp"

#include <algorithm>

namespace hullscope::detail {
namespace {

/// On many rows, preparing them takes as long as the queries do. The times are nanoseconds a row on
/// one AVX2 core, but only their ratios matter.
CallMonitor::Plan membership_plan(const MatrixView& train, const MatrixView& test,
                                  const MembershipOptions& options) {
  const auto width = static_cast<double>(train.columns);
  const double rank = std::clamp<double>(options.components.value_or(all_components), 0, width);
  const double coordinates = 20 + width * (2.5 + 0.053 * rank);
  const double verdicts = coordinates + 0.016 * (rank + 32) * static_cast<double>(test.rows);
  return {"membership",
          {{"preparing", width},
           {"covariance", width * (1.2 + 0.027 * width)},
           {"coordinates", coordinates},
           {"membership", verdicts},
           {"distances", options.distances ? 6 * verdicts : 0}}};
}

}  // namespace

KnnResult run_knn(Context& context, MatrixView x, const std::optional<MatrixView>& queries,
                  const KnnOptions& options, const std::shared_ptr<Ranks>& ranks) {
  const MatrixView asked = queries.value_or(x);
  return run_once(
      context, x, "the data", scan_work(x, asked),
      {x.cuda_device, asked.cuda_device, options.distances_out.cuda_device,
       options.indices_out.cuda_device},
      [&](TrainingSet& rows) { return rows.knn(queries, options); }, ranks);
}

DimensionResult run_dimension(Context& context, MatrixView x, const DimensionOptions& options,
                              const std::shared_ptr<Ranks>& ranks) {
  const std::int64_t searched = std::min(options.anchors.value_or(x.rows), x.rows);
  return run_once(
      context, x, "the data", scan_work(x, static_cast<double>(searched)),
      {x.cuda_device, options.local_out.cuda_device},
      [&](TrainingSet& rows) { return rows.intrinsic_dimension(options); }, ranks);
}

MembershipResult run_membership(Context& context, MatrixView train, MatrixView test,
                                const MembershipOptions& options,
                                const std::shared_ptr<Ranks>& ranks) {
  return run_once(
      context, train, "train", 2 * scan_work(train, test),
      {train.cuda_device, test.cuda_device, options.status_out.cuda_device,
       options.distances_out.cuda_device},
      [&](TrainingSet& rows) { return rows.hull_membership(test, options); }, ranks,
      membership_plan(train, test, options));
}

VolumeResult run_volume(Context& context, MatrixView x, const VolumeOptions& options,
                        const std::shared_ptr<Ranks>& ranks) {
  return run_once(
      context, x, "the data", volume_work(x, options.components), {x.cuda_device},
      [&](TrainingSet& rows) { return rows.hull_volume(options); }, ranks);
}

AnalysisResult run_analysis(Context& context, MatrixView train,
                            const std::optional<MatrixView>& test, const AnalysisOptions& options,
                            const std::shared_ptr<Ranks>& ranks) {
  const double work =
      scan_work(train, train) +
      volume_work(train, options.volume.components.value_or(default_component_limit)) +
      (test ? 8 * scan_work(train, *test) : 0);
  return run_once(
      context, train, "train", work,
      {train.cuda_device, test ? test->cuda_device : host_memory,
       options.dimension.local_out.cuda_device, options.membership.status_out.cuda_device,
       options.membership.distances_out.cuda_device},
      [&](TrainingSet& rows) { return rows.analyze(test, options); }, ranks);
}

}  // namespace hullscope::detail
