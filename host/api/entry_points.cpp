// The public functions. Each measure has one function here that describes its call, and the free
// function, the `Reference` method and the function for ranks differ only in its `Subject`.

#include <algorithm>

#include "host/api/analysis.hpp"
#include "host/api/call.hpp"
#include "host/api/engine.hpp"
#include "host/api/whole_labels.hpp"
#include "host/comparison/embeddings.hpp"
#include "host/comparison/precision_recall.hpp"
#include "host/data/classes.hpp"
#include "host/dimension/by_scale.hpp"
#include "host/dimension/measures.hpp"
#include "host/frame/frame.hpp"
#include "host/hull/class_distances.hpp"
#include "host/hull/directions.hpp"
#include "host/hull/membership.hpp"
#include "host/hull/novelty.hpp"
#include "host/scaling/scaling.hpp"
#include "host/search/diameter.hpp"
#include "host/search/knn.hpp"
#include "host/volume/volume.hpp"
#include "hullscope/hullscope.hpp"
#include "hullscope/json.hpp"

namespace hullscope {
namespace detail {
namespace {

/// A few scans for each of the sampler's linear programs, whose number grows with the dimension.
double volume_work(MatrixView rows, std::optional<int> components) {
  rows.columns = std::min<std::int64_t>(rows.columns, components.value_or(all_components));
  rows.rows = std::max(rows.rows, 64 * rows.columns);
  return scan_work(rows, 400 * square(rows.columns));
}

double test_work(const MatrixView& train, const Queries& test) {
  return test ? scan_work(train, test->rows) : 0;
}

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

Labels training_labels(const Dataset& data, const Labels& own) {
  return whole_labels(data.collective(), own, data.own().count, data.rows(), "labels");
}

KnnResult call_knn(const Subject& x, const Queries& queries, const KnnOptions& options) {
  return run(
      x,
      {.queries_name = "queries",
       .queries = queries,
       .work = scan_work(x.rows, queries.value_or(x.rows).rows),
       .output_devices = {options.distances_out.cuda_device, options.indices_out.cuda_device},
       .describe = [&] { return "knn " + to_json(options); }},
      [&](TrainingSet& set, const Queries& whole) { return measure_knn(set, whole, options); });
}

DimensionResult call_dimension(const Subject& x, const DimensionOptions& options) {
  return run(
      x,
      {.work = scan_work(x.rows, std::min(options.anchors.value_or(x.rows.rows), x.rows.rows)),
       .output_devices = {options.local_out.cuda_device},
       .describe = [&] { return "intrinsic_dimension " + to_json(options); }},
      [&](TrainingSet& set, const Queries&) {
        if (!set.data().source()->is_divided()) return measure_dimension(set, options);
        DimensionOptions joined = options;
        joined.labels = training_labels(set.data(), options.labels);
        return measure_dimension(set, joined);
      });
}

MembershipResult call_membership(const Subject& train, MatrixView test,
                                 const MembershipOptions& options) {
  return run(train,
             {.rows_name = "train",
              .queries = test,
              .work = 2 * test_work(train.rows, test),
              .output_devices = {options.status_out.cuda_device, options.distances_out.cuda_device},
              .describe = [&] { return "hull_membership " + to_json(options); },
              .plan = membership_plan(train.rows, test, options)},
             [&](TrainingSet& set, const Queries& whole) {
               return measure_membership(set, set.load_queries(*whole, "test"), options);
             });
}

VolumeResult call_volume(const Subject& x, const VolumeOptions& options) {
  return run(x,
             {.work = volume_work(x.rows, options.components),
              .describe = [&] { return "hull_volume " + to_json(options); }},
             [&](TrainingSet& set, const Queries&) { return measure_volume(set, options); });
}

AnalysisResult call_analysis(const Subject& train, const Queries& test,
                             const AnalysisOptions& options) {
  return run(
      train,
      {.rows_name = "train",
       .queries = test,
       .work = scan_work(train.rows, train.rows.rows) +
               (options.with_volume ? volume_work(train.rows, options.volume.components.value_or(
                                                                  default_component_limit))
                                    : 0) +
               8 * test_work(train.rows, test),
       .output_devices = {options.dimension.local_out.cuda_device,
                          options.membership.status_out.cuda_device,
                          options.membership.distances_out.cuda_device},
       .describe = [&] { return "analyze " + to_json(options); }},
      [&](TrainingSet& set, const Queries& whole) {
        AnalysisOptions joined = options;
        if (const Dataset& data = set.data(); data.source()->is_divided()) {
          joined.labels = training_labels(data, options.labels);
          joined.dimension.labels = training_labels(data, options.dimension.labels);
          joined.test_labels =
              whole_labels(data.collective(), options.test_labels, test ? test->rows : 0,
                           whole ? whole->rows : 0, "test_labels");
        }
        if (!whole) return measure_analysis(set, nullptr, joined);
        const Dataset queries = set.load_queries(*whole, "test");
        return measure_analysis(set, &queries, joined);
      });
}

ScalingResult call_scaling(const Subject& train, const Queries& test,
                           const ScalingOptions& options) {
  const double volume =
      options.volume ? volume_work(train.rows, options.components.value_or(default_component_limit))
                     : 0;
  return run(
      train,
      {.rows_name = "train",
       .queries = test,
       .work = options.repeats * (volume + 2 * test_work(train.rows, test))},
      [&](TrainingSet& set, const Queries& whole) { return measure_scaling(set, whole, options); });
}

/// A call on two embeddings of the same items. Only the imbalance takes `ranks`.
Call embeddings_call(const char* name, const MatrixView& a, const MatrixView& b, bool ranks) {
  return {.rows_name = "a",
          .queries = b,
          .work = (ranks ? 8 : 1) * (scan_work(a, a.rows) + scan_work(b, b.rows)),
          .plan = embeddings_plan(name, a, b, ranks)};
}

DiameterResult call_diameter(const Subject& x) {
  return run(x, {.work = scan_work(x.rows, x.rows.rows)},
             [](TrainingSet& set, const Queries&) { return measure_diameter(set); });
}

SpectrumResult call_spectrum(const Subject& x) {
  return run(x, {.work = scan_work(x.rows, x.rows.columns)}, [](TrainingSet& set, const Queries&) {
    return set.stamped(prepare_frame(set).spectrum());
  });
}

}  // namespace
}  // namespace detail

using detail::Subject;

Reference::Reference(Context& context, MatrixView train, Labels labels)
    : labels_(std::move(labels)) {
  detail::Engine& engine = context.engine();
  engine.monitor().start();
  const detail::Engine::Job job{
      detail::scan_work(train, train.rows), {train.cuda_device}, detail::value_bytes(train)};
  detail::guarded([&] {
    engine.run(job, [&](const detail::Placement& placement) {
      detail::Dataset rows(*placement.backend, train, "train");
      detail::rows_by_class(labels_, rows.rows(), "labels");
      rows.expect_many_calls();
      train_ = std::make_unique<detail::TrainingSet>(placement, std::move(rows));
    });
  });
}

Reference::Reference(Reference&&) noexcept = default;
Reference& Reference::operator=(Reference&&) noexcept = default;
Reference::~Reference() = default;

KnnResult knn(Context& context, MatrixView x, const KnnOptions& options) {
  return detail::call_knn(Subject(context, x), std::nullopt, options);
}
KnnResult Reference::knn(const KnnOptions& options) {
  return detail::call_knn(Subject(*train_), std::nullopt, options);
}
KnnResult distributed::knn(Context& context, Communicator& ranks, MatrixView x,
                           const KnnOptions& options) {
  return detail::call_knn(Subject(context, x, &ranks), std::nullopt, options);
}

KnnResult knn(Context& context, MatrixView x, MatrixView queries, const KnnOptions& options) {
  return detail::call_knn(Subject(context, x), queries, options);
}
KnnResult Reference::knn(MatrixView queries, const KnnOptions& options) {
  return detail::call_knn(Subject(*train_), queries, options);
}
KnnResult distributed::knn(Context& context, Communicator& ranks, MatrixView x, MatrixView queries,
                           const KnnOptions& options) {
  return detail::call_knn(Subject(context, x, &ranks), queries, options);
}

DimensionResult intrinsic_dimension(Context& context, MatrixView x,
                                    const DimensionOptions& options) {
  return detail::call_dimension(Subject(context, x), options);
}
DimensionResult Reference::intrinsic_dimension(const DimensionOptions& options) {
  return detail::call_dimension(Subject(*train_), options);
}
DimensionResult distributed::intrinsic_dimension(Context& context, Communicator& ranks,
                                                 MatrixView x, const DimensionOptions& options) {
  return detail::call_dimension(Subject(context, x, &ranks), options);
}

MembershipResult hull_membership(Context& context, MatrixView train, MatrixView test,
                                 const MembershipOptions& options) {
  return detail::call_membership(Subject(context, train), test, options);
}
MembershipResult Reference::hull_membership(MatrixView test, const MembershipOptions& options) {
  return detail::call_membership(Subject(*train_), test, options);
}
MembershipResult distributed::hull_membership(Context& context, Communicator& ranks,
                                              MatrixView train, MatrixView test,
                                              const MembershipOptions& options) {
  return detail::call_membership(Subject(context, train, &ranks), test, options);
}

VolumeResult hull_volume(Context& context, MatrixView x, const VolumeOptions& options) {
  return detail::call_volume(Subject(context, x), options);
}
VolumeResult Reference::hull_volume(const VolumeOptions& options) {
  return detail::call_volume(Subject(*train_), options);
}
VolumeResult distributed::hull_volume(Context& context, Communicator& ranks, MatrixView x,
                                      const VolumeOptions& options) {
  return detail::call_volume(Subject(context, x, &ranks), options);
}

AnalysisResult analyze(Context& context, MatrixView train, const AnalysisOptions& options) {
  return detail::call_analysis(Subject(context, train), std::nullopt, options);
}
AnalysisResult Reference::analyze(const AnalysisOptions& options) {
  return detail::call_analysis(Subject(*train_), std::nullopt, options);
}
AnalysisResult distributed::analyze(Context& context, Communicator& ranks, MatrixView train,
                                    const AnalysisOptions& options) {
  return detail::call_analysis(Subject(context, train, &ranks), std::nullopt, options);
}

AnalysisResult analyze(Context& context, MatrixView train, MatrixView test,
                       const AnalysisOptions& options) {
  return detail::call_analysis(Subject(context, train), test, options);
}
AnalysisResult Reference::analyze(MatrixView test, const AnalysisOptions& options) {
  return detail::call_analysis(Subject(*train_), test, options);
}
AnalysisResult distributed::analyze(Context& context, Communicator& ranks, MatrixView train,
                                    MatrixView test, const AnalysisOptions& options) {
  return detail::call_analysis(Subject(context, train, &ranks), test, options);
}

ScalingResult scaling(Context& context, MatrixView train, const ScalingOptions& options) {
  return detail::call_scaling(Subject(context, train), std::nullopt, options);
}

ScalingResult scaling(Context& context, MatrixView train, MatrixView test,
                      const ScalingOptions& options) {
  return detail::call_scaling(Subject(context, train), test, options);
}

DimensionByScaleResult dimension_by_scale(Context& context, MatrixView x,
                                          const DimensionByScaleOptions& options) {
  return detail::run(Subject(context, x), {.work = detail::scan_work(x, x.rows)},
                     [&](detail::TrainingSet& set, const detail::Queries&) {
                       return measure_dimension_by_scale(set, options);
                     });
}

NeighbourOverlapResult neighbour_overlap(Context& context, MatrixView a, MatrixView b,
                                         const NeighbourOverlapOptions& options) {
  return detail::run(Subject(context, a), detail::embeddings_call("neighbour overlap", a, b, false),
                     [&](detail::TrainingSet& set, const detail::Queries&) {
                       return measure_neighbour_overlap(set, b, options);
                     });
}

InformationImbalanceResult information_imbalance(Context& context, MatrixView a, MatrixView b,
                                                 const InformationImbalanceOptions& options) {
  return detail::run(Subject(context, a),
                     detail::embeddings_call("information imbalance", a, b, true),
                     [&](detail::TrainingSet& set, const detail::Queries&) {
                       return measure_information_imbalance(set, b, options);
                     });
}

PrecisionRecallResult precision_recall(Context& context, MatrixView real, MatrixView generated,
                                       const PrecisionRecallOptions& options) {
  return detail::run(Subject(context, real),
                     {.rows_name = "real",
                      .queries = generated,
                      .work = detail::scan_work(real, real.rows + generated.rows) +
                              detail::scan_work(generated, real.rows + generated.rows),
                      .plan = detail::precision_recall_plan(real.rows, generated.rows)},
                     [&](detail::TrainingSet& set, const detail::Queries&) {
                       return measure_precision_recall(set, generated, options);
                     });
}

DiameterResult diameter(Context& context, MatrixView x) {
  return detail::call_diameter(Subject(context, x));
}
DiameterResult Reference::diameter() { return detail::call_diameter(Subject(*train_)); }

SpectrumResult spectrum(Context& context, MatrixView x) {
  return detail::call_spectrum(Subject(context, x));
}
SpectrumResult Reference::spectrum() { return detail::call_spectrum(Subject(*train_)); }

LocalDimensionResult Reference::local_dimension(MatrixView queries,
                                                const LocalDimensionOptions& options) {
  return detail::run(Subject(*train_), {}, [&](detail::TrainingSet& set, const detail::Queries&) {
    return measure_local_dimension(set, queries, options);
  });
}

NoveltyResult Reference::novelty(MatrixView queries, const NoveltyOptions& options) {
  return detail::run(Subject(*train_), {}, [&](detail::TrainingSet& set, const detail::Queries&) {
    std::vector<double> directions;
    const MatrixView asked = queries_for(set, queries, options.metric, directions);
    NoveltyResult result = measure_novelty(prepare_set(set, options.metric), asked, options);
    const auto novel =
        std::ranges::count_if(result.quantiles, [](double q) { return q > novel_quantile; });
    result.novel_share = result.undecided > 0
                             ? detail::not_a_number
                             : static_cast<double>(novel) / static_cast<double>(asked.rows);
    result.metric = options.metric;
    return result;
  });
}

void Reference::adopt_held_out(std::vector<double> distances, const NoveltyOptions& options) {
  detail::run_call(Subject(*train_), {}, [&](detail::TrainingSet& set, const detail::Queries&) {
    detail::adopt_held_out(prepare_set(set, options.metric), options.held_out,
                           std::move(distances));
  });
}

ClassDistanceResult Reference::class_distances(MatrixView queries,
                                               const ClassDistanceOptions& options) {
  return detail::run(Subject(*train_), {}, [&](detail::TrainingSet& set, const detail::Queries&) {
    std::vector<double> directions;
    const MatrixView asked = queries_for(set, queries, options.metric, directions);
    ClassDistanceResult result =
        measure_class_distances(prepare_set(set, options.metric), labels_, asked);
    result.metric = options.metric;
    return result;
  });
}

}  // namespace hullscope
