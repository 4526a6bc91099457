#include "host/neighbours/dimension.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "host/backend/output.hpp"
#include "host/kernels/local_dimension.hpp"
#include "host/neighbours/pooling.hpp"
#include "host/theory/statistics.hpp"

namespace hullscope::detail {
namespace {

constexpr double default_duplicate_tolerance = 1e-3;

/// The weights of `CoarseRounding`, if the values are as short as half precision's. A distance
/// feels only the rounding along its own direction, in which each column has about its share of the
/// extent.
std::vector<double> half_precision_weights(const Dataset& data) {
  std::vector<double> weights;
  if (data.digits() != 8 && data.digits() != 11) return weights;
  for (const Column& column : data.columns()) {
    const double share =
        column.roundoff > 0 && column.deviation > 0 ? column.deviation / data.extent() : 0;
    weights.push_back(std::ldexp(6 * share, -data.digits()));
  }
  return weights;
}

/// Whether ties explain the gaps within the coarse width. By chance, at most half of the gaps
/// within twice that width would be, and far fewer if k is large.
bool has_coarse_ties(const std::vector<LocalEstimate>& estimates, int k) {
  std::int64_t excess = 0;
  for (const LocalEstimate& estimate : estimates) {
    if (estimate.coarse_gap <= 2) excess += estimate.coarse_gap <= 1 ? 1 : -3;
  }
  return excess * (k - 1) > 16;
}

/// Fills `on_device`, and returns a copy of it.
std::vector<LocalEstimate> estimate_rows(const Dataset& data, NeighbourLists lists,
                                         double tolerance, const Buffer<LocalEstimate>& on_device) {
  Backend& backend = data.backend();
  std::vector<double> roundoff;
  std::vector<double> means;
  double largest_rounding = 0;
  for (const Column& column : data.columns()) {
    roundoff.push_back(column.roundoff);
    means.push_back(column.mean);
    largest_rounding = std::hypot(largest_rounding, column.roundoff * column.magnitude);
  }
  const Buffer<double> column_roundoff(backend, roundoff);
  const Buffer<double> centre(backend, means);
  const std::vector<double> weights = half_precision_weights(data);
  const Buffer<double> coarse_weights(backend, weights);
  // Six decimal digits leave no trace in the bits, but a gap this small means an estimate above
  // 10,000. The rest is for the step to the neighbour, whose values round too.
  double step = 0;
  for (std::size_t c = 0; c < weights.size(); ++c) {
    if (weights[c] > 0)
      step = std::hypot(step, weights[c] * data.columns()[c].deviation / data.extent());
  }
  const auto estimate = [&](bool coarse_ties) {
    for (const RowBlock& block : data.blocks()) {
      backend.launch(EstimateLocalDimension{block,
                                            lists,
                                            column_roundoff.data(),
                                            largest_rounding,
                                            centre.data(),
                                            data.extent(),
                                            std::min(tolerance / 100, 1e-5),
                                            {coarse_weights.data(), 1e-4 + step, coarse_ties},
                                            on_device.data()},
                     {block.count});
    }
    return on_device.download();
  };
  std::vector<LocalEstimate> estimates = estimate(false);
  if (has_coarse_ties(estimates, lists.k)) estimates = estimate(true);
  return estimates;
}

/// The rows dropped as repeats, each with an earlier row that it repeats.
class Duplicates {
 public:
  explicit Duplicates(std::int64_t rows) : dropped_(rows) {}

  [[nodiscard]] const std::vector<std::uint8_t>& mask() const { return dropped_; }
  [[nodiscard]] std::int64_t count() const { return std::ssize(twins_); }

  /// Drops the rows that have an earlier row too near, and says whether there were any. A row with
  /// more repeats than its list holds may take several calls, with new lists between them.
  bool drop(const std::vector<LocalEstimate>& estimates, double tolerance) {
    std::vector<double> reach;
    reach.reserve(dropped_.size());
    double nearest = infinity;
    double farthest = 0;
    for (std::size_t row = 0; row < dropped_.size(); ++row) {
      if (dropped_[row] != 0) continue;
      nearest =
          std::min(nearest, estimates[row].among_copies ? 0 : estimates[row].earlier_distance);
      if (estimates[row].among_copies) continue;
      reach.push_back(estimates[row].kth_distance);
      farthest = std::max(farthest, reach.back());
    }
    if (nearest > tolerance * farthest) return false;
    const double radius = reach.empty() ? 0 : tolerance * quantile(reach, 0.5);
    const std::int64_t before = count();
    for (std::size_t row = 0; row < dropped_.size(); ++row) {
      const LocalEstimate& estimate = estimates[row];
      const double limit = estimate.among_copies ? estimate.kth_distance : 0;
      if (dropped_[row] != 0 || estimate.earlier_distance > std::max(radius, limit)) continue;
      dropped_[row] = 1;
      twins_.emplace_back(row, estimate.earlier_row);
    }
    return count() > before;
  }

  void copy_from_twins(std::vector<double>& local) {
    std::ranges::sort(twins_);
    for (const auto& [row, twin] : twins_) local[row] = local[twin];
  }

 private:
  std::vector<std::uint8_t> dropped_;
  std::vector<std::pair<std::int64_t, std::int64_t>> twins_;
};

/// The kept rows that have a dropped one among their neighbours.
std::vector<std::uint8_t> stale_rows(Backend& backend, NeighbourLists lists,
                                     const std::vector<std::uint8_t>& dropped) {
  const std::vector<double> share =
      average_over_neighbours(backend, lists, {dropped.begin(), dropped.end()});
  std::vector<std::uint8_t> stale(dropped.size());
  for (std::size_t row = 0; row < stale.size(); ++row) {
    stale[row] = dropped[row] == 0 && share[row] > 0 ? 1 : 0;
  }
  return stale;
}

void require_more_rows(int k, std::int64_t rows, const char* kind) {
  if (k < rows) return;
  throw InvalidInput(fmt::format(
      "k = {} is too large: it must be below the number of {}, which is {}", k, kind, rows));
}

}  // namespace

void check_dimension_options(const Dataset& data, const DimensionOptions& options) {
  if (options.k < 2) throw InvalidInput(fmt::format("k must be at least 2, not {}", options.k));
  require_more_rows(options.k, data.rows(), "rows");
  const double tolerance = options.duplicate_tolerance.value_or(0);
  if (!(tolerance >= 0 && tolerance < 1)) {
    throw InvalidInput(
        fmt::format("duplicate_tolerance must be at least 0 and below 1, not {}", tolerance));
  }
  check_output(data.backend(), options.local_out, data.rows(), "local_out");
}

DimensionResult estimate_dimension(const Dataset& data, const NeighbourSearch& search,
                                   const DimensionOptions& options) {
  Backend& backend = data.backend();
  DimensionResult result;
  result.rows = data.rows();
  result.k = options.k;
  result.pooling = options.pooling;
  result.duplicate_tolerance = options.duplicate_tolerance.value_or(default_duplicate_tolerance);

  const NeighbourBuffers neighbours(backend, data.rows(), options.k);
  const NeighbourLists lists = neighbours.view();
  search.find(data, lists);
  const Buffer<LocalEstimate> on_device(backend, data.rows());
  std::vector<LocalEstimate> estimates =
      estimate_rows(data, lists, result.duplicate_tolerance, on_device);
  Duplicates duplicates(data.rows());
  while (duplicates.drop(estimates, result.duplicate_tolerance)) {
    require_more_rows(options.k, data.rows() - duplicates.count(), "distinct rows");
    search.find_again(stale_rows(backend, lists, duplicates.mask()), duplicates.mask(), lists);
    estimates = estimate_rows(data, lists, result.duplicate_tolerance, on_device);
  }
  result.duplicates = duplicates.count();

  std::vector<double> local(data.rows(), not_a_number);
  for (std::size_t row = 0; row < local.size(); ++row) {
    if (duplicates.mask()[row] != 0) continue;
    local[row] = estimates[row].dimension;
    if (std::isnan(local[row])) ++result.undefined;
  }
  if (result.duplicates + result.undefined == data.rows()) {
    throw InvalidInput(fmt::format(
        "no row has a defined dimension: each row's {} nearest neighbours are equally far from it, "
        "as in a lattice or one-hot rows; a larger k may reach past the tie",
        options.k));
  }
  pool(backend, lists, local, result);
  result.by_k = pool_by_k(backend, lists, on_device.data(), duplicates.mask(), options.pooling);
  duplicates.copy_from_twins(local);
  result.local = deliver(backend, std::move(local), options.local_out);
  return result;
}

}  // namespace hullscope::detail
