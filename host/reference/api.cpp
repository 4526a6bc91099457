// The public functions and `Reference`: each starts the clock, picks a device and delegates.

#include <algorithm>
#include <new>

#include "host/reference/training_set.hpp"
#include "hullscope/hullscope.hpp"

namespace hullscope {
namespace {

using detail::TrainingSet;

/// The multiply-adds of scanning `rows` for this many queries.
double scan_work(const MatrixView& rows, double queries) {
  // Selecting and solving cost about as much as this many more columns.
  constexpr double overhead = 32;
  return queries * static_cast<double>(rows.rows) * (static_cast<double>(rows.columns) + overhead);
}

double scan_work(const MatrixView& rows, const MatrixView& queries) {
  return scan_work(rows, static_cast<double>(queries.rows));
}

/// A few scans for each of the sampler's linear programs, whose number grows with the dimension.
double volume_work(const MatrixView& rows, std::optional<int> components) {
  MatrixView measured = rows;
  measured.columns = std::min<std::int64_t>(rows.columns, components.value_or(all_components));
  measured.rows = std::max(rows.rows, 64 * measured.columns);
  return scan_work(measured, 400 * detail::square(static_cast<double>(measured.columns)));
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

/// Returns job(the rows, prepared for this one call).
template <class Job>
auto run_once(Context& context, MatrixView rows, const char* name, double work,
              std::initializer_list<int> devices, Job job) {
  return guarded([&] {
    detail::Engine& engine = context.engine();
    engine.watch().start();
    TrainingSet train(engine.place(work, devices), rows, name);
    return job(train);
  });
}

/// Returns job(), which uses a `Reference`'s rows.
template <class Job>
auto run_again(TrainingSet& train, Job job) {
  train.watch().start();
  return guarded(job);
}

AnalysisResult run_analysis(Context& context, MatrixView train,
                            const std::optional<MatrixView>& test, const AnalysisOptions& options) {
  const double work = scan_work(train, train) +
                      volume_work(train, options.volume.components.value_or(16)) +
                      (test ? 8 * scan_work(train, *test) : 0);
  return run_once(
      context, train, "train", work,
      {train.cuda_device, test ? test->cuda_device : host_memory,
       options.dimension.local_out.cuda_device, options.membership.status_out.cuda_device,
       options.membership.distances_out.cuda_device},
      [&](TrainingSet& rows) { return rows.analyze(test, options); });
}

KnnResult run_knn(Context& context, MatrixView x, const std::optional<MatrixView>& queries,
                  const KnnOptions& options) {
  const MatrixView asked = queries.value_or(x);
  return run_once(context, x, "the data", scan_work(x, asked),
                  {x.cuda_device, asked.cuda_device, options.distances_out.cuda_device,
                   options.indices_out.cuda_device},
                  [&](TrainingSet& rows) { return rows.knn(queries, options); });
}

ScalingResult run_scaling(Context& context, MatrixView train, const std::optional<MatrixView>& test,
                          const ScalingOptions& options) {
  const double work = (options.volume ? volume_work(train, options.components.value_or(16)) : 0) +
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
  const std::int64_t searched = std::min(options.anchors.value_or(x.rows), x.rows);
  return run_once(context, x, "the data", scan_work(x, static_cast<double>(searched)),
                  {x.cuda_device, options.local_out.cuda_device},
                  [&](TrainingSet& rows) { return rows.intrinsic_dimension(options); });
}

MembershipResult hull_membership(Context& context, MatrixView train, MatrixView test,
                                 const MembershipOptions& options) {
  return run_once(context, train, "train", 2 * scan_work(train, test),
                  {train.cuda_device, test.cuda_device, options.status_out.cuda_device,
                   options.distances_out.cuda_device},
                  [&](TrainingSet& rows) { return rows.hull_membership(test, options); });
}

VolumeResult hull_volume(Context& context, MatrixView x, const VolumeOptions& options) {
  return run_once(context, x, "the data", volume_work(x, options.components), {x.cuda_device},
                  [&](TrainingSet& rows) { return rows.hull_volume(options); });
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
  engine.watch().start();
  train_ = guarded([&] {
    return std::make_unique<TrainingSet>(engine.place(scan_work(train, train), {train.cuda_device}),
                                         train, "train", true);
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
