#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "host/kernels/local_dimension.hpp"
#include "host/neighbours/search.hpp"

namespace hullscope::detail {

/// The k nearest distinct rows of a data set to each of some items, which are its own rows, a
/// sample of them, or queries. Every estimator of dimension starts from these.
struct Neighbourhoods {
  Neighbourhoods(const Dataset& data, std::int64_t items, int k);

  [[nodiscard]] Backend& backend() const { return data->backend(); }
  [[nodiscard]] NeighbourLists lists() const { return neighbours.view(); }
  [[nodiscard]] std::size_t size() const { return dropped.size(); }
  /// The row that an item is, unless the items are queries.
  [[nodiscard]] std::int64_t row_of(std::size_t item) const {
    return anchors.empty() ? static_cast<std::int64_t>(item) : anchors[item];
  }

  /// Fills `estimates` from the lists. `items` holds the items' own values. `ties` sets
  /// `coarse_ties`, which the lists otherwise decide.
  void estimate(const Dataset& items, double tolerance, std::optional<bool> ties = {});

  /// The distance within which rows are repeats: `tolerance` times the median k-th distance.
  [[nodiscard]] double repeat_radius(double tolerance) const;

  /// For each item, the mean over its neighbours of `values`, which has an entry for each row.
  [[nodiscard]] std::vector<double> average_over_neighbours(
      const std::vector<double>& values) const;

  const Dataset* data;
  NeighbourBuffers neighbours;
  std::vector<LocalEstimate> estimates;
  /// The same in the back end's memory.
  Buffer<LocalEstimate> on_device;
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
