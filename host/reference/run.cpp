#include "host/reference/run.hpp"

namespace hullscope::detail {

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
      [&](TrainingSet& rows) { return rows.hull_membership(test, options); }, ranks);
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
  const double work = scan_work(train, train) +
                      volume_work(train, options.volume.components.value_or(16)) +
                      (test ? 8 * scan_work(train, *test) : 0);
  return run_once(
      context, train, "train", work,
      {train.cuda_device, test ? test->cuda_device : host_memory,
       options.dimension.local_out.cuda_device, options.membership.status_out.cuda_device,
       options.membership.distances_out.cuda_device},
      [&](TrainingSet& rows) { return rows.analyze(test, options); }, ranks);
}

}  // namespace hullscope::detail
