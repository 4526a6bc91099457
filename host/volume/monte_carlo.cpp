#include "host/volume/monte_carlo.hpp"

#include <algorithm>
#include <cmath>

#include "host/base/statistics.hpp"
#include "host/volume/preconditioning.hpp"
#include "host/volume/schedule.hpp"

namespace hullscope::detail {
namespace {

/// Fewer populations, or logs that spread more widely, make the interval cover too rarely.
constexpr int least_populations = 16;
constexpr double most_spread = 0.3;
constexpr int least_size = 32;

/// Each population's volume is unbiased, so volumes are averaged, not their logs.
struct VolumeEstimate {
  double log_mean = 0;
  double std_error = 0;
  double spread = 0;
};

/// Populations that all missed the rare heavy weights are low and agree too well, so a population's
/// variance counts as no less than `expected_variance`.
VolumeEstimate mean_of_populations(const std::vector<double>& logs, double expected_variance) {
  const double largest = std::ranges::max(logs);
  std::vector<double> volumes(logs.size());
  std::ranges::transform(logs, volumes.begin(),
                         [&](double log) { return std::exp(log - largest); });
  const SampleMoments sample = describe(volumes);
  const double variance = std::max(sample.variance / square(sample.mean), expected_variance);
  return {largest + std::log(sample.mean), std::sqrt(variance / static_cast<double>(sample.count)),
          std::sqrt(describe(logs).variance)};
}

/// Two populations stand for one of twice the size. To discard them instead would bias the mean
/// downwards, because it is the high ones that make logs spread.
std::vector<double> in_pairs(const std::vector<double>& logs) {
  std::vector<double> merged;
  for (std::size_t i = 1; i < logs.size(); i += 2) {
    merged.push_back(mean_of_populations({logs[i - 1], logs[i]}, 0).log_mean);
  }
  return merged;
}

class Estimator {
 public:
  Estimator(PreconditionedHull& hull, const Dataset& data, const VolumeOptions& options,
            VolumeResult& result)
      : hull_(hull),
        collective_(data.collective()),
        monitor_(data.backend().monitor()),
        options_(options),
        result_(result) {}

  [[nodiscard]] double log_unit_volume() const { return log_unit_volume_; }
  /// As many as finished.
  [[nodiscard]] int populations() const { return static_cast<int>(logs_.size()); }
  /// The estimate of the log of the mean of r^d: the pilot's, if no population finished.
  [[nodiscard]] VolumeEstimate estimate() const {
    return logs_.empty() ? VolumeEstimate{schedule_.pilot_estimate}
                         : mean_of_populations(logs_, schedule_.variance / size_);
  }

  /// Returns whether the estimate converged.
  bool run() {
    if (!plan()) return false;
    // The factor is a margin, so that the first populations are nearly always enough: adding more
    // only when one came out high would bias the mean downwards.
    const double variance = 2 * schedule_.variance;
    const double particles = variance / square(options_.std_error);
    const double for_spread = variance / square(0.75 * most_spread);
    size_ = round_up(static_cast<int>(std::max({std::min(particles / least_populations, 512.0),
                                                for_spread, double{least_size}})),
                     4);
    double wanted = particles / size_;
    while (true) {
      const int total = std::max(static_cast<int>(std::min(wanted, 1e6)), least_populations);
      if (!add_populations(total - populations())) return false;
      const VolumeEstimate pooled = estimate();
      wanted = static_cast<double>(logs_.size()) *
               std::min(1.3 * square(pooled.std_error / options_.std_error), 3.0);
      if (pooled.spread > most_spread) {
        logs_ = in_pairs(logs_);
        size_ *= 2;
        wanted /= 2;
      } else if (pooled.std_error <= options_.std_error) {
        return true;
      }
    }
  }

 private:
  /// Whether `work` came to its end on every rank.
  bool completes(const std::function<void()>& work) {
    bool completed = true;
    try {
      work();
    } catch (const TimeLimitExceeded&) {
      completed = false;
    } catch (const RaysFailed&) {
      completed = false;
    }
    return collective_.all(completed);
  }

  /// Each rank makes the same plan, unless their devices differ. Any plan gives unbiased
  /// populations, so they need only agree on the units and on the number of particles.
  bool plan() {
    schedule_.pilot_estimate = not_a_number;
    const bool planned = completes([&] {
      hull_.refine(options_.seed, next_population_, result_.linear_programs);
      run_pilot();
    });
    const auto agree = [&](auto& value) { value = collective_.agree(value); };
    agree(log_unit_volume_ = hull_.log_unit_volume());
    agree(schedule_.pilot_estimate);
    agree(schedule_.variance);
    agree(result_.temperatures);
    agree(result_.linear_programs);
    next_population_ = collective_.max(next_population_);
    return planned;
  }

  void run_pilot() {
    monitor_.begin_stage("volume pilot");
    const double start = monitor_.seconds();
    Sampler pilot(hull_.body(), {options_.seed, next_population_++, pilot_size}, 1);
    schedule_ = plan_schedule(pilot, result_.rank, monitor_);
    seconds_per_particle_ = (monitor_.seconds() - start) / pilot_size;
    result_.temperatures = static_cast<int>(schedule_.stages.size());
    result_.linear_programs += pilot_size * schedule_.rays_per_particle();
  }

  /// A batch that the time limit interrupts is lost, so each takes at most half of the time left.
  [[nodiscard]] int next_batch(int missing) const {
    const int fit = PricingLoop::batch_size(hull_.body().rows, missing,
                                            Sampler::bytes_per_particle(hull_.body()) * size_);
    if (!monitor_.max_seconds) return fit;
    const double seconds = (*monitor_.max_seconds - monitor_.seconds()) / 2;
    return static_cast<int>(std::clamp<double>(seconds / (seconds_per_particle_ * size_), 1, fit));
  }

  /// Divides the populations among the ranks, and returns whether all of them finished.
  bool add_populations(int count) {
    const Range share = collective_.share(count);
    std::vector<double> logs;
    const bool finished = completes([&] {
      run_populations(next_population_ + share.first, static_cast<int>(share.count), logs);
    });
    next_population_ += count;
    const std::int64_t rays = schedule_.rays_per_particle() * std::ssize(logs) * size_;
    result_.linear_programs += collective_.sum(std::vector{rays}).front();
    for (double& log : logs) log += hull_.log_unit_volume() - log_unit_volume_;
    logs = collective_.concatenate(std::move(logs));
    logs_.insert(logs_.end(), logs.begin(), logs.end());
    return finished;
  }

  void run_populations(std::uint32_t first, int total, std::vector<double>& logs) {
    monitor_.begin_stage("volume");
    for (int done = 0; done < total;) {
      const int count = next_batch(total - done);
      const double start = monitor_.seconds();
      Sampler sampler(hull_.body(), {options_.seed, first + done, size_}, count);
      const std::vector<double> batch = anneal(sampler, schedule_, [&](double share) {
        monitor_.report((done + share * count) / total);
      });
      logs.insert(logs.end(), batch.begin(), batch.end());
      seconds_per_particle_ = (monitor_.seconds() - start) / count / size_;
      done += count;
    }
  }

  PreconditionedHull& hull_;
  Collective& collective_;
  CallMonitor& monitor_;
  const VolumeOptions& options_;
  VolumeResult& result_;
  Schedule schedule_;
  double log_unit_volume_ = 0;
  int size_ = 0;
  double seconds_per_particle_ = 0;
  std::uint32_t next_population_ = 0;
  std::vector<double> logs_;
};

}  // namespace

void estimate_volume(const Hull& hull, const VolumeOptions& options, VolumeResult& result) {
  // Even if every ray were short by all of this, the bias would be a fiftieth of the error. The
  // floor is past what any run reaches, and keeps the solver above its rounding.
  const double ray_tolerance = std::clamp(options.std_error, 1e-5, 0.05) / (50 * result.rank);
  PreconditionedHull body(hull, ray_tolerance);
  body.start();
  Estimator estimator(body, hull.data(), options, result);
  result.converged = estimator.run();

  const double offset = estimator.log_unit_volume() + ball_log_volume(result.rank);
  result.method = VolumeMethod::monte_carlo;
  result.populations = estimator.populations();
  const VolumeEstimate pooled = estimator.estimate();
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
