#include "host/volume/monte_carlo.hpp"

#include <algorithm>
#include <cmath>

#include "host/theory/statistics.hpp"
#include "host/volume/rounding.hpp"
#include "host/volume/schedule.hpp"

namespace hullscope::detail {
namespace {

/// Fewer populations, or logs that spread more widely, make the interval cover too rarely.
constexpr int least_populations = 16;
constexpr double most_spread = 0.3;
constexpr int least_size = 32;

/// Each population's volume is unbiased, so volumes are averaged, not their logs.
struct Pooled {
  double log_mean = 0;
  double std_error = 0;
  double spread = 0;
};

Pooled pool(const std::vector<double>& logs) {
  const double largest = std::ranges::max(logs);
  std::vector<double> volumes(logs.size());
  std::ranges::transform(logs, volumes.begin(),
                         [&](double log) { return std::exp(log - largest); });
  const Sample sample = describe(volumes);
  return {largest + std::log(sample.mean),
          std::sqrt(sample.variance / static_cast<double>(sample.count)) / sample.mean,
          std::sqrt(describe(logs).variance)};
}

class Estimator {
 public:
  Estimator(const PricedRows& rows, const VolumeOptions& options, VolumeResult& result)
      : rows_(rows),
        watch_(rows.backend().watch()),
        options_(options),
        result_(result),
        // Even if every ray were short by all of this, the bias would be a fiftieth of the error.
        ray_tolerance_(std::min(options.std_error, 0.05) / (50 * rows.width())) {}

  /// The populations' estimates of the log of the mean of r^d, as far as the time limit allowed.
  [[nodiscard]] const std::vector<double>& logs() const { return logs_; }
  [[nodiscard]] double pilot_estimate() const { return schedule_.pilot_estimate; }

  void run() {
    schedule_.pilot_estimate = not_a_number;
    run_pilot();
    // Moves leave some correlation, so the variance is about half as large again as the weights
    // alone suggest. The rest is a margin, so that the first populations are nearly always enough:
    // adding more only when one came out high would bias the mean downwards.
    const double variance = 3 * schedule_.variance;
    const double particles = variance / square(options_.std_error);
    const double for_spread = variance / square(0.75 * most_spread);
    size_ = round_up(static_cast<int>(std::max({std::min(particles / least_populations, 512.0),
                                                for_spread, double{least_size}})),
                     4);
    double wanted = particles / size_;
    while (true) {
      run_populations(std::max(static_cast<int>(std::min(wanted, 1e6)), least_populations));
      const Pooled pooled = pool(logs_);
      wanted = static_cast<double>(logs_.size()) *
               std::min(1.3 * square(pooled.std_error / options_.std_error), 3.0);
      if (pooled.spread > most_spread) {
        logs_.clear();
        size_ *= 2;
        wanted /= 2;
      } else if (pooled.std_error <= options_.std_error) {
        result_.converged = true;
        return;
      }
    }
  }

 private:
  void run_pilot() {
    watch_.begin_stage("volume pilot");
    Sampler pilot(rows_, ray_tolerance_, {options_.seed, next_population_++, pilot_size}, 1);
    schedule_ = plan_schedule(pilot, rows_.width(), watch_);
    result_.temperatures = static_cast<int>(schedule_.stages.size()) + 1;
    result_.linear_programs = pilot_size * schedule_.rays_per_particle();
  }

  /// Adds populations until there are `total`.
  void run_populations(int total) {
    watch_.begin_stage("volume");
    const int missing = total - static_cast<int>(logs_.size());
    const int batch =
        rows_.backend().batch_size(missing, Sampler::bytes_per_particle(rows_) * size_);
    for (int done = 0; done < missing; done += batch) {
      const int count = std::min(batch, missing - done);
      Sampler sampler(rows_, ray_tolerance_, {options_.seed, next_population_, size_}, count);
      next_population_ += count;
      anneal(sampler, schedule_,
             [&](double share) { watch_.report((done + share * count) / missing); });
      for (const double log : sampler.log_totals()) logs_.push_back(require_solved(log));
      result_.linear_programs += schedule_.rays_per_particle() * count * size_;
    }
  }

  const PricedRows& rows_;
  Watch& watch_;
  const VolumeOptions& options_;
  VolumeResult& result_;
  double ray_tolerance_;
  Schedule schedule_;
  int size_ = 0;
  std::uint32_t next_population_ = 0;
  std::vector<double> logs_;
};

}  // namespace

void estimate_volume(Hull& hull, const VolumeOptions& options, VolumeResult& result) {
  const Rounding rounding = round_hull(hull);
  const PricedRows rows(hull.data(), rounding.map);
  Estimator estimator(rows, options, result);
  try {
    estimator.run();
  } catch (const TimeLimitExceeded&) {
    result.converged = false;
  }

  const double offset = rounding.log_unit_volume + ball_log_volume(rows.width());
  result.method = VolumeMethod::monte_carlo;
  result.populations = static_cast<int>(estimator.logs().size());
  const Pooled pooled =
      result.populations > 0 ? pool(estimator.logs()) : Pooled{estimator.pilot_estimate()};
  result.log_volume = offset + pooled.log_mean;
  result.std_error = infinity;
  result.interval = {-infinity, infinity};
  if (result.populations >= 4 && pooled.spread <= most_spread) {
    const double half = student_critical_value(result.populations - 1) * pooled.std_error;
    result.std_error = pooled.std_error;
    result.interval = {result.log_volume - half, result.log_volume + half};
  }
}

}  // namespace hullscope::detail
