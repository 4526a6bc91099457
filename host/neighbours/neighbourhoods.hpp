#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "host/kernels/listed_rows.hpp"
#include "host/kernels/local_dimension.hpp"
#include "host/neighbours/search.hpp"

namespace hullscope::detail {

/// The k nearest distinct rows of a data set to each of some items, which are its own rows, a
/// sample of them, or queries. Every estimator of dimension starts from these.
///
/// The lists stay on their items' ranks, and what is derived from them is gathered for all items.
struct Neighbourhoods {
  Neighbourhoods(const Dataset& data, const Dataset& items, int k);

  [[nodiscard]] Backend& backend() const { return data->backend(); }
  [[nodiscard]] std::size_t size() const { return dropped.size(); }
  [[nodiscard]] int k() const { return neighbours.k(); }

  /// Fills `estimates` from the lists. `items` holds the items' own values. `ties` sets
  /// `coarse_ties`, which the lists otherwise decide.
  void estimate(const Dataset& items, double tolerance, std::optional<bool> ties = {});

  /// The distance within which rows are repeats: `tolerance` times the median k-th distance.
  [[nodiscard]] double repeat_radius(double tolerance) const;

  [[nodiscard]] std::vector<DistanceProfile> profiles() const;

  /// For each item, the mean over its neighbours of `values`, which has an entry for each item.
  /// Rows that are not items count as 0.
  [[nodiscard]] std::vector<double> average_over_neighbours(
      const std::vector<double>& values) const;

  /// Calls use(lists, their number) on this rank's lists, a multiple of `unit` at a time, for which
  /// it may take `bytes` apiece.
  void in_windows(std::size_t bytes, std::int64_t unit,
                  const std::function<void(NeighbourLists, std::int64_t)>& use) const;

  const Dataset* data;
  /// Those among which the items are divided.
  std::shared_ptr<Ranks> ranks;
  NeighbourStore neighbours;
  std::vector<LocalEstimate> estimates;
  /// `CoarseRounding::ties`.
  bool coarse_ties = false;
  /// Marks the items that repeat an earlier row.
  std::vector<std::uint8_t> dropped;
  /// Dropped items, each with the item whose estimate it takes, ascending.
  std::vector<std::pair<std::int64_t, std::int64_t>> twins;
  /// The items' rows, if they are a sample.
  std::vector<std::int64_t> anchors;
};

/// The neighbourhoods of all the rows, without repeats.
Neighbourhoods survey_rows(const Dataset& data, const NeighbourSearch& search, int k,
                           double tolerance);

/// Throws `InvalidInput` unless k is below `rows`, which are of the given kind.
void require_more_rows(int k, std::int64_t rows, const char* kind);

}  // namespace hullscope::detail
