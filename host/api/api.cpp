// The public functions and `Reference`: each starts the clock, picks a device and delegates.

#include "host/api/run.hpp"
#include "hullscope/hullscope.hpp"

namespace hullscope {
namespace {

using detail::guarded;
using detail::run_analysis;
using detail::run_knn;
using detail::run_once;
using detail::scan_work;
using detail::TrainingSet;
using detail::volume_work;

/// Returns job(), which uses a `Reference`'s rows.
template <class Job>
auto run_again(TrainingSet& train, Job job) {
  train.monitor().start();
  return guarded(job);
}

ScalingResult run_scaling(Context& context, MatrixView train, const std::optional<MatrixView>& test,
                          const ScalingOptions& options) {
  const double work =
      (options.volume ? volume_work(train, options.components.value_or(default_component_limit))
                      : 0) +
      (test ? 2 * scan_work(train, *test) : 0);
  return run_once(context, train, "train", options.repeats * work,
                  {train.cuda_device, test ? test->cuda_device : host_memory},
                  [&](TrainingSet& rows) { return rows.scaling(test, options); });
}

}  // namespace

KnnResult knn(Context& context, MatrixView x, const KnnOptions& options) {
  return run_knn(context, x, std::nullopt, options);
}

KnnResult knn(Context& context, MatrixView x, MatrixView queries, const KnnOptions& options) {
  return run_knn(context, x, queries, options);
}

DimensionResult intrinsic_dimension(Context& context, MatrixView x,
                                    const DimensionOptions& options) {
  return detail::run_dimension(context, x, options);
}

MembershipResult hull_membership(Context& context, MatrixView train, MatrixView test,
                                 const MembershipOptions& options) {
  return detail::run_membership(context, train, test, options);
}

VolumeResult hull_volume(Context& context, MatrixView x, const VolumeOptions& options) {
  return detail::run_volume(context, x, options);
}

AnalysisResult analyze(Context& context, MatrixView train, const AnalysisOptions& options) {
  return run_analysis(context, train, std::nullopt, options);
}

AnalysisResult analyze(Context& context, MatrixView train, MatrixView test,
                       const AnalysisOptions& options) {
  return run_analysis(context, train, test, options);
}

ScalingResult scaling(Context& context, MatrixView train, const ScalingOptions& options) {
  return run_scaling(context, train, std::nullopt, options);
}

ScalingResult scaling(Context& context, MatrixView train, MatrixView test,
                      const ScalingOptions& options) {
  return run_scaling(context, train, test, options);
}

DiameterResult diameter(Context& context, MatrixView x) {
  return run_once(context, x, "the data", scan_work(x, x), {x.cuda_device},
                  [](TrainingSet& rows) { return rows.diameter(); });
}

SpectrumResult spectrum(Context& context, MatrixView x) {
  return run_once(context, x, "the data", scan_work(x, static_cast<double>(x.columns)),
                  {x.cuda_device}, [](TrainingSet& rows) { return rows.spectrum(); });
}

Reference::Reference(Context& context, MatrixView train) {
  detail::Engine& engine = context.engine();
  engine.monitor().start();
  train_ = guarded([&] {
    const detail::Placement placement = engine.place(scan_work(train, train), {train.cuda_device});
    detail::Dataset rows(*placement.backend, train, "train");
    rows.expect_many_calls();
    return std::make_unique<TrainingSet>(placement, std::move(rows));
  });
}

Reference::Reference(Reference&&) noexcept = default;
Reference& Reference::operator=(Reference&&) noexcept = default;
Reference::~Reference() = default;

KnnResult Reference::knn(const KnnOptions& options) {
  return run_again(*train_, [&] { return train_->knn(std::nullopt, options); });
}

KnnResult Reference::knn(MatrixView queries, const KnnOptions& options) {
  return run_again(*train_, [&] { return train_->knn(queries, options); });
}

DimensionResult Reference::intrinsic_dimension(const DimensionOptions& options) {
  return run_again(*train_, [&] { return train_->intrinsic_dimension(options); });
}

MembershipResult Reference::hull_membership(MatrixView test, const MembershipOptions& options) {
  return run_again(*train_, [&] { return train_->hull_membership(test, options); });
}

VolumeResult Reference::hull_volume(const VolumeOptions& options) {
  return run_again(*train_, [&] { return train_->hull_volume(options); });
}

AnalysisResult Reference::analyze(const AnalysisOptions& options) {
  return run_again(*train_, [&] { return train_->analyze(std::nullopt, options); });
}

AnalysisResult Reference::analyze(MatrixView test, const AnalysisOptions& options) {
  return run_again(*train_, [&] { return train_->analyze(test, options); });
}

LocalDimensionResult Reference::local_dimension(MatrixView queries,
                                                const LocalDimensionOptions& options) {
  return run_again(*train_, [&] { return train_->local_dimension(queries, options); });
}

DiameterResult Reference::diameter() {
  return run_again(*train_, [&] { return train_->diameter(); });
}

SpectrumResult Reference::spectrum() {
  return run_again(*train_, [&] { return train_->spectrum(); });
}

NoveltyResult Reference::novelty(MatrixView queries, const NoveltyOptions& options) {
  return run_again(*train_, [&] { return train_->novelty(queries, options); });
}

}  // namespace hullscope
