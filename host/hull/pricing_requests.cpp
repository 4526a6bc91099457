#include "host/hull/pricing_requests.hpp"

#include <algorithm>
#include <iterator>

namespace hullscope::detail {

void Requests::add(const Requests& others, std::size_t index) {
  each.push_back(others.each[index]);
  const auto direction = std::span(others.directions).subspan(index * width, width);
  directions.insert(directions.end(), direction.begin(), direction.end());
}

Requests Requests::part(std::size_t first, std::size_t count) const {
  Requests some{width, keep, quota, thorough};
  for (std::size_t i = first; i < std::min(first + count, size()); ++i) some.add(*this, i);
  return some;
}

void PricedCandidates::add(double bound, std::span<const KeyedRow> rows) {
  bounds.push_back(bound);
  entries.insert(entries.end(), rows.begin(), rows.end());
  starts.push_back(entries.size());
}

PricedCandidates PricedCandidates::best_of(const std::vector<PricedCandidates>& parts,
                                           const Requests& requests) {
  PricedCandidates best;
  std::vector<KeyedRow> rows;
  std::vector<KeyedRow> merged;
  for (std::size_t i = 0; i < requests.size(); ++i) {
    double bound = -infinity;
    for (const PricedCandidates& part : parts) bound = std::max(bound, part.bounds[i]);
    rows.clear();
    for (const PricedCandidates& part : parts) {
      if (bound <= requests.each[i].target) break;
      merged.clear();
      std::merge(rows.begin(), rows.end(), part.of(i).begin(), part.of(i).end(),
                 std::back_inserter(merged));
      merged.resize(std::min<std::size_t>(merged.size(), requests.keep));
      rows.swap(merged);
    }
    best.add(bound, rows);
  }
  return best;
}

}  // namespace hullscope::detail
