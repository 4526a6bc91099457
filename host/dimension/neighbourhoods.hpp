#pragma once

#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "host/kernels/listed_rows.hpp"
#include "host/kernels/local_dimension.hpp"
#include "host/search/near_copies.hpp"

namespace hullscope::detail {

/// The k nearest distinct rows of a data set to each of some items, which are its own rows, a
/// sample of them, or queries. Every estimator of dimension starts from these.
///
/// The lists stay on their items' ranks, and what is derived from them is gathered for all items.
struct Neighbourhoods {
  /// `lists` has room for the list of each of this rank's items.
  Neighbourhoods(const Dataset& data, const Dataset& items, NeighbourStore lists);

  [[nodiscard]] Backend& backend() const { return data->backend(); }
  [[nodiscard]] std::size_t size() const { return dropped.size(); }
  [[nodiscard]] int k() const { return neighbours.k(); }
  [[nodiscard]] std::int64_t row_of(std::int64_t item) const {
    return anchors.empty() ? item : anchors[item];
  }
  /// Whether an item is neither dropped nor without an estimate.
  [[nodiscard]] bool counts(std::size_t item) const {
    return dropped[item] == 0 && !std::isnan(dimensions[item]);
  }

  /// Fills the five vectors below from the lists. `items` holds the items' own values. `ties` sets
  /// `coarse_ties`, which the lists otherwise decide.
  void estimate(const Dataset& items, std::optional<bool> ties = {});

  /// Of the items that are not dropped.
  [[nodiscard]] SetScale scale() const;

  /// A value for each item, with those of the dropped ones replaced.
  [[nodiscard]] std::vector<double> unless_dropped(std::vector<double> values,
                                                   double otherwise) const;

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
  /// Where the items are. Its collective joins what is derived from their lists.
  std::shared_ptr<const RowSource> items_source;
  NeighbourStore neighbours;
  /// `LocalEstimates`, for each item.
  std::vector<double> dimensions;
  std::vector<double> kth_distances;
  std::vector<double> tie_widths;
  std::vector<std::uint8_t> marks;
  /// Only of the items that have any, ascending. They cover repeats as far as `signs_radius`, which
  /// was the `radius` when they were found.
  std::vector<RepeatSigns> signs;
  double signs_radius = 0;
  /// `CoarseRounding::ties`.
  bool coarse_ties = false;
  /// Marks the items that repeat an earlier row.
  std::vector<std::uint8_t> dropped;
  /// Dropped items, each with the item whose estimate it takes, ascending.
  std::vector<std::pair<std::int64_t, std::int64_t>> twins;
  /// A search of the rows without their repeats, if there are any, and the rows that it has.
  std::shared_ptr<const NeighbourSearch> distinct;
  std::int64_t distinct_rows;
  /// Any two rows this near each other are repeats.
  double radius = 0;
  /// For the first row of each group of near-copies, the distance within which they lie.
  std::map<std::int64_t, double> group_radii;
  /// For queries, marks those that lie between the points of any grid that the rows are on.
  std::vector<std::uint8_t> off_grid;
  /// The items' rows, if they are a sample.
  std::vector<std::int64_t> anchors;
};

/// The neighbourhoods of all the rows, without repeats: those within `tolerance` times the median
/// k-th distance of an earlier row, or by default its copies and near-copies.
Neighbourhoods survey_rows(const Dataset& data, const NeighbourSearch& search, int k,
                           std::optional<double> tolerance);
/// The same, with a blank store for the lists.
Neighbourhoods survey_rows(const Dataset& data, const NeighbourSearch& search, NeighbourStore lists,
                           std::optional<double> tolerance);

/// A few rows that lie together far from the rest, as those that share a fill value do, have lists
/// that reach across the gap. No density explains such a list, and its estimate, near 0, would drag
/// down the harmonic mean. So it has none, unless most lists are like that.
void leave_out_stranded_rows(Neighbourhoods& survey);

struct TooFewRows : InvalidInput {
  TooFewRows(const std::string& message, std::int64_t rows) : InvalidInput(message), rows(rows) {}
  std::int64_t rows;
};

/// Throws `TooFewRows` unless k is below `rows`, which are of the given kind.
void require_more_rows(int k, std::int64_t rows, const char* kind);

}  // namespace hullscope::detail
