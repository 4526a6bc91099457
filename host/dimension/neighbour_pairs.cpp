// Two estimators of each row's dimension from the pairs of its neighbours.
//
// TLE is from Amsaleg, Chelly, Houle, Kawarabayashi, Radovanovic and Treeratanajaru, "Intrinsic
// dimensionality estimation within tight localities" (2019). It is the MLE over about 2 k^2
// distances in place of k, since each neighbour serves as a centre for the others.
//
// ESS is from Johnsson, Soneson and Fontes, "Low bias local intrinsic dimension estimation from
// expected simplex skewness" (2015). It is the dimension in which the sine of the angle between two
// random directions has the mean that the neighbours' offsets have.

#include "host/dimension/neighbour_pairs.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <numbers>
#include <numeric>
#include <utility>

#include "host/data/distinct_numbers.hpp"

namespace hullscope::detail {
namespace {

std::vector<PairSums> launch_sums(Backend& backend, SumNeighbourPairs kernel, std::int64_t items) {
  const Buffer<PairSums> sums(backend, items);
  kernel.sums = sums.data();
  backend.launch(kernel, {items, kernel.scratch_bytes(), 8 * kernel.count});
  return sums.download();
}

/// The mean sine of the angle between two random directions, by dimension.
class ExpectedSkewness {
 public:
  /// The inverse, which is linear between whole dimensions.
  double dimension_of(double skewness) {
    // The mean is gamma(d / 2)^2 / (gamma((d + 1) / 2) gamma((d - 1) / 2)), so those of dimensions
    // d and d + 1 have the product (d - 1) / d.
    while (means_.back() <= skewness) {
      const auto last = static_cast<double>(means_.size());
      means_.push_back((last - 1) / last / means_.back());
    }
    const auto above = std::ranges::upper_bound(means_, skewness);
    return static_cast<double>(above - means_.begin()) +
           (skewness - above[-1]) / (*above - above[-1]);
  }

 private:
  /// From dimension 1.
  std::vector<double> means_{0, 2 / std::numbers::pi};
};

}  // namespace

std::vector<PairSums> sum_pairs(Backend& backend, PairStatistic statistic, HostLists lists,
                                int count, std::span<const std::int64_t> own_rows,
                                const TakeRows& take) {
  const std::size_t entries = lists.rows.size();
  lists.rows.insert(lists.rows.end(), own_rows.begin(), own_rows.end());
  const DistinctNumbers numbered(lists.rows);
  const HeldRows rows = take(numbered.distinct);
  const Buffer<double> distances(backend, lists.distances);
  const Buffer<std::int64_t> places(
      backend, std::vector<std::int64_t>(numbered.places.begin(), numbered.places.end()));
  const NeighbourLists uploaded{distances.data(), places.data(), static_cast<int>(lists.k)};
  return launch_sums(backend,
                     {statistic, rows.block, uploaded, count, places.data() + entries, nullptr},
                     std::ssize(own_rows));
}

std::size_t pair_bytes(int length, std::size_t row_bytes) {
  return (length + 1) * (row_bytes + 2 * sizeof(KeyedRow));
}

std::vector<PairSums> sum_pairs(const Neighbourhoods& survey, PairStatistic statistic, int count) {
  const Dataset& data = *survey.data;
  Backend& backend = data.backend();
  const Range own = survey.neighbours.queries();
  // Rows that are all at hand are read where they lie. Otherwise each batch takes those it lists.
  const bool at_hand = survey.anchors.empty() && !data.source()->is_divided() &&
                       data.rows() <= backend.traits().block_rows &&
                       backend.budget().fits(Share::whole, data.loaded_bytes() * data.rows());
  const HeldRows all = at_hand ? data.load(data.own()) : HeldRows{};
  const std::size_t bytes =
      survey.neighbours.window_bytes() +
      (at_hand ? sizeof(PairSums) : pair_bytes(survey.k(), data.stored_bytes()));
  // The progress is reported after about this many products.
  const std::size_t most =
      (std::size_t{1} << 33U) / square<std::size_t>(count) / (data.width() + 32);
  const std::int64_t size =
      std::min(backend.batch_size(own.count, bytes), backend.part_size(own.count, most + 256));
  backend.monitor().begin_stage("pairs of neighbours");
  std::vector<PairSums> sums;
  for (std::int64_t first = own.first; first < own.end(); first += size) {
    const Range part{first, std::min(size, own.end() - first)};
    std::vector<PairSums> found;
    if (at_hand) {
      const NeighbourStore::Window window = survey.neighbours.window(part);
      found = launch_sums(backend, {statistic, all.block, window.lists, count, nullptr, nullptr},
                          part.count);
    } else {
      std::vector<std::int64_t> rows(part.count);
      for (std::int64_t i = 0; i < part.count; ++i) rows[i] = survey.row_of(first + i);
      found = sum_pairs(backend, statistic, survey.neighbours.download(part), count, rows,
                        [&](auto numbers) { return data.take(numbers); });
    }
    sums.insert(sums.end(), found.begin(), found.end());
    backend.monitor().report(static_cast<double>(sums.size()) / static_cast<double>(own.count));
  }
  // Every process has all the anchors, and must stay until the others have taken its rows.
  return survey.anchors.empty() ? data.collective().concatenate(std::move(sums))
                                : data.collective().agree(std::move(sums));
}

std::vector<double> tight_local_estimates(const Surveyed& given) {
  const Neighbourhoods& survey = given.survey;
  const int k = survey.k();
  const std::vector<PairSums> sums = sum_pairs(survey, PairStatistic::tight_distances, k);
  std::vector<double> local(survey.size());
  for (std::size_t item = 0; item < local.size(); ++item) {
    // The row is a centre too, for its neighbours and their reflections. The MLE has those logs.
    const double central = (k - 1) / survey.dimensions[item];
    local[item] = (sums[item].second + 2 * k) / (sums[item].first + 2 * central);
  }
  return local;
}

std::vector<double> simplex_skewness_estimates(const Surveyed& given) {
  const Neighbourhoods& survey = given.survey;
  const std::vector<PairSums> sums = sum_pairs(survey, PairStatistic::areas, survey.k());
  ExpectedSkewness expected;
  std::vector<double> local(survey.size(), not_a_number);
  for (std::size_t item = 0; item < local.size(); ++item) {
    const double skewness = sums[item].first / sums[item].second;
    if (!std::isnan(survey.dimensions[item]) && skewness < 1) {
      local[item] = expected.dimension_of(skewness);
    }
  }
  return local;
}

}  // namespace hullscope::detail
