// The first principal directions are nested subspaces. A hyperplane that separates a query in one
// separates it in every larger one, and weights that reproduce it in one do so in every smaller
// one. So each query has one rank at which it leaves the hull, and only the levels on either side
// of that need solving. For n rows that rank is about log2(n), a little more for real data, so the
// search starts there, climbs with the queries that are not outside, and descends with the rest.

#include "host/hull/levels.hpp"

#include <algorithm>
#include <cmath>

#include "host/hull/wide_verdicts.hpp"

namespace hullscope::detail {
namespace {

/// Decides the queries that are still undecided at this level.
void decide_open(Level& level, const Dataset& queries, std::optional<double> tolerance) {
  std::vector<Status>& status = level.verdicts.status;
  if (level.certificates) {
    level.verdicts = decide(*level.hull, queries, tolerance, true);
  } else if (level.in_full || std::ranges::count(status, Status::undecided) > 0) {
    level.verdicts = decide_rest(*level.hull, queries, std::move(status), tolerance);
  }
}

int rank_of(const Level* level) { return level->hull->space().rank(); }

/// Gives `to` the verdicts of `from` that hold there too.
void infer(const Level& from, Level& to) {
  for (std::size_t row = 0; row < to.verdicts.status.size(); ++row) {
    const Status known = from.verdicts.status[row];
    const bool holds =
        known == Status::outside ? rank_of(&to) >= rank_of(&from) : rank_of(&to) <= rank_of(&from);
    if (holds && to.verdicts.status[row] == Status::undecided) to.verdicts.status[row] = known;
  }
}

}  // namespace

void decide_levels(std::span<Level> levels, const Dataset& queries,
                   std::optional<double> tolerance) {
  std::vector<Level*> order;
  for (Level& level : levels) {
    level.verdicts.status.assign(queries.rows(), Status::undecided);
    order.push_back(&level);
  }
  if (order.empty()) return;
  std::ranges::stable_sort(order, {}, rank_of);
  const double likely = std::log2(static_cast<double>(order[0]->hull->data().rows())) + 4;
  const auto lower = std::ranges::count_if(
      order, [likely](const Level* level) { return rank_of(level) <= likely; });
  // The levels below the first come last, from the highest down.
  const auto first = order.begin() + std::max<std::ptrdiff_t>(lower - 1, 0);
  std::reverse(order.begin(), first);
  std::rotate(order.begin(), first, order.end());
  // A level that solves every query anyway can only help the others.
  std::stable_partition(order.begin(), order.end(),
                        [](const Level* level) { return level->certificates; });
  for (auto next = order.begin(); next != order.end(); ++next) {
    decide_open(**next, queries, tolerance);
    for (auto later = next + 1; later != order.end(); ++later) infer(**next, **later);
  }
}

}  // namespace hullscope::detail
