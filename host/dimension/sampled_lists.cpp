#include "host/dimension/sampled_lists.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "host/base/statistics.hpp"
#include "host/data/random_rows.hpp"
#include "host/kernels/coordinates.hpp"

namespace hullscope::detail {
namespace {

/// Appends the first `count` entries of the picked lists, which are in back-end memory.
template <class T>
void append_heads(Backend& backend, const T* lists, int k, std::span<const int> picks, int count,
                  std::vector<T>& out) {
  const std::size_t size = backend.batch_size(std::ssize(picks), sizeof(T) * (count + 1));
  for (std::size_t first = 0; first < picks.size(); first += size) {
    Buffer<int> some(backend, std::min(size, picks.size() - first));
    some.upload(picks.subspan(first, some.size()));
    const Buffer<T> heads(backend, some.size() * count);
    backend.launch(GatherRows{lists, sizeof(T), count, k, 1, some.data(), heads.data()},
                   {static_cast<std::int64_t>(some.size())});
    std::ranges::copy(heads.download(), std::back_inserter(out));
  }
}

}  // namespace

SampledLists SampledLists::draw(const Neighbourhoods& survey) {
  SampledLists sample;
  const int k = sample.k = survey.k();
  // Few wide rows, or few long lists, say as much as many short ones.
  const std::int64_t most = std::clamp(65536 / std::max(survey.data->width(), 4 * k), 48, 256);
  const std::int64_t size = std::ssize(survey.dropped);
  const std::int64_t kept = std::ranges::count(survey.dropped, 0);
  const std::int64_t drawn = std::min(size, 2 * most * size / std::max<std::int64_t>(kept, 1));
  for (const std::int64_t item : random_rows(size, drawn, 0)) {
    if (survey.counts(item) && std::ssize(sample.items) < most) sample.items.push_back(item);
  }
  std::ranges::sort(sample.items);
  for (const std::int64_t item : sample.items) sample.rows.push_back(survey.row_of(item));
  survey.in_windows(1, 1, [&](NeighbourLists lists, std::int64_t count) {
    std::vector<int> picks;
    for (const std::int64_t item : sample.items) {
      const std::int64_t place = item - lists.first;
      if (place >= 0 && place < count) picks.push_back(static_cast<int>(place));
    }
    append_heads(survey.backend(), lists.distances, k, picks, k, sample.distances);
    append_heads(survey.backend(), lists.rows, k, picks, 1, sample.nearest);
  });
  sample.distances = survey.items_source->collective().concatenate(std::move(sample.distances));
  sample.nearest = survey.items_source->collective().concatenate(std::move(sample.nearest));
  if (!sample.items.empty()) sample.look_for_a_grid(survey, kept);
  return sample;
}

void SampledLists::look_for_a_grid(const Neighbourhoods& survey, std::int64_t kept) {
  std::vector<double> inverses;
  double exact = 0;
  double rough = 0;
  for (std::size_t i = 0; i < items.size(); ++i) {
    inverses.push_back(1 / survey.dimensions[items[i]]);
    for (int j = 1; j < k; ++j) {
      const double gap = list(i)[j] - list(i)[j - 1];
      exact += gap <= survey.tie_widths[items[i]] ? 1 : 0;
      rough += gap <= mean_gap(i) / 20 ? 1 : 0;
    }
  }
  dimension = 1 / describe(inverses).mean;
  // Clumps of rows are equally far from other rows too, but unlike a grid they leave far less than
  // one row expected within the nearest distance.
  std::vector<double> expected;
  for (std::size_t i = 0; i < items.size(); ++i) {
    expected.push_back(k * std::pow(list(i).front() / list(i).back(), dimension));
  }
  const double within_nearest = quantile(expected, 0.5);
  if (within_nearest < 0.3 || dimension < 0.9) return;
  const double gaps = static_cast<double>(items.size()) * (k - 1);
  ties = exact / gaps;
  // The lists of a small set overlap too much to show what is not chance.
  if (within_nearest < 0.75 || kept < std::max(10 * k, 40)) return;
  if (rough > 0.4 * gaps) tie_share = 1.0 / 20;
  // The inverse estimates of independent rows have the relative variance 1 / (k - 1). If a share
  // of a grid's cells is full, counts are binomial, and their variance is less by that share.
  const double spread = (quantile(inverses, 0.75) - quantile(inverses, 0.25)) / 1.349;
  const double full = 1 - square(spread / quantile(inverses, 0.5)) * (k - 1);
  if (full <= 0.7) return;
  regularity = full;
  tie_share = 1;
}

}  // namespace hullscope::detail
