// A point that is clearly inside a known simplex of the triangulation needs no solver. Simplices
// become known in rounds: one point of every cell is solved, and the other points try the new
// simplices that reach their cells.

#include "host/interpolation/simplex_reuse.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "host/interpolation/simplex_index.hpp"

namespace hullscope::detail {
namespace {

/// `DenseWorkers::in_ranges` counts a point as a line of this many values.
constexpr int point_cost = 32;

template <int Rank>
void reuse(const DenseWorkers& workers, const Sites& sites, Points& points,
           std::vector<std::int64_t>& open, const SimplexSearch& search) {
  const Cells cells(sites);
  std::vector<int> homes(open.size());
  workers.in_ranges(std::ssize(open), point_cost, [&](std::int64_t first, std::int64_t count) {
    const auto point_at = [&](std::size_t i) {
      return &points.coordinates[open[first + i] * Rank];
    };
    cells.find(count, point_at, &homes[first]);
  });
  // The points that `search` has failed to find are not tried again.
  std::vector<std::int64_t> missed;
  for (bool pays = true; pays && !open.empty();) {
    // A cell's pick is scattered among its points, even if those come in the order of a grid.
    const auto scrambled = [](std::int64_t point) { return point * 0x9e3779b97f4a7c15ULL; };
    std::vector<std::int64_t> picks(cells.count(), -1);
    for (std::size_t i = 0; i < open.size(); ++i) {
      std::int64_t& pick = picks[homes[i]];
      if (pick < 0 || scrambled(open[i]) < scrambled(pick)) pick = open[i];
    }
    std::vector<std::int64_t> solved = picks;
    std::erase(solved, -1);
    std::ranges::sort(solved);
    std::vector<std::int64_t> left = solved;
    search(left);
    missed.insert(missed.end(), left.begin(), left.end());

    const SimplexIndex<Rank> index(sites, cells, points, solved);
    workers.in_ranges(std::ssize(open), point_cost, [&](std::int64_t first, std::int64_t count) {
      index.answer(points, std::span(open).subspan(first, count), &homes[first]);
    });
    std::size_t kept = 0;
    for (std::size_t i = 0; i < open.size(); ++i) {
      const bool stays = points.outcomes[open[i]] != Location::found && picks[homes[i]] != open[i];
      open[kept] = open[i];
      homes[kept] = homes[i];
      kept += stays ? 1 : 0;
    }
    // A round costs about a solve for every hundred points, and half as much again as its solves.
    pays = open.size() - kept > 3 * solved.size() / 2 + open.size() / 100 + 16;
    open.resize(kept);
  }
  std::erase_if(missed,
                [&](std::int64_t point) { return points.outcomes[point] == Location::found; });
  std::ranges::sort(missed);
  const auto middle = open.insert(open.end(), missed.begin(), missed.end());
  std::inplace_merge(open.begin(), middle, open.end());
}

template <int Rank>
void standardise(const DenseWorkers& workers, const Sites& sites, Points& points,
                 std::span<const std::int64_t> listed) {
  workers.in_ranges(std::ssize(listed), point_cost, [&](std::int64_t first, std::int64_t count) {
    for (const std::int64_t point : listed.subspan(first, count)) {
      const auto corners = KnownSimplex<Rank>::corners_of(points, point);
      const auto simplex = corners ? KnownSimplex<Rank>::of(sites, *corners) : std::nullopt;
      if (simplex) simplex->answer(points, point);
    }
  });
}

/// Answers consecutive queries from the simplices of a sample. It keeps nothing for a query once it
/// has handed that on, so its memory stays in the cache.
template <int Rank>
class SampleSimplices {
 public:
  SampleSimplices(const Sites& sites, const Points& sample)
      : sites_(sites), cells_(sites), index_(sites, cells_, sample, all_of(sample)) {}

  /// `queries` are on the host. It returns those that it cannot answer.
  [[nodiscard]] std::vector<std::int64_t> answer(const RowBlock& queries,
                                                 const SimplexConsumer& consume) const {
    const std::vector<double> coordinates = coordinates_of(queries);
    std::vector<std::int64_t> rows(std::size_t{1} * queries.count * (Rank + 1), -1);
    std::vector<double> weights(rows.size());
    std::vector<int> homes(queries.count);
    std::vector<std::int64_t> missed;
    // Queries in the order of a grid or a path come in runs that share a simplex, and only the
    // first of a run needs its cell. Where runs are short, many cells are found at once.
    for (int i = 0, housed = 0, short_runs = 0; i < queries.count;) {
      const double* point = &coordinates[i * Rank];
      if (i >= housed) {
        housed = std::min<int>(i + (short_runs > 3 ? Cells::group : 1), queries.count);
        cells_.find(
            housed - i, [point](std::size_t j) { return point + j * Rank; }, &homes[i]);
      }
      int run = 0;
      const auto* simplex = index_.first_in(homes[i], [&](const KnownSimplex<Rank>& one) {
        return (run = one.weigh(point, queries.count - i, &weights[i * (Rank + 1)])) > 0;
      });
      short_runs = run > 1 ? 0 : short_runs + 1;
      if (simplex == nullptr) {
        missed.push_back(queries.first + i++);
        continue;
      }
      std::array<std::int64_t, Rank + 1> corners{};
      std::ranges::transform(simplex->corners, corners.begin(),
                             [&](int site) { return sites_.rows[site]; });
      for (; run > 0; --run) std::memcpy(&rows[i++ * (Rank + 1)], &corners, sizeof(corners));
    }
    consume(queries.first, rows, weights);
    return missed;
  }

 private:
  static std::vector<std::int64_t> all_of(const Points& points) {
    std::vector<std::int64_t> numbers(points.outcomes.size());
    std::iota(numbers.begin(), numbers.end(), 0);
    return numbers;
  }

  /// At full rank, the sites' map only multiplies each column by a power of two.
  [[nodiscard]] std::vector<double> coordinates_of(const RowBlock& queries) const {
    std::vector<double> coordinates(std::size_t{1} * queries.count * Rank);
    queries.visit([&](const auto* values) {
      for (int c = 0; c < Rank; ++c) {
        const double scale = sites_.map.scale[c];
        for (std::int64_t i = 0; i < queries.count; ++i)
          coordinates[i * Rank + c] = static_cast<double>(values[i * queries.stride + c]) * scale;
      }
    });
    return coordinates;
  }

  const Sites& sites_;
  Cells cells_;
  SimplexIndex<Rank> index_;
};

template <int Rank>
std::vector<std::int64_t> answer_all(const Sites& sites, const Points& sample,
                                     const Dataset& queries, const SimplexConsumer& consume) {
  constexpr int piece = 2048;
  Backend& backend = queries.backend();
  const SampleSimplices<Rank> known(sites, sample);
  std::vector<std::int64_t> missed;
  queries.in_slices(sizeof(double) * Rank, [&](RowBlock block) {
    std::vector<double> copy;
    if (backend.traits().cuda_device != host_memory) {
      copy = download_rows(backend, block);
      block = {copy.data(), ElementType::float64, block.count, Rank, Rank, block.first};
    }
    std::vector<std::vector<std::int64_t>> left(divide_up(block.count, piece));
    backend.workers().parallel(std::ssize(left), [&](std::int64_t part) {
      const auto first = static_cast<int>(part * piece);
      left[part] = known.answer(slice(block, first, std::min(piece, block.count - first)), consume);
    });
    for (const auto& part : left) missed.insert(missed.end(), part.begin(), part.end());
  });
  return missed;
}

}  // namespace

std::vector<std::int64_t> answer_from_sample(const Sites& sites, const Points& sample,
                                             const Dataset& queries,
                                             const SimplexConsumer& consume) {
  HULLSCOPE_ASSERT(sites.rank() == queries.width() && sites.rank() <= 3);
  if (sites.rank() == 1) return answer_all<1>(sites, sample, queries, consume);
  if (sites.rank() == 2) return answer_all<2>(sites, sample, queries, consume);
  return answer_all<3>(sites, sample, queries, consume);
}

void reuse_simplices(const DenseWorkers& workers, const Sites& sites, Points& points,
                     std::vector<std::int64_t>& open, const SimplexSearch& search) {
  if (std::ssize(open) < 4 * std::int64_t{sites.count()}) return;
  if (sites.rank() == 1) reuse<1>(workers, sites, points, open, search);
  if (sites.rank() == 2) reuse<2>(workers, sites, points, open, search);
  if (sites.rank() == 3) reuse<3>(workers, sites, points, open, search);
}

void standardise_weights(const DenseWorkers& workers, const Sites& sites, Points& points,
                         std::span<const std::int64_t> listed) {
  if (sites.rank() == 1) standardise<1>(workers, sites, points, listed);
  if (sites.rank() == 2) standardise<2>(workers, sites, points, listed);
  if (sites.rank() == 3) standardise<3>(workers, sites, points, listed);
}

}  // namespace hullscope::detail
