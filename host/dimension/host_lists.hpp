#pragma once

#include "host/dimension/neighbourhoods.hpp"

namespace hullscope::detail {

/// Calls use(lists, their first item) on copies of this rank's lists, a window at a time.
void in_host_lists(const Neighbourhoods& survey, auto use) {
  const std::size_t k = survey.k();
  survey.in_windows(sizeof(KeyedRow) * k, 1, [&](NeighbourLists window, std::int64_t count) {
    HostLists lists{std::vector<double>(count * k), std::vector<std::int64_t>(count * k), k};
    survey.backend().copy_later(lists.distances.data(), window.distances,
                                sizeof(double) * count * k);
    survey.backend().copy(lists.rows.data(), window.rows, sizeof(std::int64_t) * count * k);
    use(lists, window.first);
  });
}

}  // namespace hullscope::detail
