#include "host/volume/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "host/theory/statistics.hpp"

namespace hullscope::detail {
namespace {

/// The effective share of the particles that each rise in temperature leaves.
constexpr double effective_share = 0.6;
constexpr double wanted_acceptance = 0.78;
/// Moves go on until the log rays and the directions are no more correlated than this with those
/// that resampling left. Too few moves would give a confident wrong answer.
constexpr double most_ray_correlation = 0.4;
constexpr double most_direction_correlation = 0.5;
/// In widths of the distribution.
constexpr double trajectory_length = 1.2;
constexpr int most_moves = 200;

std::vector<double> log_rays(const std::vector<ParticleReport>& reports) {
  std::vector<double> values(reports.size());
  std::ranges::transform(reports, values.begin(), require_solved, &ParticleReport::log_ray);
  return values;
}

double mean_of(const std::vector<ParticleReport>& reports, double ParticleReport::*field) {
  double total = 0;
  for (const ParticleReport& report : reports) total += report.*field;
  return total / static_cast<double>(reports.size());
}

/// The effective sample size of the weights r^exponent, over the number of particles.
double share_after(const std::vector<double>& logs, double exponent) {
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

/// The next rise. What remains is divided evenly, so that the last step is not a sliver.
double choose_rise(const std::vector<double>& logs, int dimension, double remaining) {
  double low = 0;
  double high = 1.2;
  for (int step = 0; step < 30; ++step) {
    const double middle = (low + high) / 2;
    (share_after(logs, middle * dimension) >= effective_share ? low : high) = middle;
  }
  return remaining / std::max(std::ceil(remaining / high - 0.15), 1.0);
}

double correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const Sample first = describe(a);
  const Sample second = describe(b);
  double covariance = 0;
  for (std::size_t i = 0; i < a.size(); ++i)
    covariance += (a[i] - first.mean) * (b[i] - second.mean);
  const double scale =
      std::sqrt(first.variance * second.variance) * static_cast<double>(a.size() - 1);
  return scale > 0 ? covariance / scale : 0;
}

/// Moves the pilot until it has decorrelated, adapting `step`, which is relative to the width of
/// the distribution. Returns the moves that would do the same.
Moves decorrelate(Sampler& pilot, double temperature, std::uint32_t first_move, double& step) {
  const std::vector<double> start = log_rays(pilot.reports());
  const double width = std::exp(temperature * describe(start).mean);
  const auto moves_for = [&](int count, std::uint32_t first) {
    const int leapfrog_steps =
        std::clamp(static_cast<int>(std::lround(trajectory_length / step)), 1, 24);
    return Moves{temperature, step * width, leapfrog_steps, count, first, first == first_move};
  };
  int count = 0;
  bool mixed = false;
  while (!mixed && count < most_moves) {
    pilot.move(moves_for(1, first_move + count));
    ++count;
    const std::vector<ParticleReport> reports = pilot.reports();
    const double acceptance = mean_of(reports, &ParticleReport::acceptance);
    step = std::min(step * std::exp(acceptance - wanted_acceptance), 1.2);
    mixed = correlation(start, log_rays(reports)) <= most_ray_correlation &&
            mean_of(reports, &ParticleReport::anchor_cosine) <= most_direction_correlation;
  }
  return moves_for(count, first_move);
}

std::uint32_t move_after(const Schedule& schedule) {
  return schedule.stages.empty() ? 1 : schedule.stages.back().first + schedule.stages.back().count;
}

}  // namespace

double require_solved(double value) {
  if (!std::isnan(value)) return value;
  throw Error("a linear program of the volume sampler failed: the hull is too ill-conditioned");
}

std::int64_t Schedule::rays_per_particle() const {
  std::int64_t rays = 1;
  for (const Moves& moves : stages) rays += std::int64_t{moves.count} * moves.leapfrog_steps;
  return rays;
}

Schedule plan_schedule(Sampler& pilot, int dimension, Watch& watch) {
  Schedule schedule;
  double temperature = 0;
  double step = std::min(2.2 / std::sqrt(dimension), 1.0);
  pilot.draw();
  while (true) {
    watch.report(temperature);
    const std::vector<double> logs = log_rays(pilot.reports());
    const double rise = choose_rise(logs, dimension, 1 - temperature);
    schedule.variance += 1 / share_after(logs, rise * dimension) - 1;
    pilot.resample(rise, move_after(schedule));
    if (rise == 1 - temperature) break;
    temperature += rise;
    schedule.stages.push_back(decorrelate(pilot, temperature, move_after(schedule), step));
  }
  schedule.pilot_estimate = pilot.log_totals().front();
  return schedule;
}

void anneal(Sampler& sampler, const Schedule& schedule,
            const std::function<void(double)>& progress) {
  const auto total = static_cast<double>(schedule.rays_per_particle());
  double done = 1;
  double temperature = 0;
  sampler.draw();
  for (const Moves& moves : schedule.stages) {
    const double rays = moves.count * moves.leapfrog_steps;
    sampler.resample(moves.temperature - temperature, moves.first);
    sampler.move(moves, [&](double share) { progress((done + share * rays) / total); });
    temperature = moves.temperature;
    done += rays;
  }
  sampler.resample(1 - temperature, move_after(schedule));
}

}  // namespace hullscope::detail
