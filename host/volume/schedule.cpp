#include "host/volume/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "host/base/statistics.hpp"

namespace hullscope::detail {
namespace {

/// The effective sample size, as a share of the particles, at which a stage ends and resamples.
constexpr double stage_share = 0.6;
/// The same for one annealing step, if the particles did not move during it.
constexpr double step_share = 0.96;
constexpr int metropolis_sweeps = 2;
constexpr double wanted_acceptance = 0.78;
/// A stage's moves go on until the particles' log rays and directions are no more correlated than
/// this with their values just after resampling. Too few moves would give a confident wrong answer.
constexpr double most_ray_correlation = 0.4;
constexpr double most_direction_correlation = 0.5;
/// The length of a Hamiltonian trajectory, relative to the width of the distribution.
constexpr double trajectory_length = 1.2;
constexpr int most_moves = 200;

std::vector<double> read_reports(const Sampler& sampler, double ParticleReport::*field) {
  const std::vector<ParticleReport> reports = sampler.reports();
  std::vector<double> values(reports.size());
  std::ranges::transform(reports, values.begin(), field);
  return values;
}

/// The effective sample size of the weights exp(exponent * log), over the number of particles.
double effective_share_of(const std::vector<double>& logs, double exponent) {
  const double largest = std::ranges::max(logs);
  double sum = 0;
  double squares = 0;
  for (const double value : logs) {
    const double weight = std::exp(exponent * (value - largest));
    sum += weight;
    squares += square(weight);
  }
  return square(sum) / squares / static_cast<double>(logs.size());
}

/// The number of equal annealing steps in which the temperature can rise by `remaining`, if each is
/// to keep `step_share`. Bisection finds the longest such step.
double count_steps(const std::vector<double>& logs, int dimension, double remaining) {
  double low = 0;
  double high = 1;
  for (int halving = 0; halving < 20; ++halving) {
    const double middle = (low + high) / 2;
    (effective_share_of(logs, middle * dimension) >= step_share ? low : high) = middle;
  }
  return std::ceil(remaining / high);
}

/// Whether to resample now, after `done` steps have brought the effective sample size down to
/// `share`. The remaining steps are divided evenly among the stages, so that the last stage is not
/// a very short one.
bool ends_stage(double done, double remaining, double share) {
  const double length = std::sqrt(std::max(std::log(share) / std::log(stage_share), 0.0));
  const double stages = std::ceil(length * (done + remaining) / done - 0.15);
  return stages > 1 && done + 0.5 >= (done + remaining) / stages;
}

double correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const SampleMoments first = describe(a);
  const SampleMoments second = describe(b);
  double covariance = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    covariance += (a[i] - first.mean) * (b[i] - second.mean);
  const double scale =
      std::sqrt(first.variance * second.variance) * static_cast<double>(a.size() - 1);
  return scale > 0 ? covariance / scale : 0;
}

/// Runs the pilot population, and records the steps that it takes as a schedule.
class Planner {
 public:
  Planner(Sampler& pilot, int dimension, CallMonitor& monitor)
      : pilot_(pilot),
        dimension_(dimension),
        monitor_(monitor),
        step_(std::min(2.2 / std::sqrt(dimension), 1.0)) {}

  Schedule plan() {
    Schedule schedule;
    double last = 0;
    pilot_.draw();
    while (true) {
      Stage& stage = schedule.stages.emplace_back(Stage{anneal_until_uneven(), {}});
      const double variance = 1 / effective_share() - 1;
      schedule.variance += variance + 2 * std::max(correlation_, 0.0) * std::sqrt(variance * last);
      last = variance;
      if (temperature_ == 1) break;
      pilot_.resample(next_move_);
      stage.moves = decorrelate(metropolis_sweeps * static_cast<int>(stage.steps.size()));
    }
    schedule.pilot_estimate = pilot_.finish().front();
    return schedule;
  }

 private:
  [[nodiscard]] double effective_share() const {
    return effective_share_of(read_reports(pilot_, &ParticleReport::log_weight), 1);
  }

  /// Takes annealing steps until the weights call for resampling or the temperature is 1.
  std::vector<AnnealingStep> anneal_until_uneven() {
    std::vector<AnnealingStep> steps;
    while (true) {
      monitor_.report(temperature_);
      const double remaining = 1 - temperature_;
      const double count =
          count_steps(read_reports(pilot_, &ParticleReport::log_ray), dimension_, remaining);
      const double next = count > 1 ? temperature_ + remaining / count : 1;
      pilot_.anneal_on_facets(
          steps.emplace_back(AnnealingStep{temperature_, next, metropolis_sweeps, next_move_++}));
      temperature_ = next;
      if (next == 1 || ends_stage(static_cast<double>(steps.size()), count - 1, effective_share()))
        return steps;
    }
  }

  /// Each particle's log ray, averaged over this many sweeps within its facet. The next stage's
  /// weights depend on that average, so it is what the moves have to decorrelate.
  std::vector<double> probe(int sweeps, bool anchor) {
    pilot_.anneal_on_facets({temperature_, temperature_, sweeps, next_probe_--, anchor});
    return read_reports(pilot_, &ParticleReport::mean_log_ray);
  }

  /// Moves the pilot until it has decorrelated. Returns the moves that would do the same.
  HamiltonianMoves decorrelate(int sweeps) {
    const std::vector<double> start = probe(sweeps, true);
    const double width = std::exp(temperature_ * describe(start).mean);
    const std::uint32_t first = next_move_;
    const auto moves_for = [&](int count, std::uint32_t number) {
      const int leapfrog_steps =
          std::clamp(static_cast<int>(std::lround(trajectory_length / step_)), 1, 24);
      return HamiltonianMoves{temperature_, step_ * width, leapfrog_steps, count, number};
    };
    int count = 0;
    bool mixed = false;
    while (!mixed && count < most_moves) {
      pilot_.move(moves_for(1, next_move_++));
      ++count;
      const double acceptance = describe(read_reports(pilot_, &ParticleReport::acceptance)).mean;
      step_ = std::min(step_ * std::exp(acceptance - wanted_acceptance), 1.2);
      correlation_ = correlation(start, probe(sweeps, false));
      const double cosine = describe(read_reports(pilot_, &ParticleReport::anchor_cosine)).mean;
      mixed = correlation_ <= most_ray_correlation && cosine <= most_direction_correlation;
    }
    return moves_for(count, first);
  }

  Sampler& pilot_;
  int dimension_;
  CallMonitor& monitor_;
  double temperature_ = 0;
  /// The leapfrog step, relative to the width of the distribution.
  double step_;
  /// The correlation between the rays before and after the last stage's moves.
  double correlation_ = 0;
  /// Move numbers select random numbers. The first draw is move 0. Probes, which only the pilot
  /// makes, count down from the largest number so that they never share one with a move.
  std::uint32_t next_move_ = 1;
  std::uint32_t next_probe_ = ~0U;
};

}  // namespace

std::int64_t Schedule::rays_per_particle() const {
  std::int64_t rays = 1;
  for (const Stage& stage : stages) {
    rays += std::int64_t{stage.moves.count} * stage.moves.leapfrog_steps;
  }
  return rays;
}

Schedule plan_schedule(Sampler& pilot, int dimension, CallMonitor& monitor) {
  return Planner(pilot, dimension, monitor).plan();
}

std::vector<double> anneal(Sampler& sampler, const Schedule& schedule,
                           const std::function<void(double)>& progress) {
  const auto total = static_cast<double>(schedule.rays_per_particle());
  double done = 1;
  sampler.draw();
  for (const Stage& stage : schedule.stages) {
    for (const AnnealingStep& step : stage.steps) sampler.anneal_on_facets(step);
    if (stage.moves.count == 0) break;
    const double rays = stage.moves.count * stage.moves.leapfrog_steps;
    sampler.resample(stage.moves.first);
    sampler.move(stage.moves, [&](double share) { progress((done + share * rays) / total); });
    done += rays;
  }
  return sampler.finish();
}

}  // namespace hullscope::detail
