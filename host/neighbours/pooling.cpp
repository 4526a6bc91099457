#include "host/neighbours/pooling.hpp"

#include <algorithm>
#include <cmath>

#include "host/backend/buffer.hpp"

#include "host/theory/statistics.hpp"

namespace hullscope::detail {
namespace {

/// Neighbouring rows share distances, so their estimates are correlated. This is the factor by
/// which that inflates the variance of a pooled value.
double variance_inflation(Backend& backend, NeighbourLists lists, const std::vector<double>& local,
                          const Sample& inverses) {
  std::vector<double> deviations(local.size());
  for (std::size_t row = 0; row < local.size(); ++row) {
    if (!std::isnan(local[row])) deviations[row] = 1 / local[row] - inverses.mean;
  }
  const std::vector<double> around = average_over_neighbours(backend, lists, deviations);
  double covariance = 0;
  for (std::size_t row = 0; row < local.size(); ++row) covariance += deviations[row] * around[row];
  covariance /= static_cast<double>(inverses.count);
  // An inverse estimate is a mean of k - 1 exponential numbers, which fixes its noise. Variance
  // beyond that is real variation from place to place: neighbours share it, but it is not noise.
  const double noise = (square(inverses.mean) + inverses.variance) / lists.k;
  const double shared_noise = covariance - std::max(inverses.variance - noise, 0.0);
  // Where that variation dominates, the subtraction removes too much; bench/calibrate.cpp shows
  // that this floor restores the coverage.
  constexpr double least_inflation = 1.6;
  return shared_noise > 0
             ? std::max(1 + lists.k * shared_noise / inverses.variance, least_inflation)
             : least_inflation;
}

}  // namespace

std::vector<double> average_over_neighbours(Backend& backend, NeighbourLists lists,
                                            const std::vector<double>& values) {
  const Buffer<double> uploaded(backend, values);
  const Buffer<double> averages(backend, values.size());
  backend.launch(AverageOverNeighbours{lists, uploaded.data(), averages.data()},
                 {std::ssize(values)});
  return averages.download();
}

void pool(Backend& backend, NeighbourLists lists, const std::vector<double>& local,
          DimensionResult& result) {
  std::vector<double> defined = local;
  std::erase_if(defined, [](double value) { return std::isnan(value); });
  std::vector<double> inverted = defined;
  for (double& value : inverted) value = 1 / value;
  const Sample estimates = describe(defined);
  const Sample inverses = describe(inverted);
  result.mean = estimates.mean;
  result.harmonic = 1 / inverses.mean;

  const double independent_rows =
      static_cast<double>(estimates.count) / variance_inflation(backend, lists, local, inverses);
  if (result.pooling == Pooling::mean) {
    result.value = result.mean;
    result.std_error = std::sqrt(estimates.variance / independent_rows);
  } else if (result.pooling == Pooling::harmonic) {
    result.value = result.harmonic;
    result.std_error = square(result.harmonic) * std::sqrt(inverses.variance / independent_rows);
  } else {
    // The share of rows below the true median has the standard error 1 / (2 sqrt(rows)).
    const double two_errors = std::min(1 / std::sqrt(independent_rows), 0.5);
    result.value = quantile(defined, 0.5);
    result.std_error =
        (quantile(defined, 0.5 + two_errors) - quantile(defined, 0.5 - two_errors)) / 4;
  }
}

std::vector<double> pool_by_k(Backend& backend, NeighbourLists lists,
                              const LocalEstimate* estimates,
                              const std::vector<std::uint8_t>& dropped, Pooling pooling) {
  const std::int64_t rows = std::ssize(dropped);
  const std::int64_t run_length = std::max<std::int64_t>(32, rows / 4096);
  const std::int64_t runs = divide_up(rows, run_length);
  const std::size_t count = lists.k - 1;
  const bool harmonic = pooling == Pooling::harmonic;
  const Buffer<std::uint8_t> mask(backend, dropped);
  const Buffer<EstimateSum> sums(backend, runs * count);
  const SumEstimatesByK kernel{lists,      estimates, mask.data(), rows,
                               run_length, harmonic,  sums.data()};
  backend.launch(kernel, {runs, kernel.scratch_bytes(), lists.k});

  const std::vector<EstimateSum> parts = sums.download();
  std::vector<double> pooled(count);
  for (std::size_t i = 0; i < count; ++i) {
    EstimateSum total;
    for (std::size_t part = i; part < parts.size(); part += count) {
      total.sum += parts[part].sum;
      total.count += parts[part].count;
    }
    pooled[i] = harmonic ? total.count / total.sum : total.sum / total.count;
  }
  return pooled;
}

}  // namespace hullscope::detail
