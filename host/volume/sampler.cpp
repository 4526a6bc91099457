#include "host/volume/sampler.hpp"

#include <algorithm>

#include "host/kernels/resample.hpp"

namespace hullscope::detail {
namespace {

PricingPlan plan_for(const PricedRows& rows) {
  // The basis always reaches the target, so it takes up part of every list.
  const int d = rows.width();
  return {rows.rows(), d, 2 * d + 8, d / 2 + 2, 6 * d + 16};
}

ParticleLayout layout_for(const PricedRows& rows, const PricingPlan& plan, double ray_tolerance) {
  // The hull contains the ball of radius 1 / R, so no dual value exceeds R.
  const SimplexProblem gauge{.dimension = rows.width(),
                             .artificial_cost = 2 * rows.largest_norm(),
                             .tolerance = ray_tolerance / 2};
  return {gauge, plan.capacity, rows.rows()};
}

}  // namespace

Sampler::Sampler(const PricedRows& rows, double ray_tolerance, Populations populations, int count)
    : backend_(rows.backend()),
      populations_(populations),
      particles_(count * populations.size),
      plan_(plan_for(rows)),
      layout_(layout_for(rows, plan_, ray_tolerance)),
      loop_(rows, plan_, layout_.simplex.working, layout_.states, particles_),
      reports_(backend_, particles_),
      log_totals_(backend_, count),
      parents_(backend_, particles_) {
  log_totals_.zero();
}

std::size_t Sampler::bytes_per_particle(const PricedRows& rows) {
  const PricingPlan plan = plan_for(rows);
  return PricingLoop::bytes_per_item(rows, plan, layout_for(rows, plan, 0).states) +
         sizeof(ParticleReport) + sizeof(int);
}

void Sampler::move(const Moves& moves, const std::function<void(double)>& progress) {
  const double rays = std::max(moves.count * moves.leapfrog_steps, 1);
  double rounds = 0;
  loop_.run(AdvanceParticle{layout_, populations_, moves, reports_.data(), {}}, particles_,
            [&](int /*open*/) {
              if (progress) progress(std::min(rounds / (rays * rounds_per_ray_), 1.0));
              backend_.watch().poll();
              ++rounds;
            });
  rounds_per_ray_ = rounds / rays;
}

void Sampler::resample(double rise, std::uint32_t next_move) {
  const ResamplePopulation resample{populations_,       rise * layout_.simplex.problem.dimension,
                                    next_move,          reports_.data(),
                                    log_totals_.data(), parents_.data()};
  backend_.launch(resample,
                  {particles_ / populations_.size, resample.scratch_bytes(), populations_.size});
  backend_.launch(CopyParticle{loop_.states(), parents_.data(), reports_.data()},
                  {particles_, 0, 256});
}

}  // namespace hullscope::detail
