#include "host/search/lists.hpp"

#include <algorithm>

#include "host/base/limits.hpp"

namespace hullscope::detail {

HostLists HostLists::within(const std::vector<double>& reach, int k) {
  HostLists lists{{}, std::vector(reach.size() * k, RankNeighbours::no_row), std::size_t(k)};
  for (const double distance : reach) lists.distances.insert(lists.distances.end(), k, distance);
  return lists;
}

std::vector<double> HostLists::reach() const {
  std::vector<double> last;
  for (std::size_t end = k; end <= distances.size(); end += k) last.push_back(distances[end - 1]);
  return last;
}

void HostLists::merge(const HostLists& others) {
  HULLSCOPE_ASSERT(others.k == k && others.rows.size() == rows.size());
  std::vector<KeyedRow> own(k);
  for (std::size_t list = 0; list < rows.size(); list += k) {
    if (others.rows[list] == RankNeighbours::no_row) continue;
    for (std::size_t i = 0; i < k; ++i) own[i] = {distances[list + i], rows[list + i]};
    for (std::size_t i = 0, taken = 0; i < k; ++i) {
      const KeyedRow other{others.distances[list + taken], others.rows[list + taken]};
      const bool nearer = other < own[i - taken];
      const KeyedRow entry = nearer ? other : own[i - taken];
      distances[list + i] = entry.key;
      rows[list + i] = entry.row;
      taken += nearer ? 1 : 0;
    }
  }
}

std::size_t NeighbourStore::checked_size(std::int64_t queries, int k) {
  require_host_memory(1.0 * sizeof(KeyedRow) * k * static_cast<double>(queries),
                      "the neighbour lists");
  return queries * k;
}

NeighbourStore::Window NeighbourStore::window(Range part, bool blank) const {
  Window window{distances.window(place_of(part.first), part.count * k_, blank),
                rows.window(place_of(part.first), part.count * k_, blank),
                {}};
  window.lists = {window.distances.data(), window.rows.data(), k_, part.first};
  return window;
}

HostLists NeighbourStore::download(Range part) const {
  return {distances.download(place_of(part.first), part.count * k_),
          rows.download(place_of(part.first), part.count * k_), std::size_t(k_)};
}

void NeighbourStore::upload(std::int64_t first, const HostLists& lists) {
  distances.upload(place_of(first), lists.distances);
  rows.upload(place_of(first), lists.rows);
}

}  // namespace hullscope::detail
