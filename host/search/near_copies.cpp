// Near-copies are rows that stand for one item: it was embedded twice, stored in two precisions, or
// augmented. In d dimensions the ratio T_(j + 1) / T_j of a row's neighbour distances exceeds r
// with probability r^(-j d), so such a group is set apart by a gap that chance cannot explain.
// Every row offers a gap, so chance is judged for all of them together, by Benjamini and Hochberg's
// (1995) step-up procedure.
//
// Real data has clumps that chance does not explain either, so a gap must also be wide: tenfold,
// or less where it is the rule among the rows, and more around a group that is large beside the
// number of groups. Ten tight classes of 500 rows are data, and 500 rows in ten views are not.
// However wide its gap, a group is data if it is the body of the set, as it is beside a few fill
// values, or if it resolves a dimension of its own. Only jitter at the level of rounding overrules
// that. Many large groups are judged together, because clusters vary in their spread.

#include "host/search/near_copies.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "host/base/statistics.hpp"

namespace hullscope::detail {
namespace {

/// The ratio that sets a group apart when few rows are in groups.
constexpr double rare_gap_ratio = 10;
/// Near-copies are common if this share of the rows have them.
constexpr double common_share = 0.4;
/// A group of this many rows is large.
constexpr std::int64_t large_size = 32;
/// The share of the groups that may be due to chance, when groups are few.
constexpr double false_discovery_rate = 1e-3;

/// Whether a group may be copies though few rows have any. A few outliers that lie together have a
/// wide gap too, but they are no nearer to each other than ordinary neighbours, at `reach`, are.
bool is_rare_group(const Gap& gap, double reach) {
  return gap.outer >= rare_gap_ratio * gap.inner && least_gap_ratio * gap.inner <= reach;
}

/// The chance of a gap in a set that has few copies, so that its dimension is known. From a remote
/// pair, all other rows are nearly equally far, which its own list mistakes for a high dimension.
double chance_in(const Gap& gap, const SetScale& set) {
  const auto others = static_cast<double>(gap.size - 1);
  return std::max(gap.chance, std::pow(gap.inner / gap.outer, others * set.dimension));
}

/// The least ratio of a gap around `size` copies of one item, in a set of this many items.
double least_ratio_for(double size, double items) { return 40 * size / items; }

/// If large groups are common, and the typical one is a cluster, this is the ratio that a large
/// group needs to stand out from the clusters. Otherwise it is 0. The rows in no group are then in
/// looser clusters, so they do not count as items.
double ratio_among_clusters(std::span<const WeightedGap> gaps, const SetScale& set) {
  // A typical group that is tighter than this is no cluster, however large it is.
  constexpr double tightest_clusters = 100;
  double members = 0;
  double log_sizes = 0;
  double log_ratios = 0;
  for (const WeightedGap& gap : gaps) {
    if (gap.size < large_size || gap.inner == 0 || may_be_body(gap, set.rows)) continue;
    members += gap.weight;
    log_sizes += gap.weight * std::log(gap.size);
    log_ratios += gap.weight * std::log(gap.outer / gap.inner);
  }
  const auto rows = static_cast<double>(set.rows);
  if (members < common_share * rows) return 0;
  const double size = std::exp(log_sizes / members);
  const double ratio = std::exp(log_ratios / members);
  return ratio < std::min(least_ratio_for(size, rows / size), tightest_clusters) ? 30 * ratio : 0;
}

/// A number for each count of bits in a group's size.
using BySize = std::array<double, 64>;

int bits(const Gap& gap) { return std::bit_width(std::uint64_t(gap.size)); }

/// The items that merging the groups of up to `largest` rows would leave, as a group of each size
/// sees them. Groups over 16 times as large are classes, within which a group's peers are still
/// distinct, and small groups may lie within larger ones.
BySize items_left(std::span<const WeightedGap> gaps, std::int64_t rows, std::int64_t largest) {
  BySize members{};
  BySize counts{};
  for (const WeightedGap& gap : gaps) {
    if (gap.size > largest) continue;
    members[bits(gap)] += gap.weight;
    counts[bits(gap)] += gap.weight / static_cast<double>(gap.size);
  }
  BySize items{};
  for (std::size_t own = 0; own < items.size(); ++own) {
    auto single = static_cast<double>(rows);
    for (std::size_t other = std::min(own + 4, items.size() - 1); other > 0; --other) {
      const double taken = std::min(members[other], single);
      if (taken > 0) items[own] += counts[other] * taken / members[other];
      single -= taken;
    }
    items[own] += single;
  }
  return items;
}

/// For each gap, whether its group's size and spread allow it to be one item rather than data.
std::vector<std::uint8_t> may_be_items(std::span<const WeightedGap> gaps, const SetScale& set) {
  // The rows in groups of each size, and those of them in groups with a dimension of their own.
  BySize members{};
  BySize resolved{};
  // The reach of a group that has most of the rows.
  double body_reach = 0;
  for (const WeightedGap& gap : gaps) {
    members[bits(gap)] += gap.weight;
    if (gap.spread == Spread::manifold) resolved[bits(gap)] += gap.weight;
    if (2 * gap.size >= set.rows) body_reach = std::max(body_reach, gap.inner);
  }
  // A group within the body is judged as if no far rows had put a gap around the body.
  const BySize all_merged = items_left(gaps, set.rows, set.rows);
  const BySize within_body = items_left(gaps, set.rows, (set.rows - 1) / 2);
  const auto items_beside = [&](const Gap& gap) {
    return (gap.outer <= body_reach ? within_body : all_merged)[bits(gap)];
  };
  const auto is_body = [&](const WeightedGap& gap) {
    const bool outnumbers = static_cast<double>(gap.size) > items_beside(gap);
    return gap.spread != Spread::rounding && may_be_body(gap, set.rows) &&
           (outnumbers || 2 * gap.size >= set.rows);
  };
  // Beside a body, rows that share a fill value have a gap too, but lie as far apart as any others.
  const double widest = std::ranges::any_of(gaps, is_body) ? set.reach / least_gap_ratio : infinity;
  const double large_ratio = ratio_among_clusters(gaps, set);
  std::vector<std::uint8_t> allowed;
  for (const WeightedGap& gap : gaps) {
    const auto size = static_cast<double>(gap.size);
    const double groups = items_beside(gap);
    const double ratio =
        std::max(least_ratio_for(size, groups), gap.size >= large_size ? large_ratio : 0);
    const bool wide = groups >= std::min(size, 32.0) && gap.outer >= ratio * gap.inner;
    // One group shows its dimension only roughly, so those of like size are judged together.
    const bool resolves =
        gap.spread != Spread::rounding && 2 * resolved[bits(gap)] > members[bits(gap)];
    allowed.push_back(wide && !resolves && !is_body(gap) && gap.inner <= widest ? 1 : 0);
  }
  return allowed;
}

/// Gaps that chance does not explain, and the share of the rows that they speak for.
struct Discoveries {
  std::vector<WeightedGap> gaps;
  double share = 0;
  /// The largest chance among them.
  double level = -1;

  /// A weighted quantile of one of the gaps' distances.
  double quantile(double Gap::*distance, double part, double rows) {
    std::ranges::sort(gaps, {}, distance);
    double left = part * share * rows;
    for (const WeightedGap& gap : gaps) {
      left -= gap.weight;
      if (left <= 0) return gap.*distance;
    }
    return gaps.back().*distance;
  }
};

/// The step-up procedure. Where many rows have a gap, a
/// larger share may be due to chance, because the size of the jitter then tells those apart.
Discoveries discover(std::vector<WeightedGap> gaps, double rows) {
  // No step's level is above this, so the many gaps that are likelier need not be sorted.
  double all = 0;
  for (const WeightedGap& gap : gaps) all += gap.weight / rows;
  const double highest = 1.01 * all * std::max(false_discovery_rate, all / 4);
  std::erase_if(gaps, [&](const Gap& gap) { return gap.chance > highest; });
  std::ranges::sort(gaps, {}, &Gap::chance);
  Discoveries found;
  double share = 0;
  double seen = 0;
  for (const WeightedGap& gap : gaps) {
    share += gap.weight / rows;
    // A few chance pairs are a large share of a small set, but they are not many.
    const double rate = ++seen > 10 ? share / 4 : 0;
    if (gap.chance > share * std::max(false_discovery_rate, rate)) continue;
    found.share = share;
    found.level = gap.chance;
  }
  std::erase_if(gaps, [&](const Gap& gap) { return gap.chance > found.level; });
  found.gaps = std::move(gaps);
  return found;
}

}  // namespace

SetScale SetScale::of(std::int64_t rows, std::span<const double> reach,
                      std::span<const double> dimensions) {
  const double dimension = finite_median(dimensions);
  return {rows, finite_median(reach), dimension > 1 ? dimension : 1};
}

bool is_certain(const Gap& gap, const SetScale& set) {
  if (!is_rare_group(gap, set.reach)) return false;
  // One short list bounds the dimension only loosely, so the set's own may say more.
  const double least_dimension = std::clamp(0.9 * set.dimension, 1.0, 2.0);
  const double chance =
      std::min(chance_in(gap, set), std::pow(gap.inner / gap.outer, least_dimension));
  return chance * static_cast<double>(set.rows) <= false_discovery_rate;
}

CopyVerdict judge_gaps(std::span<const WeightedGap> gaps, const SetScale& set) {
  const auto count = static_cast<double>(set.rows);
  CopyVerdict verdict{may_be_items(gaps, set)};
  std::vector<WeightedGap> wide;
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    if (verdict.copies[i] != 0) wide.push_back(gaps[i]);
  }
  Discoveries found = discover(wide, count);
  const bool common = found.share >= common_share;
  if (!common) {
    std::erase_if(wide, [&](const Gap& gap) { return !is_rare_group(gap, set.reach); });
    for (Gap& gap : wide) gap.chance = chance_in(gap, set);
    found = discover(std::move(wide), count);
  }
  double jitter = 0;
  SetScale distinct = set;
  if (!found.gaps.empty()) {
    // Tukey's fence, on a log scale, bounds the jitter. Rows that are close by chance lie beyond
    // it.
    const double lower = found.quantile(&Gap::inner, 0.25, count);
    const double upper = found.quantile(&Gap::inner, 0.75, count);
    jitter = upper * std::min(1.1 * upper / lower, 3.0);
  }
  if (common) {
    // The lists may hold nothing but copies, so the gaps show how far apart distinct rows are.
    const double spacing = found.quantile(&Gap::outer, 0.5, count);
    distinct.reach = std::max(set.reach, spacing);
    verdict.radius = std::min(jitter, spacing / 2);
  }
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    const Gap& gap = gaps[i];
    const bool typical = gap.inner <= jitter && (common || is_rare_group(gap, set.reach)) &&
                         (common ? gap.chance : chance_in(gap, set)) <= found.level;
    if (!typical && !is_certain(gap, distinct)) verdict.copies[i] = 0;
  }
  return verdict;
}

SampledCopies find_sampled_copies(const Dataset& data, const NeighbourSearch& search,
                                  std::span<const std::int64_t> rows, const HostLists& nearest) {
  const double weight = static_cast<double>(data.rows()) / static_cast<double>(rows.size());
  const auto length = static_cast<std::int64_t>(nearest.k);
  const LargeGroups large = find_large_groups(data, search, {}, rows, nearest.reach(), length);
  std::vector<WeightedGap> gaps;
  std::vector<std::size_t> owners;
  std::vector<double> dimensions;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double* others = &nearest.distances[i * length] + 1;
    if (length > 2)
      dimensions.push_back(1 / std::log2(others[length - 2] / others[(length - 3) / 2]));
    // Groups may nest, as when each view of a row is stored in two precisions.
    for (Gap gap = widest_gap(others, length - 1); gap.size > 0;
         gap = widest_gap(others, length - 1, gap.size - 1)) {
      gaps.push_back({gap, weight});
      owners.push_back(i);
    }
    if (large.of_seed[i] < 0 || large.groups[large.of_seed[i]].gap.inner == 0) continue;
    const LargeGroup& group = large.groups[large.of_seed[i]];
    gaps.push_back({group.gap, weight, group.spread});
    owners.push_back(i);
  }
  const CopyVerdict verdict =
      judge_gaps(gaps, SetScale::of(data.rows(), nearest.reach(), dimensions));

  SampledCopies found{std::vector<std::vector<std::int64_t>>(rows.size()),
                      std::vector<double>(rows.size())};
  std::vector<std::int64_t> sizes(rows.size());
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    if (verdict.copies[i] != 0) sizes[owners[i]] = std::max(sizes[owners[i]], gaps[i].size);
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const LargeGroup* group = large.of_seed[i] < 0 ? nullptr : &large.groups[large.of_seed[i]];
    if (group != nullptr && (sizes[i] == group->gap.size || group->gap.inner <= verdict.radius)) {
      found.groups[i] = group->rows;
      found.radii[i] = group->gap.inner;
      continue;
    }
    for (std::int64_t j = 0; j < length; ++j) {
      const double distance = nearest.distances[i * length + j];
      if (j >= sizes[i] && distance > verdict.radius) break;
      found.groups[i].push_back(nearest.rows[i * length + j]);
      found.radii[i] = distance;
    }
    // Earlier exact copies may have filled the list.
    if (std::ranges::count(found.groups[i], rows[i]) == 0) found.groups[i].push_back(rows[i]);
    std::ranges::sort(found.groups[i]);
  }
  return found;
}

}  // namespace hullscope::detail
