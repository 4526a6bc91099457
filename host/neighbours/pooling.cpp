#include "host/neighbours/pooling.hpp"

#include <algorithm>
#include <cmath>

#include "host/theory/statistics.hpp"

namespace hullscope::detail {

std::vector<double> without_nans(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values;
}

// Neighbouring rows share distances, so their statistics are correlated.
double independent_items(const Neighbourhoods& survey, const std::vector<double>& statistics,
                         Noise noise) {
  const Sample sample = describe(without_nans(statistics));
  std::vector<double> deviations(survey.data->rows());
  for (std::size_t item = 0; item < survey.size(); ++item) {
    if (!std::isnan(statistics[item])) {
      deviations[survey.row_of(item)] = statistics[item] - sample.mean;
    }
  }
  const std::vector<double> around = survey.average_over_neighbours(deviations);
  double covariance = 0;
  for (std::size_t item = 0; item < survey.size(); ++item) {
    covariance += deviations[survey.row_of(item)] * around[item];
  }
  const auto count = static_cast<double>(sample.count);
  covariance /= count;
  // The share of an item's neighbours that are items too.
  const double share = static_cast<double>(survey.size()) / static_cast<double>(deviations.size());
  // Variance beyond the statistic's own noise is real variation from place to place: neighbours
  // share it, but it is not noise.
  const double own = (square(sample.mean) + sample.variance) / (1 + 1 / noise.relative_variance);
  const double shared_noise = covariance - share * std::max(sample.variance - own, 0.0);
  // Where that variation dominates, the subtraction removes too much, and the floor restores the
  // coverage.
  const double measured =
      shared_noise > 0 ? survey.neighbours.k * shared_noise / sample.variance : 0;
  return count / (1 + std::max(measured, share * (noise.least_inflation - 1)));
}

Pooled pool(const Neighbourhoods& survey, const std::vector<double>& local, Pooling pooling,
            Noise noise) {
  std::vector<double> defined = without_nans(local);
  std::vector<double> inverted = local;
  for (double& value : inverted) value = 1 / value;
  const Sample estimates = describe(defined);
  const Sample inverses = describe(without_nans(inverted));
  Pooled pooled{.mean = estimates.mean, .harmonic = 1 / inverses.mean};

  const double independent = independent_items(survey, inverted, noise);
  if (pooling == Pooling::mean) {
    pooled.value = pooled.mean;
    pooled.std_error = std::sqrt(estimates.variance / independent);
  } else if (pooling == Pooling::harmonic) {
    pooled.value = pooled.harmonic;
    pooled.std_error = square(pooled.harmonic) * std::sqrt(inverses.variance / independent);
  } else {
    // The share of rows below the true median has the standard error 1 / (2 sqrt(rows)).
    const double two_errors = std::min(1 / std::sqrt(independent), 0.5);
    pooled.value = quantile(defined, 0.5);
    pooled.std_error =
        (quantile(defined, 0.5 + two_errors) - quantile(defined, 0.5 - two_errors)) / 4;
  }
  return pooled;
}

std::vector<double> pool_by_k(const Neighbourhoods& survey, Pooling pooling) {
  Backend& backend = survey.backend();
  const NeighbourLists lists = survey.lists();
  const std::int64_t rows = std::ssize(survey.dropped);
  const std::int64_t run_length = std::max<std::int64_t>(32, rows / 4096);
  const std::int64_t runs = divide_up(rows, run_length);
  const std::size_t count = lists.k - 1;
  const bool harmonic = pooling == Pooling::harmonic;
  const Buffer<std::uint8_t> mask(backend, survey.dropped);
  const Buffer<EstimateSum> sums(backend, runs * count);
  const SumEstimatesByK kernel{
      lists, survey.on_device.data(), mask.data(), rows, run_length, harmonic, sums.data()};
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
