#include "host/dimension/pooling.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/base/statistics.hpp"

namespace hullscope::detail {

std::vector<double> without_nans(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values;
}

namespace {

// Neighbouring rows share distances, so their statistics are correlated.
double independent_items(const Neighbourhoods& survey, std::vector<double> statistics,
                         const SampleMoments& sample, Noise noise) {
  std::vector<double> deviations = std::move(statistics);
  for (double& value : deviations) value = std::isnan(value) ? 0 : value - sample.mean;
  const std::vector<double> around = survey.average_over_neighbours(deviations);
  double covariance = 0;
  for (std::size_t item = 0; item < survey.size(); ++item) {
    covariance += deviations[item] * around[item];
  }
  const auto count = static_cast<double>(sample.count);
  covariance /= count;
  // The share of an item's neighbours that are items too.
  const double share =
      static_cast<double>(survey.size()) / static_cast<double>(survey.data->rows());
  // Variance beyond the statistic's own noise is real variation from place to place: neighbours
  // share it, but it is not noise.
  const double own = (square(sample.mean) + sample.variance) / (1 + 1 / noise.relative_variance);
  const double shared_noise = covariance - share * std::max(sample.variance - own, 0.0);
  // Where that variation dominates, the subtraction removes too much, and the floor restores the
  // coverage.
  const double measured = shared_noise > 0 ? survey.k() * shared_noise / sample.variance : 0;
  return count / (1 + std::max(measured, share * (noise.least_inflation - 1)));
}

}  // namespace

double independent_items(const Neighbourhoods& survey, std::vector<double> statistics,
                         Noise noise) {
  const SampleMoments sample = describe_without_nans(statistics);
  return independent_items(survey, std::move(statistics), sample, noise);
}

Pooled pool(const Neighbourhoods& survey, std::vector<double> local, Pooling pooling,
            std::optional<Noise> noise) {
  std::vector<double> defined;
  if (pooling == Pooling::median) defined = without_nans(local);
  const SampleMoments estimates = describe_without_nans(local);
  std::vector<double> inverted = std::move(local);
  for (double& value : inverted) value = 1 / value;
  const SampleMoments inverses = describe_without_nans(inverted);
  Pooled pooled{.mean = estimates.mean, .harmonic = 1 / inverses.mean};

  const double independent =
      noise ? independent_items(survey, std::move(inverted), inverses, *noise) : 1;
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
  if (!noise) pooled.std_error = not_a_number;
  return pooled;
}

std::vector<double> pool_by_k(const Neighbourhoods& survey, Pooling pooling) {
  Backend& backend = survey.backend();
  const std::int64_t run_length = std::max<std::int64_t>(32, std::ssize(survey.dropped) / 4096);
  const std::size_t count = survey.k() - 1;
  const bool harmonic = pooling == Pooling::harmonic;
  // The sums, and then the counts.
  std::vector<double> totals(2 * count);
  const std::size_t bytes = sizeof(double) + sizeof(EstimateSum) * count / run_length;
  std::vector<double> kept_widths;
  if (std::ranges::count(survey.dropped, 1) > 0)
    kept_widths = survey.unless_dropped(survey.tie_widths, -1);
  const std::span<const double> widths = kept_widths.empty() ? survey.tie_widths : kept_widths;
  survey.in_windows(bytes, run_length, [&](NeighbourLists lists, std::int64_t rows) {
    const std::int64_t runs = divide_up(rows, run_length);
    Buffer<double> uploaded(backend, rows);
    uploaded.upload(widths.subspan(lists.first, rows));
    const Buffer<EstimateSum> sums(backend, runs * count);
    const SumEstimatesByK kernel{lists, uploaded.data(), rows, run_length, harmonic, sums.data()};
    backend.launch(kernel, {runs, kernel.scratch_bytes(), lists.k});
    const std::vector<EstimateSum> parts = sums.download();
    for (std::size_t run = 0; run < parts.size(); run += count) {
      for (std::size_t i = 0; i < count; ++i) {
        totals[i] += parts[run + i].sum;
        totals[count + i] += parts[run + i].count;
      }
    }
  });
  totals = survey.items_source->collective().sum(std::move(totals));
  std::vector<double> pooled(count);
  for (std::size_t i = 0; i < count; ++i) {
    pooled[i] = harmonic ? totals[count + i] / totals[i] : totals[i] / totals[count + i];
  }
  return pooled;
}

}  // namespace hullscope::detail
