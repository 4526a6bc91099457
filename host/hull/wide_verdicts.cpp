#include "host/hull/wide_verdicts.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "host/data/repeats.hpp"
#include "host/hull/exact_projection.hpp"
#include "host/hull/wide_projector.hpp"

namespace hullscope::detail {
namespace {

/// From this rank up, whitening is left out if copies and distances settle every query.
constexpr int least_rank_to_spare_whitening = 64;

/// Some of the queries. They keep the statistics of them all, from which their rounding is judged.
Dataset some_of(const Dataset& queries, std::vector<std::int64_t> rows) {
  const RowSource& source = *queries.source();
  return {RowBlocks(queries.backend(),
                    source.with_rows(source.store().picked(std::move(rows)), queries.name()),
                    queries.name()),
          {queries.columns(), queries.digits(), queries.extent()}};
}

/// Tries the queries that `guess` has outside, and marks them so in `status` if a hyperplane in the
/// caller's coordinates clearly separates them. Returns whether that held for most of them.
bool separate(const Hull& hull, const Dataset& queries, const std::vector<Status>& guess,
              std::vector<Status>& status) {
  const auto is_wanted = [&](std::int64_t query) {
    return guess[query] == Status::outside && status[query] == Status::undecided;
  };
  const auto rows = hull.prepare(Hull::Coordinates::euclidean);
  if (!suits_wide_projection(*rows)) return false;
  Backend& backend = queries.backend();
  backend.monitor().begin_stage("membership");
  // The last term is far more than the arithmetic on the rows and the queries can add.
  ProjectionJob job{.margin = least_clear_distance(hull, queries) * rows->map().scale[0] +
                              rows->rounding() + 1e-9 * rows->largest_norm(),
                    .wants_support = true};
  std::size_t tried = 0;
  std::size_t failed = 0;
  queries.in_slices(projection_query_bytes(queries), [&](const RowBlock& slice) {
    const Buffer<double> coordinates(backend, std::size_t{1} * slice.count * rows->width());
    const Buffer<double> norms(backend, slice.count);
    rows->mapper().apply(slice, {.exact = coordinates.data(), .norms = norms.data()});
    std::vector<int> picks;
    for (int i = 0; const double length : norms.download()) {
      if (is_wanted(slice.first + i) && length < longest_filtered_query) picks.push_back(i);
      ++i;
    }
    job.queries = coordinates.data();
    job.consume = [&](const ProjectionBatch& batch) {
      for (std::size_t i = 0; i < batch.picks.size(); ++i) {
        if (batch.outcomes[i] == Outcome::separated)
          status[slice.first + batch.picks[i]] = Status::outside;
      }
    };
    job.progress = [&](double share) {
      backend.monitor().report((static_cast<double>(slice.first) + share * slice.count) /
                               static_cast<double>(queries.rows()));
    };
    tried += picks.size();
    failed += project_wide(*rows, job, 0, std::move(picks)).size();
  });
  return 2 * failed <= tried;
}

/// Whitened rows settle a query in up to ten times fewer scans. Up to a modest rank, whitening
/// costs little more than centring, so it pays even if every pass repeats it. Beyond that it needs
/// rows that are kept, and enough queries for each dimension.
bool whitening_pays(const Hull& hull, std::int64_t queries) {
  constexpr int most_cheap_rank = 256;
  constexpr std::int64_t queries_per_dimension = 12;
  const int rank = hull.space().rank();
  if (rank <= most_cheap_rank) return true;
  return PricedRows::keeps_all(hull.data(), hull.space().whitening) &&
         (hull.data().expects_many_calls() || queries > queries_per_dimension * rank);
}

/// Settles the undecided queries that are copies of rows or are clearly outside.
void decide_unwhitened(const Hull& hull, const Dataset& queries, std::vector<Status>& status) {
  if (std::ranges::count(status, Status::undecided) == 0) return;
  const std::vector<bool> copies = find_copies(hull.set(), queries);
  std::vector<Status> guess(status.size(), Status::undecided);
  for (std::size_t i = 0; i < status.size(); ++i) {
    if (status[i] == Status::undecided && copies[i]) status[i] = Status::inside;
    if (status[i] == Status::undecided) guess[i] = Status::outside;
  }
  const std::int64_t open = std::ranges::count(status, Status::undecided);
  if (open == 0 || !has_quick_distances(hull) || whitening_pays(hull, open)) return;
  if (separate(hull, queries, trial_of(guess), status)) separate(hull, queries, guess, status);
}

}  // namespace

bool has_quick_distances(const Hull& hull) {
  const AffineMap& map = hull.space().isometry;
  return suits_wide_projection(hull.data(), map.kept) && PricedRows::keeps_all(hull.data(), map);
}

bool spares_whitening(const Hull& hull) {
  return hull.space().rank() >= least_rank_to_spare_whitening;
}

double least_clear_distance(const Hull& hull, const Dataset& queries) {
  const WitnessTolerance tolerance(hull.data(), hull.space(), queries);
  double length = 0;
  for (int c = 0; c < queries.width(); ++c) {
    const double row = hull.data().columns()[c].magnitude;
    const double query = queries.columns()[c].magnitude;
    length = std::hypot(length, tolerance.rows.absolute[c] + tolerance.rows.relative[c] * row +
                                    tolerance.queries[c] * query + 0x1p-42 * (row + query));
  }
  return 4 * length;
}

std::vector<Status> trial_of(const std::vector<Status>& status) {
  constexpr std::int64_t trial_size = 6;
  const auto outside = std::ranges::count(status, Status::outside);
  const std::int64_t step = divide_up<std::int64_t>(outside, trial_size);
  std::vector<Status> trial(status.size(), Status::undecided);
  for (std::int64_t i = 0, seen = 0; seen < outside; ++i) {
    if (status[i] == Status::outside && seen++ % step == 0) trial[i] = Status::outside;
  }
  return trial;
}

Verdicts decide_rest(const Hull& hull, const Dataset& queries, std::vector<Status> status,
                     std::optional<double> tolerance) {
  const bool spare = spares_whitening(hull) && !tolerance;
  if (spare) decide_unwhitened(hull, queries, status);
  std::vector<std::int64_t> open;
  for (std::int64_t row = 0; row < queries.rows(); ++row) {
    if (status[row] == Status::undecided) open.push_back(row);
  }
  if (std::ssize(open) == queries.rows()) return decide(hull, queries, tolerance, false);
  // No solver has rounded whitened rows, so the tolerance is only the rounding of the stored
  // values.
  if (spare && open.empty())
    return {std::move(status), {}, 2 * hull.space().input_rounding(hull.data(), queries)};
  // The tolerance comes with a verdict, so one query is solved even if none is open.
  if (open.empty()) open.push_back(0);
  const Verdicts found = decide(hull, some_of(queries, open), tolerance, false);
  for (std::size_t i = 0; i < open.size(); ++i) {
    if (status[open[i]] == Status::undecided) status[open[i]] = found.status[i];
  }
  return {std::move(status), {}, found.tolerance};
}

}  // namespace hullscope::detail
