// The first principal directions are nested subspaces. A hyperplane that separates a query in one
// separates it in every larger one, and weights that reproduce it in one do so in every smaller
// one. So each query has one rank at which it leaves the hull, and only the levels on either side
// of that need solving. For n rows that rank is about log2(n), a little more for real data, so the
// search starts there, climbs with the queries that are not outside, and descends with the rest.

#include "host/hull/levels.hpp"

#include <algorithm>
#include <cmath>

#include "host/data/repeats.hpp"

namespace hullscope::detail {
namespace {

/// Some of the queries. They keep the statistics of them all, from which their rounding is judged.
Dataset some_of(const Dataset& queries, std::vector<std::int64_t> rows) {
  const RowSource& source = *queries.source();
  return {RowBlocks(queries.backend(),
                    source.with_rows(source.store().picked(std::move(rows)), queries.name()),
                    queries.name()),
          {queries.columns(), queries.digits(), queries.extent()}};
}

/// Decides the queries that are still undecided at this level.
void decide_open(Level& level, const Dataset& queries, std::optional<double> tolerance) {
  std::vector<Status>& status = level.verdicts.status;
  std::vector<std::int64_t> open;
  for (std::int64_t row = 0; row < queries.rows(); ++row) {
    if (status[row] == Status::undecided) open.push_back(row);
  }
  if (level.certificates || std::ssize(open) == queries.rows()) {
    level.verdicts = decide(*level.hull, queries, tolerance, level.certificates);
    return;
  }
  if (open.empty() && !level.in_full) return;
  if (level.hull->space().rank() >= least_rank_to_spare_whitening && !tolerance) {
    if (!open.empty()) {
      const std::vector<bool> copies = find_copies(level.hull->data(), queries);
      for (const std::int64_t row : open) status[row] = copies[row] ? Status::inside : status[row];
      std::erase_if(open, [&](std::int64_t row) { return copies[row]; });
    }
    if (open.empty()) {
      level.verdicts = known_verdicts(*level.hull, queries, std::move(status));
      return;
    }
  }
  // The tolerance comes with a verdict, so one query is solved even if none is open.
  if (open.empty()) open.push_back(0);
  const Verdicts found = decide(*level.hull, some_of(queries, open), tolerance, false);
  level.verdicts.tolerance = found.tolerance;
  for (std::size_t i = 0; i < open.size(); ++i) {
    if (status[open[i]] == Status::undecided) status[open[i]] = found.status[i];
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
