// The neighbourhood overlap of Doimo, Glielmo, Ansuini and Laio, "Hierarchical nucleation in deep
// neural networks" (2020), and the information imbalance of Glielmo, Zeni, Cheng, Csanyi and Laio,
// "Ranking the information content of distance measures" (2022). A neighbour's rank is the number
// of rows in the ball that reaches to it, so no row's distances are sorted.

#include "host/comparison/embeddings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "host/comparison/balls.hpp"
#include "host/data/distinct_numbers.hpp"
#include "host/search/knn.hpp"

namespace hullscope::detail {
namespace {

/// The second embedding, as the metric compares it.
Dataset load_other(const Dataset& a, MatrixView b, Metric metric) {
  if (b.rows != a.rows()) {
    throw InvalidInput(fmt::format(
        "a and b must embed the same items, but a has {} rows and b has {}", a.rows(), b.rows));
  }
  Dataset rows(a.backend(), b, "b");
  return metric == Metric::cosine ? directions_of(rows) : rows;
}

NeighbourStore own_neighbours(const Dataset& data, int k, const char* stage) {
  data.backend().monitor().begin_stage(stage);
  NeighbourStore lists(data.backend(), data.own(), k);
  NeighbourSearch(data, data.rows(), k).join(lists);
  return lists;
}

/// How many numbers two lists have in common. `marks` has a flag for every number, and they are all
/// down before and after.
int common_rows(std::span<const std::int64_t> some, std::span<const std::int64_t> others,
                std::vector<bool>& marks) {
  for (const std::int64_t row : some) marks[row] = true;
  const auto common = std::ranges::count_if(others, [&](std::int64_t row) { return marks[row]; });
  for (const std::int64_t row : some) marks[row] = false;
  return static_cast<int>(common);
}

/// Each row's distance to its partner, with the bits that a search would give it.
std::vector<double> distances_to(const Dataset& data, std::span<const std::int64_t> partners) {
  Backend& backend = data.backend();
  NeighbourStore found(backend, data.own(), 1);
  data.in_slices(data.stored_bytes() + 64, [&](const RowBlock& rows) {
    const DistinctNumbers numbered(partners.subspan(rows.first, rows.count));
    const HeldRows taken = data.take(numbered.distinct);
    const Buffer<int> picks(backend, first_numbers(rows.count));
    // Each row has a complete list of one candidate.
    const Buffer<int> places(backend, numbered.places);
    const Buffer<int> counts(backend, std::vector(rows.count, 1));
    const Buffer<float> ceilings(backend, std::vector(rows.count, -float_infinity));
    const NeighbourStore::Window window = found.window({rows.first, rows.count}, true);
    const RankNeighbours kernel{.queries = rows,
                                .picks = picks.data(),
                                .rows = taken.block,
                                .first_block = true,
                                .scale = data.scan_scale(),
                                .candidates = {places.data(), counts.data(), ceilings.data(), 1},
                                .lists = window.lists};
    backend.launch(kernel, {rows.count, kernel.scratch_bytes(), 32});
    window.save();
  });
  return found.distances.download(0, data.rows());
}

/// The partners' mean rank among their rows' neighbours, over half the rows.
double imbalance(const Dataset& data, std::span<const std::int64_t> partners, const char* stage) {
  data.backend().monitor().begin_stage(stage);
  Balls reaching{data, distances_to(data, partners)};
  Balls rows{data, {}};
  count_in_balls(reaching, rows, 1);
  std::int64_t twice_ranks = 0;
  for (std::int64_t row = 0; row < data.rows(); ++row) {
    // The row itself is in its ball, or on the surface of one that has no radius.
    const int own = reaching.radii[row] > 0 ? 1 : 0;
    twice_ranks += 2 * (reaching.counts[row] - own) + reaching.on_surface[row] + own;
  }
  return static_cast<double>(twice_ranks) / square(static_cast<double>(data.rows()));
}

}  // namespace

CallMonitor::Plan embeddings_plan(const char* name, const MatrixView& a, const MatrixView& b,
                                  bool ranks) {
  const auto of_a = static_cast<double>(a.columns + 32);
  const auto of_b = static_cast<double>(b.columns + 32);
  // Ranking takes every pair twice, and mostly in float64.
  const double ranking = ranks ? 8 : 0;
  return {name,
          {{"neighbours in a", of_a},
           {"neighbours in b", of_b},
           {"ranks in b", ranking * of_b},
           {"ranks in a", ranking * of_a}}};
}

NeighbourOverlapResult measure_neighbour_overlap(TrainingSet& a, MatrixView b,
                                                 const NeighbourOverlapOptions& options) {
  const Dataset& first = a.prepare_rows(options.metric);
  const Dataset second = load_other(first, b, options.metric);
  require_other_rows(options.k, first);
  const CallMonitor::Interruptible interruptible(a.monitor());
  const NeighbourStore in_a = own_neighbours(first, options.k, "neighbours in a");
  const NeighbourStore in_b = own_neighbours(second, options.k, "neighbours in b");

  NeighbourOverlapResult result;
  result.rows = first.rows();
  result.k = options.k;
  result.metric = options.metric;
  result.local.resize(result.rows);
  const std::int64_t k = options.k;
  const std::int64_t size = divide_up(std::int64_t{1} << 20, k);
  for (std::int64_t done = 0; done < result.rows; done += size) {
    const std::int64_t count = std::min(size, result.rows - done);
    const std::vector<std::int64_t> some = in_a.rows.download(done * k, count * k);
    const std::vector<std::int64_t> others = in_b.rows.download(done * k, count * k);
    first.backend().workers().in_ranges(count, 16 * k, [&](std::int64_t from, std::int64_t rows) {
      std::vector<bool> marks(result.rows);
      for (std::int64_t i = from; i < from + rows; ++i) {
        const int common = common_rows(std::span(some).subspan(i * k, k),
                                       std::span(others).subspan(i * k, k), marks);
        result.local[done + i] = common / static_cast<double>(k);
      }
    });
  }
  result.value =
      std::reduce(result.local.begin(), result.local.end()) / static_cast<double>(result.rows);
  return a.stamped(std::move(result));
}

InformationImbalanceResult measure_information_imbalance(
    TrainingSet& a, MatrixView b, const InformationImbalanceOptions& options) {
  const Dataset& first = a.prepare_rows(options.metric);
  const Dataset second = load_other(first, b, options.metric);
  if (first.rows() < 2) throw InvalidInput("a and b have only one row, which has no neighbour");
  const CallMonitor::Interruptible interruptible(a.monitor());
  const auto nearest = [](const Dataset& data, const char* stage) {
    return own_neighbours(data, 1, stage).rows.download(0, data.rows());
  };
  const std::vector<std::int64_t> in_a = nearest(first, "neighbours in a");
  const std::vector<std::int64_t> in_b = nearest(second, "neighbours in b");
  InformationImbalanceResult result;
  result.forward = imbalance(second, in_a, "ranks in b");
  result.backward = imbalance(first, in_b, "ranks in a");
  result.rows = first.rows();
  result.metric = options.metric;
  return a.stamped(std::move(result));
}

}  // namespace hullscope::detail
