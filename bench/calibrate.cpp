// usage: hullscope-calibrate [SEEDS [DEVICE [NAME]]]
// Measures how often the 95% intervals cover the truth, over SEEDS runs (default 200) of each case
// whose name contains NAME. It fails if any case's coverage is clearly below 90%.

#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <string>

#include "bench/workloads.hpp"
#include "host/theory/statistics.hpp"
#include "hullscope/hullscope.hpp"

namespace hullscope::bench {
namespace {

using detail::log_factorial;

/// float64 keeps the closed forms exact under a skewing map.
struct Body {
  int width = 0;
  std::vector<double> values;
  double log_volume = 0;

  [[nodiscard]] std::size_t count() const { return values.size() / width; }
  [[nodiscard]] MatrixView view() const {
    return {values.data(), std::ssize(values) / width, width};
  }
};

Body simplex(int d) {
  Body body{d, std::vector<double>(std::size_t{1} * d * (d + 1)), -log_factorial(d)};
  for (std::size_t i = 0; i + 1 < body.count(); ++i) body.values[i * d + i] = 1;
  return body;
}

Body cross_polytope(int d) {
  Body body{d, std::vector<double>(std::size_t{2} * d * d), d * std::log(2.0) - log_factorial(d)};
  for (std::size_t i = 0; i < body.count(); ++i) body.values[i * d + i / 2] = i % 2 == 0 ? 1 : -1;
  return body;
}

Body product(const Body& a, const Body& b) {
  Body body{a.width + b.width, {}, a.log_volume + b.log_volume};
  for (auto i = a.values.begin(); i != a.values.end(); i += a.width) {
    for (auto j = b.values.begin(); j != b.values.end(); j += b.width) {
      body.values.insert(body.values.end(), i, i + a.width);
      body.values.insert(body.values.end(), j, j + b.width);
    }
  }
  return body;
}

Body cube(int d) { return d == 1 ? simplex(1) : product(cube(d - 1), simplex(1)); }

Body pyramid(const Body& base) {
  Body body = product(base, {1, {0.0}, -std::log(base.width + 1)});
  body.values.resize(body.values.size() + body.width);
  body.values.back() = 1;
  return body;
}

Body measured_by_qhull(const Rows& rows) {
  Context context({.device = "cpu"});
  return {rows.width,
          {rows.values.begin(), rows.values.end()},
          hull_volume(context, rows.view(), {.method = VolumeMethod::exact}).log_volume};
}

/// Adds 500 interior points, crowded towards one vertex, and applies a shear of determinant 1.
Body skewed(Body body) {
  const std::size_t d = body.width;
  const std::size_t vertices = body.count();
  const Rows noise = gaussian(500 + body.width, body.width, 7);
  for (std::size_t i = 0; i < 500; ++i) {
    const double share = 0.5 / (1 + std::exp(2 * noise.values[i * d]));
    for (std::size_t c = 0; c < d; ++c) {
      const double middle =
          (body.values[i * 7 % vertices * d + c] + body.values[i * i % vertices * d + c]) / 2;
      body.values.push_back((1 - share) * body.values[c] + share * middle);
    }
  }
  for (std::size_t i = 0; i < body.count(); ++i) {
    double* row = &body.values[i * d];
    for (std::size_t c = 0; c < d; ++c) {
      for (std::size_t j = c + 1; j < d; ++j)
        row[c] += 0.5 * noise.values[(500 + c) * d + j] * row[j];
    }
  }
  return body;
}

struct Estimate {
  double value;
  double std_error;
  double half_interval;
  double seconds;
};

struct Case {
  std::string name;
  std::function<Estimate(Context&, std::uint64_t seed)> run;
  /// If NaN, the mean over the seeds: a dimension's error bar is about noise, not bias.
  double truth;
};

Case volume_case(const std::string& name, const Body& body) {
  return {"volume " + name,
          [body](Context& context, std::uint64_t seed) {
            const VolumeResult result = hull_volume(
                context, body.view(),
                {.components = all_components, .method = VolumeMethod::monte_carlo, .seed = seed});
            return Estimate{result.log_volume, result.std_error,
                            result.interval[1] - result.log_volume, result.seconds};
          },
          body.log_volume};
}

Case dimension_case(int width, int dimension, Pooling pooling, int k) {
  return {
      fmt::format("dimension {} in {}, {}, k {}", dimension, width, name_of(pooling), k),
      [=](Context& context, std::uint64_t seed) {
        const Rows rows = width == dimension ? gaussian(3000, width, seed)
                                             : manifold(3000, width, dimension, seed);
        const DimensionResult result =
            intrinsic_dimension(context, rows.view(), {.k = k, .pooling = pooling});
        return Estimate{result.value, result.std_error, 1.96 * result.std_error, result.seconds};
      },
      std::nan("")};
}

std::vector<Case> cases() {
  std::vector<Case> all;
  for (const int d : {1, 2, 4, 10, 50}) {
    all.push_back(dimension_case(d, d, Pooling::mean, 20));
    if (d != 2 && d != 10) continue;
    all.push_back(dimension_case(d, d, Pooling::mean, 5));
    all.push_back(dimension_case(32, d, Pooling::harmonic, 60));
    all.push_back(dimension_case(32, d, Pooling::median, 20));
  }
  const std::vector<std::pair<std::string, Body>> bodies{
      {"cube 10", cube(10)},
      {"cross-polytope 30", cross_polytope(30)},
      {"simplex 8", simplex(8)},
      {"simplex 30", simplex(30)},
      {"simplex 6 x cross-polytope 8", product(simplex(6), cross_polytope(8))},
      {"pyramid over cross-polytope 15", pyramid(cross_polytope(15))},
      {"Gaussian cloud 7", measured_by_qhull(gaussian(150, 7, 1))},
      {"curved cloud 6", measured_by_qhull(manifold(300, 6, 3, 1))}};
  for (const auto& [name, body] : bodies) {
    all.push_back(volume_case(name, body));
    // Two hundred runs of the wider skewed bodies would take hours.
    if (body.width <= 16) all.push_back(volume_case(name + ", skewed", skewed(body)));
  }
  return all;
}

/// Prints a line, and says whether the coverage is within two standard errors of 90% or above.
bool calibrate(Context& context, const Case& trial, int seeds) {
  std::vector<Estimate> estimates;
  std::vector<double> values;
  for (int seed = 0; seed < seeds; ++seed) {
    values.push_back(estimates.emplace_back(trial.run(context, seed)).value);
  }
  const detail::Sample sample = detail::describe(values);
  const double truth = std::isnan(trial.truth) ? sample.mean : trial.truth;
  double covered = 0;
  double squares = 0;
  double seconds = 0;
  for (const Estimate& estimate : estimates) {
    covered += std::abs(estimate.value - truth) <= estimate.half_interval ? 1.0 / seeds : 0;
    squares += estimate.std_error * estimate.std_error / seeds;
    seconds += estimate.seconds / seeds;
  }
  fmt::print("{:<46} {:>7.1f}% {:>8.4f} {:>8.4f} {:>8.4f} {:>8.3f}\n", trial.name, 100 * covered,
             sample.mean - truth, std::sqrt(sample.variance), std::sqrt(squares), seconds);
  std::fflush(stdout);
  return covered >= 0.9 - 2 * std::sqrt(0.09 / seeds);
}

}  // namespace
}  // namespace hullscope::bench

int main(int argc, char** argv) try {
  const int seeds = argc > 1 ? std::stoi(argv[1]) : 200;
  hullscope::Context context({.device = argc > 2 ? argv[2] : "auto"});
  fmt::print("{:<46} {:>8} {:>8} {:>8} {:>8} {:>8}\n", "case", "covered", "bias", "spread",
             "claimed", "seconds");
  bool sound = true;
  for (const auto& trial : hullscope::bench::cases()) {
    if (argc > 3 && trial.name.find(argv[3]) == std::string::npos) continue;
    sound &= hullscope::bench::calibrate(context, trial, seeds);
  }
  return sound ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\nusage: hullscope-calibrate [SEEDS [DEVICE [NAME]]]\n", error.what());
  return 2;
}
