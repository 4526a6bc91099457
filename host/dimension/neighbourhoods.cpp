#include "host/dimension/neighbourhoods.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "host/kernels/coordinates.hpp"
#include "host/search/large_groups.hpp"

namespace hullscope::detail {
namespace {

/// The weights of `CoarseRounding`, if the values are as short as half precision's. A distance
/// feels only the rounding along its own direction, in which each column has about its share of the
/// extent.
std::vector<double> half_precision_weights(const Dataset& data) {
  std::vector<double> weights;
  if (data.digits() != 8 && data.digits() != 11) return weights;
  for (const Column& column : data.columns()) {
    const double share =
        column.roundoff > 0 && column.deviation > 0 ? column.deviation / data.extent() : 0;
    weights.push_back(std::ldexp(6 * share, -data.digits()));
  }
  return weights;
}

/// Whether ties explain the gaps within the coarse width. By chance, at most half of the gaps
/// within twice that width would be, and far fewer if k is large.
bool has_coarse_ties(std::span<const std::uint8_t> marks, int k) {
  const auto count = [&](std::uint8_t mark) {
    return std::ranges::count_if(marks, [mark](std::uint8_t own) { return (own & mark) != 0; });
  };
  return (count(list_mark::within_coarse_width) - 3 * count(list_mark::near_coarse_width)) *
             (k - 1) >
         16;
}

/// Appends the `signs` of a block's marked rows.
void append_signs(Backend& backend, std::span<const std::uint8_t> marks, const RepeatSigns* signs,
                  std::vector<RepeatSigns>& out) {
  std::vector<int> picks;
  for (int row = 0; row < std::ssize(marks); ++row) {
    if ((marks[row] & list_mark::has_signs) != 0) picks.push_back(row);
  }
  if (picks.empty()) return;
  const Buffer<int> uploaded(backend, picks);
  const Buffer<RepeatSigns> picked(backend, picks.size());
  constexpr int words = sizeof(RepeatSigns) / 8;
  backend.launch(GatherRows{signs, 8, words, words, 1, uploaded.data(), picked.data()},
                 {std::ssize(picks)});
  out.resize(out.size() + picks.size());
  backend.copy(&out[out.size() - picks.size()], picked.data(), sizeof(RepeatSigns) * picks.size());
}

void drop(Neighbourhoods& survey, std::int64_t row, std::int64_t twin) {
  if (survey.dropped[row] != 0 || twin >= row) return;
  survey.dropped[row] = 1;
  survey.twins.emplace_back(row, twin);
}

/// Drops the rows that have an earlier row within the survey's `radius`, and says whether there
/// were any. A row with more repeats than its list holds may take several calls, with new lists
/// between them.
bool drop_within_radius(Neighbourhoods& survey) {
  if (survey.radius > survey.signs_radius) survey.estimate(*survey.data);
  const std::size_t before = survey.twins.size();
  for (const RepeatSigns& signs : survey.signs) {
    if (signs.earlier_distance <= survey.radius) drop(survey, signs.row, signs.earlier_row);
  }
  return survey.twins.size() > before;
}

/// Drops all but the first row of each group of near-copies, and says whether there were any.
bool drop_near_copies(Neighbourhoods& survey, const NeighbourSearch& search) {
  std::vector<WeightedGap> gaps;
  std::vector<const RepeatSigns*> owners;
  for (const RepeatSigns& signs : survey.signs) {
    if (survey.dropped[signs.row] != 0 || signs.gap.size == 0) continue;
    gaps.push_back({signs.gap});
    owners.push_back(&signs);
  }
  // The first row of a group that fills its lists has no earlier row in its own.
  std::vector<std::int64_t> seeds;
  std::vector<double> reach;
  for (std::int64_t row = 0; row < std::ssize(survey.dropped); ++row) {
    if ((survey.marks[row] & list_mark::first_of_list) == 0 || survey.dropped[row] != 0) continue;
    seeds.push_back(row);
    reach.push_back(survey.kth_distances[row]);
  }
  const LargeGroups large =
      find_large_groups(*survey.data, search, survey.dropped, seeds, reach, survey.k() + 1);
  for (const LargeGroup& group : large.groups) {
    gaps.push_back({group.gap, static_cast<double>(group.gap.size), group.spread});
  }
  if (gaps.empty()) return false;
  const CopyVerdict verdict = judge_gaps(gaps, survey.scale());

  const std::size_t before = survey.twins.size();
  const auto widen = [&](std::int64_t first, const Gap& gap) {
    // Another copy may lie a little farther out than those that were seen.
    double& radius = survey.group_radii[first];
    radius = std::max(radius, gap.inner * std::min(std::sqrt(gap.outer / gap.inner), 3.0));
  };
  // A group's rows see slightly different gaps, and one that passes speaks for them all.
  std::unordered_map<std::int64_t, std::int64_t> passed;
  for (std::size_t i = 0; i < owners.size(); ++i) {
    if (verdict.copies[i] == 0) continue;
    const std::int64_t first = owners[i]->first_in_gap;
    passed[first] = std::max(passed[first], gaps[i].size);
    widen(first, gaps[i]);
  }
  for (std::size_t i = 0; i < owners.size(); ++i) {
    const auto group = passed.find(owners[i]->first_in_gap);
    if (group != passed.end() && gaps[i].size <= group->second) {
      drop(survey, owners[i]->row, group->first);
    }
  }
  for (std::size_t i = 0; i < large.groups.size(); ++i) {
    if (verdict.copies[owners.size() + i] == 0) continue;
    const LargeGroup& group = large.groups[i];
    for (const std::int64_t row : group.rows) drop(survey, row, group.rows.front());
    widen(group.rows.front(), group.gap);
  }
  survey.radius = std::max(survey.radius, verdict.radius);
  drop_within_radius(survey);
  return survey.twins.size() > before;
}

/// The kept rows that have a dropped one among their neighbours.
std::vector<std::uint8_t> stale_rows(const Neighbourhoods& survey) {
  const std::vector<double> share =
      survey.average_over_neighbours({survey.dropped.begin(), survey.dropped.end()});
  std::vector<std::uint8_t> stale(survey.size());
  for (std::size_t row = 0; row < stale.size(); ++row) {
    stale[row] = survey.dropped[row] == 0 && share[row] > 0 ? 1 : 0;
  }
  return stale;
}

/// What launch(lists, their number, out) writes for each item.
template <class T>
std::vector<T> for_each_item(const Neighbourhoods& survey, auto launch) {
  std::vector<T> values = large_vector<T>(survey.neighbours.queries().count);
  survey.in_windows(sizeof(T), 1, [&](NeighbourLists lists, std::int64_t count) {
    const Buffer<T> out(survey.backend(), count);
    launch(lists, count, out.data());
    survey.backend().copy(&values[lists.first - survey.neighbours.queries().first], out.data(),
                          sizeof(T) * count);
  });
  return survey.items_source->collective().concatenate(std::move(values));
}

}  // namespace

Neighbourhoods::Neighbourhoods(const Dataset& data, const Dataset& items, NeighbourStore lists)
    : data(&data),
      items_source(items.source()),
      neighbours(std::move(lists)),
      dropped(items.rows()),
      distinct_rows(data.rows()) {}

void Neighbourhoods::in_windows(
    std::size_t bytes, std::int64_t unit,
    const std::function<void(NeighbourLists, std::int64_t)>& use) const {
  const Range own = neighbours.queries();
  const std::int64_t size = unit * backend().batch_size(divide_up(own.count, unit),
                                                        unit * (bytes + neighbours.window_bytes()));
  for (std::int64_t first = own.first; first < own.end(); first += size) {
    const std::int64_t count = std::min(size, own.end() - first);
    use(neighbours.window({first, count}).lists, count);
  }
}

void Neighbourhoods::estimate(const Dataset& items, std::optional<bool> ties) {
  std::vector<double> roundoff;
  double largest_rounding = 0;
  for (const Column& column : data->columns()) {
    roundoff.push_back(column.roundoff);
    largest_rounding = std::hypot(largest_rounding, column.roundoff * column.magnitude);
  }
  const Buffer<double> column_roundoff(backend(), roundoff);
  const std::vector<double> weights = half_precision_weights(*data);
  const Buffer<double> coarse_weights(backend(), weights);
  // Six decimal digits leave no trace in the bits, but a gap this small means an estimate above
  // 10,000. The rest is for the step to the neighbour, whose values round too.
  double step = 0;
  for (std::size_t c = 0; c < weights.size(); ++c) {
    if (weights[c] > 0)
      step = std::hypot(step, weights[c] * data->columns()[c].deviation / data->extent());
  }
  const auto run = [&](bool with_ties) {
    coarse_ties = with_ties;
    signs_radius = radius;
    signs.clear();
    marks.resize(items.own().count);
    const auto reals = {&dimensions, &kth_distances, &tie_widths};
    for (std::vector<double>* values : reals) *values = large_vector<double>(marks.size());
    const std::size_t bytes = 4 * (3 * sizeof(double) + sizeof(RepeatSigns));
    items.in_slices(bytes + neighbours.window_bytes(), [&](const RowBlock& block) {
      const std::size_t count = block.count;
      const std::size_t first = block.first - items.own().first;
      const NeighbourStore::Window window = neighbours.window({block.first, block.count});
      const Buffer<double> found(backend(), 3 * count);
      const Buffer<std::uint8_t> marked(backend(), count);
      const Buffer<RepeatSigns> all_signs(backend(), count);
      const EstimateLocalDimension kernel{
          block,
          window.lists,
          column_roundoff.data(),
          largest_rounding,
          {coarse_weights.data(), 1e-4 + step, coarse_ties},
          radius,
          {found.data(), found.data() + count, found.data() + 2 * count, marked.data(),
           all_signs.data()}};
      backend().launch(kernel, {block.count, kernel.scratch_bytes()});
      for (const double* from = found.data(); std::vector<double> * values : reals) {
        backend().copy_later(&(*values)[first], from, sizeof(double) * count);
        from += count;
      }
      backend().copy(&marks[first], marked.data(), count);
      append_signs(backend(), std::span(marks).subspan(first, count), all_signs.data(), signs);
    });
    Collective& collective = items.collective();
    for (std::vector<double>* values : reals) *values = collective.concatenate(std::move(*values));
    marks = collective.concatenate(std::move(marks));
    signs = collective.concatenate(std::move(signs));
  };
  run(ties.value_or(false));
  if (!ties && has_coarse_ties(marks, k())) run(true);
}

SetScale Neighbourhoods::scale() const {
  const std::int64_t kept = std::ranges::count(dropped, 0);
  if (kept == std::ssize(dropped)) return SetScale::of(kept, kth_distances, dimensions);
  return SetScale::of(kept, unless_dropped(kth_distances, not_a_number),
                      unless_dropped(dimensions, not_a_number));
}

std::vector<double> Neighbourhoods::unless_dropped(std::vector<double> values,
                                                   double otherwise) const {
  for (std::size_t item = 0; item < size(); ++item) {
    values[item] = dropped[item] != 0 ? otherwise : values[item];
  }
  return values;
}

std::vector<DistanceProfile> Neighbourhoods::profiles() const {
  return for_each_item<DistanceProfile>(
      *this, [&](NeighbourLists lists, std::int64_t count, DistanceProfile* out) {
        backend().launch(ProfileDistances{lists, out}, {count});
      });
}

std::vector<double> Neighbourhoods::average_over_neighbours(
    const std::vector<double>& values) const {
  const bool on_host = backend().traits().cuda_device == host_memory;
  const Buffer<double> uploaded = on_host ? Buffer<double>() : Buffer<double>(backend(), values);
  const Buffer<std::int64_t> rows(backend(), anchors);
  return for_each_item<double>(*this, [&](NeighbourLists lists, std::int64_t count, double* out) {
    backend().launch(AverageOverNeighbours{lists, on_host ? values.data() : uploaded.data(),
                                           rows.data(), std::ssize(anchors), out},
                     {count});
  });
}

Neighbourhoods survey_rows(const Dataset& data, const NeighbourSearch& search, int k,
                           std::optional<double> tolerance) {
  return survey_rows(data, search, search.store_for_join(k), tolerance);
}

Neighbourhoods survey_rows(const Dataset& data, const NeighbourSearch& search, NeighbourStore lists,
                           std::optional<double> tolerance) {
  const int k = lists.k();
  Neighbourhoods survey(data, data, std::move(lists));
  search.join(survey.neighbours);
  survey.estimate(data);
  for (;;) {
    if (tolerance > 0.0) survey.radius = *tolerance * survey.scale().reach;
    const bool dropped =
        drop_within_radius(survey) ||
        (!tolerance && drop_near_copies(survey, survey.distinct ? *survey.distinct : search));
    if (!dropped) break;
    survey.distinct_rows = data.rows() - std::ssize(survey.twins);
    require_more_rows(k, survey.distinct_rows, "distinct rows");
    survey.distinct.reset();
    survey.distinct = std::make_shared<const NeighbourSearch>(search.without(survey.dropped));
    survey.distinct->join_again(stale_rows(survey), survey.neighbours);
    survey.estimate(data);
  }
  std::ranges::sort(survey.twins);
  return survey;
}

void leave_out_stranded_rows(Neighbourhoods& survey) {
  const auto rows = static_cast<double>(survey.data->rows());
  std::vector<const RepeatSigns*> stranded;
  for (const RepeatSigns& signs : survey.signs) {
    const Gap& gap = signs.gap;
    if (survey.dropped[signs.row] == 0 && gap.outer > 10 * gap.inner && gap.chance * rows < 0.01) {
      stranded.push_back(&signs);
    }
  }
  if (stranded.empty() || 2 * std::ssize(stranded) > std::ranges::count(survey.dropped, 0)) return;
  // A close pair among the other rows has a wide gap too, but is not far from them.
  std::erase_if(stranded, [reach = survey.scale().reach](const RepeatSigns* signs) {
    return signs->gap.outer < 10 * reach;
  });
  for (const RepeatSigns* signs : stranded) {
    survey.dimensions[signs->row] = not_a_number;
    survey.tie_widths[signs->row] = infinity;
  }
}

void require_more_rows(int k, std::int64_t rows, const char* kind) {
  if (k < rows) return;
  throw TooFewRows(
      fmt::format("k = {} is too large: it must be below the number of {}, which is {}", k, kind,
                  rows),
      rows);
}

}  // namespace hullscope::detail
