// Rows can depend on each other without being near-copies. Strongly augmented views of one item
// have only a narrow gap around them, and the tokens of one sequence have none. One row's list
// cannot show either, but the lists of a whole sample do.
//
// With T_j a row's j-th distance, the steps j log(T_(j+1) / T_j) of independent rows in d
// dimensions are exponential with mean 1 / d, whatever j is. Views show as steps that are far
// longer than that. Sequences show as neighbours that are also near in row order, and are left out
// as in h-block cross-validation (Burman, Chow and Nolan, 1994).

#include "host/search/related_rows.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

#include "host/base/statistics.hpp"
#include "host/data/distinct_numbers.hpp"
#include "host/search/near_copies.hpp"

namespace hullscope::detail {
namespace {

using Groups = std::vector<std::vector<std::int64_t>>;

constexpr std::int64_t list_length = 48;
/// The neighbours beyond a group that show what is usual there.
constexpr std::size_t witnesses = 8;
/// The most rows on either side that count as a row's sequence, which bounds a group's memory.
constexpr std::int64_t longest_reach = 2048;

/// The step after the first `size` rows of a list, which starts with its own row.
double step_after(const HostLists& lists, std::size_t list, std::size_t size) {
  const double* last = &lists.distances[list * lists.k + size - 1];
  return last[0] > 0 ? static_cast<double>(size - 1) * std::log(last[1] / last[0]) : 0;
}

/// The number of views, if most items have the same number, and otherwise 1. The median step after
/// so many rows then stands far above all later ones. Natural clumps vary in size, and do not do
/// that.
std::size_t usual_views(const HostLists& lists, std::size_t most) {
  std::vector<double> steps(lists.rows.size() / lists.k);
  std::vector<double> medians(lists.k);
  for (std::size_t size = 2; size < lists.k; ++size) {
    for (std::size_t i = 0; i < steps.size(); ++i) steps[i] = step_after(lists, i, size);
    medians[size] = quantile(steps, 0.5);
  }
  const auto longest = std::ranges::max_element(medians);
  const auto size = static_cast<std::size_t>(longest - medians.begin());
  if (size > most) return 1;
  // The medians of a small sample are noisy, and must differ by more.
  const double factor = 2 + 8 / std::sqrt(steps.size());
  const double later = *std::max_element(longest + 1, medians.end());
  return later > 0 && *longest > factor * later ? size : 1;
}

/// Each row's number of views, if nearly every row has a step that chance at the set's own
/// dimension does not explain, and otherwise 1. The share of rows with no such step is the chance
/// that a new row starts a clump of its own (Good, 1953): natural clumps leave many.
std::vector<std::size_t> own_views(const HostLists& lists, std::size_t most) {
  const std::size_t count = lists.rows.size() / lists.k;
  std::vector<double> means(count);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t size = most + 1; size < lists.k; ++size) {
      means[i] += step_after(lists, i, size) / static_cast<double>(lists.k - most - 1);
    }
  }
  // A step is 8 times its mean with probability 1 in 3,000.
  const double least = 8 * quantile(means, 0.5);
  std::vector<std::size_t> views(count, 1);
  for (std::size_t i = 0; i < count && least > 0; ++i) {
    double longest = least;
    for (std::size_t size = 2; size <= most; ++size) {
      const double step = step_after(lists, i, size);
      if (step > longest) views[i] = size;
      longest = std::max(longest, step);
    }
  }
  if (10 * std::ranges::count(views, 1) > std::ssize(views)) std::ranges::fill(views, 1);
  return views;
}

/// Adds to each group the nearest rows that are views of the same item.
void add_views(const HostLists& lists, std::int64_t total, Groups& groups) {
  // Groups that are not far more numerous than their rows are classes.
  const auto largest = static_cast<std::size_t>(std::sqrt(total) / 2);
  if (largest < 2 || lists.k < 2 + witnesses) return;
  const std::size_t most = std::min(largest, lists.k - witnesses);
  const std::size_t usual = usual_views(lists, most);
  const std::vector<std::size_t> views =
      usual > 1 ? std::vector(groups.size(), usual) : own_views(lists, std::min(most, lists.k / 3));
  for (std::size_t i = 0; i < groups.size(); ++i) {
    std::copy_n(&lists.rows[i * lists.k], views[i], std::back_inserter(groups[i]));
    groups[i] = DistinctNumbers(groups[i]).distinct;
  }
}

/// How far apart in row order two rows must be to be independent, or 0 if any two are.
std::int64_t sequence_reach(const HostLists& lists, std::span<const std::int64_t> rows,
                            std::int64_t total, const Groups& groups) {
  // Band b counts the neighbours that are from 2^b up to 2^(b + 1) rows away.
  std::array<double, 64> bands{};
  double seen = 0;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    std::size_t taken = 0;
    for (const std::int64_t row : std::span(lists.rows).subspan(i * lists.k, lists.k)) {
      if (std::ranges::binary_search(groups[i], row)) continue;
      ++bands[std::bit_width(std::uint64_t(std::abs(row - rows[i]))) - 1];
      ++seen;
      if (++taken == witnesses) break;
    }
  }
  // The bands that have at least 4 times their share, and too many for chance, end at `end`.
  int end = 0;
  for (int band = 0; (std::int64_t{4} << band) < total; ++band) {
    const double expected = std::ldexp(2 * seen / static_cast<double>(total), band);
    if (bands[band] >= std::max(4 * expected, 12.0)) end = band + 1;
  }
  // Rows that are stored class by class have near neighbours in row order too, and a new row does
  // belong to one of their classes. But a class holds many of its rows' neighbours, and the rows
  // next in order are no likelier than those somewhat farther on.
  const auto before = [&](int band) { return std::reduce(bands.begin(), bands.begin() + band); };
  const bool classes = end > 3 && 4 * before(end) > seen &&
                       before(end - 3) / (1 - std::ldexp(1, 3 - end)) < 1.6 * bands[end - 3];
  return end == 0 || classes ? 0 : std::min({std::int64_t{1} << end, total / 64, longest_reach});
}

/// Adds the rows within `reach` of each group's rows. They come in aligned blocks, so that sampled
/// rows that are close in order have the same ones.
void add_sequences(std::int64_t reach, std::span<const std::int64_t> rows, std::int64_t total,
                   Groups& groups) {
  for (std::size_t i = 0; i < groups.size(); ++i) {
    // A row with very many copies, such as padding, has no sequence in common with them.
    const bool few = 3 * reach * std::ssize(groups[i]) <= total / 8;
    for (const std::int64_t row : few ? groups[i] : std::vector{rows[i]}) {
      const std::int64_t block = row / reach * reach;
      const std::int64_t end = std::min(block + 2 * reach, total);
      for (std::int64_t near = std::max<std::int64_t>(block - reach, 0); near < end; ++near) {
        groups[i].push_back(near);
      }
    }
    groups[i] = DistinctNumbers(groups[i]).distinct;
  }
}

}  // namespace

Groups related_rows(const Dataset& data, const NeighbourSearch& search,
                    std::span<const std::int64_t> rows) {
  if (rows.empty()) return {};
  const auto length = static_cast<int>(std::min(list_length, data.rows()));
  const HostLists lists = search.lists_of(replica(data, rows, "the sampled rows"), length);
  Groups groups = find_sampled_copies(data, search, rows, lists).groups;
  add_views(lists, data.rows(), groups);
  const std::int64_t reach = sequence_reach(lists, rows, data.rows(), groups);
  if (reach > 0) add_sequences(reach, rows, data.rows(), groups);
  return groups;
}

}  // namespace hullscope::detail
