// `SimplexInterpolator`: each method starts the clock and delegates.

#include "host/api/call.hpp"
#include "host/api/engine.hpp"
#include "host/interpolation/interpolant.hpp"

namespace hullscope {
namespace {

auto timed_call(detail::Interpolant& model, MatrixView queries, auto call) {
  model.monitor().start();
  decltype(call()) result;
  detail::guarded([&] {
    detail::run_on(*model.placement().backend, detail::value_bytes(queries),
                   [&] { result = call(); });
  });
  return result;
}

}  // namespace

SimplexInterpolator::SimplexInterpolator(Context& context, MatrixView x, MatrixView y,
                                         const InterpolatorOptions& options) {
  detail::Engine& engine = context.engine();
  engine.monitor().start();
  const detail::Engine::Job job{
      detail::scan_work(x, x.rows), {x.cuda_device, y.cuda_device}, detail::value_bytes(x)};
  detail::guarded([&] {
    engine.run(job, [&](const detail::Placement& placement) {
      interpolant_ = std::make_unique<detail::Interpolant>(placement, x, y, options);
    });
  });
}

SimplexInterpolator::SimplexInterpolator(SimplexInterpolator&&) noexcept = default;
SimplexInterpolator& SimplexInterpolator::operator=(SimplexInterpolator&&) noexcept = default;
SimplexInterpolator::~SimplexInterpolator() = default;

int SimplexInterpolator::rank() const { return interpolant_->sites().rank(); }

PredictResult SimplexInterpolator::predict(MatrixView queries, const QueryOptions& options) {
  return timed_call(*interpolant_, queries,
                    [&] { return interpolant_->predict(queries, options); });
}

PredictResult SimplexInterpolator::predict(const LocateResult& located) const {
  return detail::guarded([&] { return interpolant_->predict(located); });
}

LocateResult SimplexInterpolator::locate(MatrixView queries, const QueryOptions& options) {
  return timed_call(*interpolant_, queries, [&] { return interpolant_->locate(queries, options); });
}

Network SimplexInterpolator::to_network(const NetworkOptions& options) const {
  interpolant_->monitor().start();
  try {
    return detail::guarded([&] { return detail::build_network(*interpolant_, options); });
  } catch (const TimeLimitExceeded&) {
    throw TimeLimitExceeded("max_seconds passed before the network was complete");
  }
}

}  // namespace hullscope
