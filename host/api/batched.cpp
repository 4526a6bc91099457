// The entry points for many clouds.

#include "hullscope/batched.hpp"

#include <fmt/core.h>

#include "host/api/call.hpp"
#include "host/api/engine.hpp"
#include "host/batch/batch.hpp"
#include "host/dimension/by_scale.hpp"
#include "host/dimension/dimension.hpp"
#include "host/dimension/measures.hpp"
#include "host/dimension/method_table.hpp"

namespace hullscope {
namespace detail {
namespace {

/// For each cloud, measure(its rows), or if that refuses them, unmeasured(their number, why).
template <class Measure, class Unmeasured>
auto measure_clouds(Context& context, std::span<const MatrixView> clouds, int k, Measure measure,
                    Unmeasured unmeasured) {
  return guarded([&] {
    std::vector<std::invoke_result_t<Measure, TrainingSet&>> results(clouds.size());
    Engine::Job job;
    for (const MatrixView& cloud : clouds) {
      job.work += scan_work(cloud, cloud.rows);
      job.devices.push_back(cloud.cuda_device);
      job.input_bytes += value_bytes(cloud);
    }
    Engine& engine = context.engine();
    engine.monitor().start();
    engine.run(job, [&](const Placement& placement) {
      CloudJobs jobs{clouds, k, [&](std::size_t i, Backend& backend) {
                       try {
                         TrainingSet set({&backend, ""},
                                         Dataset(backend, clouds[i], fmt::format("cloud {}", i)));
                         results[i] = measure(set);
                       } catch (const InvalidInput& error) {
                         results[i] =
                             unmeasured(std::max<std::int64_t>(clouds[i].rows, 0), error.what());
                       }
                     }};
      run_clouds(*placement.backend, jobs);
      RunInfo info;
      placement.describe(info);
      for (RunInfo& result : results) result = info;
    });
    return results;
  });
}

}  // namespace
}  // namespace detail

std::vector<DimensionResult> batched::intrinsic_dimension(Context& context,
                                                          std::span<const MatrixView> clouds,
                                                          const DimensionOptions& options) {
  detail::check_dimension_options(options);
  if (!options.labels.values.empty() || options.local_out.data != nullptr) {
    throw InvalidInput("labels and local_out are not available for many clouds");
  }
  return detail::measure_clouds(
      context, clouds, detail::neighbours_needed(options),
      [&](detail::TrainingSet& set) { return measure_dimension(set, options); },
      [&](std::int64_t rows, const char* note) {
        return detail::unmeasured_dimension(rows, options, note);
      });
}

std::vector<DimensionByScaleResult> batched::dimension_by_scale(
    Context& context, std::span<const MatrixView> clouds, const DimensionByScaleOptions& options) {
  detail::check_by_scale_options(options);
  // The longest lists and their first halves are held together.
  return detail::measure_clouds(
      context, clouds, options.max_k / 2 * 3,
      [&](detail::TrainingSet& set) { return measure_dimension_by_scale(set, options); },
      [&](std::int64_t rows, const char* note) {
        return detail::unmeasured_by_scale(rows, options, note);
      });
}

}  // namespace hullscope
