// usage: hullscope-calibrate [SEEDS [DEVICE [NAME [FIRST_SEED]]]]
// Measures how often the 95% intervals cover the truth, over SEEDS runs (default 200, and fewer of
// the slow bodies) of each case whose "family: name" contains NAME.
// docs/reference/error-bars.md explains the output. It fails if a family covers less than 90% of
// 200 runs or more, or any case clearly less.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <stdexcept>
#include <string>

#include "bench/calibrate_inputs.hpp"
#include "host/base/statistics.hpp"
#include "hullscope/hullscope.hpp"

namespace hullscope::bench {
namespace {

/// A run's error, and what it claimed of it.
struct Outcome {
  double error;
  double std_error;
  double half_interval;
};

using Outcomes = std::vector<Outcome>;

struct Case {
  std::string family;
  std::string name;
  int seeds;
  std::function<Outcomes(Context&, std::uint64_t first_seed, int seeds)> run;
};

VolumeResult sample_volume(Context& context, const Points& body, double std_error,
                           std::uint64_t seed) {
  return hull_volume(context, body.view(),
                     {.components = all_components,
                      .method = VolumeMethod::monte_carlo,
                      .std_error = std_error,
                      .seed = seed});
}

Outcome outcome_of(const VolumeResult& result, const Points& body) {
  return {result.log_volume - body.log_volume, result.std_error,
          result.interval[1] - result.log_volume};
}

Outcomes measure(const Body& body, Context& context, std::uint64_t first_seed, int seeds) {
  const Points points = body.make();
  Outcomes outcomes;
  for (int i = 0; i < seeds; ++i) {
    const VolumeResult result =
        sample_volume(context, points, VolumeOptions().std_error, first_seed + i);
    if (!result.converged) throw std::runtime_error(body.name + " did not converge");
    outcomes.push_back(outcome_of(result, points));
  }
  return outcomes;
}

/// Asks for an error that is out of reach, with a limit that keeps adapting to leave about six
/// populations. A run that is left without an interval claims nothing, and is not counted.
Outcomes interrupt(const Body& body, Context& context, std::uint64_t seed, int seeds) {
  const Points points = body.make();
  Outcomes outcomes;
  for (double limit = 0.01; std::ssize(outcomes) < seeds; ++seed) {
    context.set_max_seconds(limit);
    const VolumeResult result = sample_volume(context, points, 1e-3, seed);
    if (result.converged)
      throw std::runtime_error("a run that was stopped claims to have converged");
    if (std::isfinite(result.std_error)) outcomes.push_back(outcome_of(result, points));
    limit *= result.populations < 6 ? 1.1 : 0.9;
  }
  context.set_max_seconds(std::nullopt);
  return outcomes;
}

/// The truth is the mean over the samples: a dimension's error bar is about noise, not bias.
Outcomes resample(const Distribution& distribution, Pooling pooling, Context& context,
                  std::uint64_t first_seed, int seeds) {
  Outcomes outcomes;
  double mean = 0;
  for (int i = 0; i < seeds; ++i) {
    const Points points = distribution.draw(first_seed + i);
    const DimensionResult result =
        intrinsic_dimension(context, points.view(), {.k = distribution.k, .pooling = pooling});
    outcomes.push_back({result.value, result.std_error, 1.96 * result.std_error});
    mean += result.value / seeds;
  }
  for (Outcome& outcome : outcomes) outcome.error -= mean;
  return outcomes;
}

std::vector<Case> cases() {
  std::vector<Case> all;
  for (const Pooling pooling : {Pooling::mean, Pooling::harmonic, Pooling::median}) {
    for (const Distribution& distribution : distributions()) {
      all.push_back({fmt::format("dimension, {}", name_of(pooling)),
                     fmt::format("{}, k {}", distribution.name, distribution.k), 200,
                     std::bind_front(resample, distribution, pooling)});
    }
  }
  for (const Body& body : bodies()) {
    all.push_back(
        {"volume, " + body.family, body.name, body.seeds, std::bind_front(measure, body)});
  }
  for (const Body& body : bodies_to_interrupt()) {
    all.push_back(
        {"volume, " + body.family, body.name, body.seeds, std::bind_front(interrupt, body)});
  }
  return all;
}

/// Prints a line, and returns the coverage.
double report(const std::string& label, const Outcomes& outcomes, std::clock_t start) {
  const auto runs = static_cast<double>(outcomes.size());
  std::vector<double> errors;
  double covered = 0;
  double squares = 0;
  for (const Outcome& outcome : outcomes) {
    errors.push_back(outcome.error);
    covered += std::abs(outcome.error) <= outcome.half_interval ? 1 : 0;
    squares += outcome.std_error * outcome.std_error;
  }
  const detail::SampleMoments sample = detail::describe(errors);
  fmt::print("{:<68} {:>5} {:>7.1f}% {:>+8.4f} {:>8.4f} {:>8.4f} {:>8.1f}\n", label,
             outcomes.size(), 100 * covered / runs, sample.mean, std::sqrt(sample.variance),
             std::sqrt(squares / runs), static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  std::fflush(stdout);
  return covered / runs;
}

bool calibrate(Context& context, const std::vector<Case>& chosen, int seeds,
               std::uint64_t first_seed) {
  fmt::print("{:<68} {:>5} {:>8} {:>8} {:>8} {:>8} {:>8}\n", "case", "runs", "covered", "bias",
             "spread", "claimed", "CPU s");
  bool sound = true;
  for (auto trial = chosen.begin(); trial != chosen.end();) {
    const std::string family = trial->family;
    const std::clock_t family_start = std::clock();
    Outcomes all;
    for (; trial != chosen.end() && trial->family == family; ++trial) {
      const std::clock_t start = std::clock();
      const int runs = (trial->seeds * seeds + 199) / 200;
      const Outcomes outcomes = trial->run(context, first_seed, runs);
      sound &=
          report(family + ": " + trial->name, outcomes, start) >= 0.9 - 2 * std::sqrt(0.09 / runs);
      all.insert(all.end(), outcomes.begin(), outcomes.end());
    }
    sound &= report(family, all, family_start) >= 0.9 || all.size() < 200;
  }
  return sound;
}

}  // namespace
}  // namespace hullscope::bench

int main(int argc, char** argv) try {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 200;
  if (seeds < 1 || seeds > 1000000) throw std::invalid_argument("SEEDS must be 1 to 1,000,000");
  hullscope::Context context({.device = argc > 2 ? argv[2] : "auto"});
  const std::string pattern = argc > 3 ? argv[3] : "";
  std::vector chosen = hullscope::bench::cases();
  std::erase_if(chosen, [&](const auto& trial) {
    return trial.seeds == 0 ||
           (trial.family + ": " + trial.name).find(pattern) == std::string::npos;
  });
  if (chosen.empty()) throw std::invalid_argument("no case's name contains '" + pattern + "'");
  const std::uint64_t first_seed = argc > 4 ? std::stoull(argv[4]) : 0;
  return hullscope::bench::calibrate(context, chosen, seeds, first_seed) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\nusage: hullscope-calibrate [SEEDS [DEVICE [NAME [FIRST_SEED]]]]\n",
             error.what());
  return 2;
}
