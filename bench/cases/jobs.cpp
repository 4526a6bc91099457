#include "bench/cases/jobs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/api/engine.hpp"
#include "host/backend/buffer.hpp"
#include "host/kernels/rows.hpp"
#include "hullscope/hullscope.hpp"

namespace hullscope::bench {
namespace {

using detail::Backend;
using detail::Buffer;

/// The context comes first, because the rows' memory may be its own.
struct Stage {
  Stage(const ContextOptions& asked, const Held& train_rows, const Held& test_rows)
      : context(asked),
        options(asked),
        backend(*context.engine().place(0, {}).backend),
        train(on_device(train_rows)),
        test(on_device(test_rows)) {
    require_place({backend.traits().device, "", backend.traits().kernel_path});
  }

  Held on_device(Held rows) {
    if (backend.traits().cuda_device == host_memory || !rows.owner) return rows;
    const auto copy = std::make_shared<Buffer<std::byte>>(backend, rows.bytes());
    backend.copy(copy->data(), rows.view.data, rows.bytes());
    rows.view.data = copy->data();
    rows.view.cuda_device = backend.traits().cuda_device;
    return {copy, rows.view};
  }

  void require_place(const RunInfo& run) const {
    if (run.device != options.device || run.kernel_path != options.kernel_path) {
      throw Error(fmt::format("it ran on {} with {}", run.device, run.kernel_path));
    }
  }

  Context context;
  ContextOptions options;
  Backend& backend;
  Held train;
  Held test;
};

bool is_partial(const RunInfo& /*result*/) { return false; }
bool is_partial(const MembershipResult& result) { return result.undecided > 0; }
bool is_partial(const VolumeResult& result) { return !result.converged; }
bool is_partial(const AnalysisResult& result) {
  return is_partial(result.volume) || is_partial(result.membership.value());
}

double run(const std::string& job, Stage& stage) {
  const auto checked = [&](auto result) {
    stage.require_place(result);
    if (is_partial(result)) throw Error("the result is partial");
    return result;
  };
  Context& context = stage.context;
  const MatrixView train = stage.train.view;
  const MatrixView test = stage.test.view;
  if (job.starts_with("knn")) {
    const KnnOptions options{.k = std::stoi(job.substr(3))};
    return checked(stage.test.owner ? knn(context, train, test, options)
                                    : knn(context, train, options))
        .distances.back();
  }
  if (job == "dimension") return checked(intrinsic_dimension(context, train)).mean;
  if (job == "membership") return checked(hull_membership(context, train, test)).probability;
  if (job == "distance") {
    const MatrixView some = test.slice(0, std::min(test.rows, std::max(test.rows / 10, 1000L)));
    return checked(hull_membership(context, train, some, {.distances = true})).distances.front();
  }
  if (job == "volume") {
    const VolumeOptions options{.components = train.columns > 32 ? 16 : all_components,
                                .method = VolumeMethod::monte_carlo};
    return checked(hull_volume(context, train, options)).log_volume;
  }
  return checked(analyze(context, train, test)).volume.log_volume;
}

/// Contiguous float32 values, scaled by a power of two to the range that a scan takes.
std::vector<float> scan_values(const MatrixView& view) {
  std::vector<float> values(view.rows * view.columns);
  float largest = 0;
  detail::RowBlock{view.data, view.type}.visit([&](const auto* data) {
    float* value = values.data();
    for (std::int64_t row = 0; row < view.rows; ++row) {
      for (std::int64_t c = 0; c < view.columns; ++c, ++value) {
        const auto element = data[row * view.row_stride + c * view.column_stride];
        *value = static_cast<float>(static_cast<double>(element));
        if (!std::isfinite(*value)) throw InvalidInput("a value is not finite in float32");
        largest = std::max(largest, std::abs(*value));
      }
    }
  });
  if (largest == 0) throw InvalidInput("there is no value but 0");
  const double scale = std::ldexp(1.0, -std::ilogb(largest));
  for (float& value : values) value = static_cast<float>(value * scale);
  return values;
}

/// A self-join that lists 32 candidates a row: the back end's own work, without the float64
/// ranking. Its answer is the length of the first row's list.
TimedJob scan(const std::shared_ptr<Stage>& stage, const MatrixView& rows) {
  struct Problem {
    std::shared_ptr<Stage> stage;
    Buffer<float> values;
    detail::ListBuffers lists;
  };
  const int count = static_cast<int>(rows.rows);
  const int width = static_cast<int>(rows.columns);
  const auto problem = std::make_shared<Problem>(
      Problem{stage, Buffer<float>(stage->backend, scan_values(rows)),
              detail::ListBuffers(stage->backend, count, std::min(count, 32))});
  return [problem, count, width] {
    const float* values = problem->values.data();
    problem->stage->backend.make_scanner({.values = values, .count = count, .width = width})
        ->scan({.queries = values, .count = count, .lists = problem->lists.view()});
    return static_cast<double>(problem->lists.counts().download(1).front());
  };
}

}  // namespace

TimedJob set_up(const std::string& job, const ContextOptions& options, const Held& train,
                const Held& test) {
  if (job == "scan") return scan(std::make_shared<Stage>(options, Held{}, Held{}), train.view);
  return [job, stage = std::make_shared<Stage>(options, train, test)] { return run(job, *stage); };
}

}  // namespace hullscope::bench
