#include "host/cpu/running_lists.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "host/base/assert.hpp"

namespace hullscope::detail {
namespace {

int capacity_for(const ScanKernels& kernels, int full_size) {
  return round_up(full_size + kernels.panel_rows * 3 / 2, 8);
}

}  // namespace

RunningLists::RunningLists(const ScanRequest& request, const Panels& panels, bool nearest,
                           std::span<const int> members, int spare, int size)
    : request_(request),
      panels_(panels),
      nearest_(nearest),
      members_(members),
      units_(members.size()),
      own_terms_(members.size()),
      thresholds_(std::max(size, count()), float_infinity),
      sizes_(members.size()) {
  const int keep = request.lists.keep;
  const int full_size = keep + std::max(spare, least_spare(keep));
  const int capacity = capacity_for(panels.kernels(), full_size);
  queries_ = std::make_unique_for_overwrite<ColumnPair[]>(members.size() * panels.pairs());
  scores_ = std::make_unique_for_overwrite<float[]>(members.size() * capacity);
  positions_ = std::make_unique_for_overwrite<int[]>(members.size() * capacity);
  view_ = {queries_.get(),   units_.data(), thresholds_.data(), sizes_.data(), scores_.get(),
           positions_.get(), keep,          full_size,          capacity};
}

std::size_t RunningLists::bytes_per_query(const ScanKernels& kernels, int width, int keep) {
  return (sizeof(float) + sizeof(int)) * (capacity_for(kernels, keep + least_spare(keep)) + 4) +
         sizeof(std::int16_t) * width;
}

void RunningLists::start(int first, int last) {
  HULLSCOPE_ASSERT(0 <= first && last <= count());
  for (int i = first; i < last; ++i) {
    const Quantised quantised = panels_.kernels().quantise(
        query(i), panels_.width(), &queries_[std::size_t{1} * i * panels_.pairs()]);
    units_[i] = quantised.unit;
    own_terms_[i] = nearest_ ? -quantised.squared_length / 2 : 0;
    const float given =
        request_.thresholds != nullptr ? request_.thresholds[members_[i]] : -float_infinity;
    thresholds_[i] = nearest_ && std::isfinite(given) ? float_below(given - own_terms_[i]) : given;
  }
}

int RunningLists::count_above(int i, float score) const {
  const float* scores = view_.list(i).scores;
  const auto least = static_cast<float>(score - own_terms_[i]);
  return static_cast<int>(
      std::count_if(scores, scores + sizes_[i], [=](float own) { return own > least; }));
}

void RunningLists::deliver(int i, bool complete) const {
  const ScanLists& out = request_.lists;
  const std::ptrdiff_t query = members_[i];
  const TopLists::List list = view_.list(i);
  std::array<int, 64> few;  // NOLINT(*-member-init): `rank` fills it.
  std::vector<int> many(view_.tight_size() > std::ssize(few) ? view_.tight_size() : 0);
  int* ranked = many.empty() ? few.data() : many.data();
  panels_.kernels().rank(view_, i, ranked);
  const int count = std::min(sizes_[i], out.keep);
  const auto score = [&](int rank) {
    return float_above(list.scores[ranked[rank]] + own_terms_[i]);
  };
  for (int rank = 0; rank < count; ++rank) {
    out.rows[query * out.keep + rank] = panels_.order()[list.positions[ranked[rank]]];
  }
  for (int rank = 0; rank < count && out.scores != nullptr; ++rank) {
    out.scores[query * out.keep + rank] = score(rank);
  }
  out.counts[query] = count;
  float ceiling = request_.thresholds != nullptr ? request_.thresholds[query] : -float_infinity;
  if (count == out.keep) ceiling = score(count - 1);
  if (std::cmp_equal(count, panels_.order().size())) ceiling = -float_infinity;
  out.ceilings[query] = complete ? ceiling : float_infinity;
}

}  // namespace hullscope::detail
