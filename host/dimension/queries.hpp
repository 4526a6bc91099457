#pragma once

// Neighbourhoods of items other than all of a data set's rows.

#include <optional>
#include <vector>

#include "host/dimension/distortion.hpp"

namespace hullscope::detail {

/// A data set's rows without their repeats, ready for queries.
class DistinctRows {
 public:
  /// Searches every row. `search` must outlive the result. It is a collective.
  static DistinctRows find(const NeighbourSearch& search, int k, std::optional<double> tolerance);

  /// Marks the repeats.
  [[nodiscard]] const std::vector<std::uint8_t>& dropped() const { return dropped_; }

  [[nodiscard]] const Distortion& distortion() const { return distortion_; }

  /// A query that is a copy or a near-copy of a row does not have that row as a neighbour.
  [[nodiscard]] Neighbourhoods survey(const Dataset& queries) const;

 private:
  DistinctRows(const NeighbourSearch& search, Neighbourhoods all, std::optional<double> tolerance,
               Distortion distortion);

  const Dataset& data_;
  const NeighbourSearch* search_;
  int k_;
  std::optional<double> tolerance_;
  /// As in `Neighbourhoods`.
  double radius_ = 0;
  std::map<std::int64_t, double> group_radii_;
  SetScale scale_;
  bool coarse_ties_ = false;
  std::vector<std::uint8_t> dropped_;
  /// If there are repeats, a search without them.
  std::shared_ptr<const NeighbourSearch> own_search_;
  Distortion distortion_;
};

/// The neighbourhoods of the ascending rows `anchors`. Repeats are sought among their neighbours
/// alone, and then among the copies of those. By default the anchors' own near-copies show how near
/// a repeat is.
Neighbourhoods survey_anchors(const Dataset& data, const NeighbourSearch& search,
                              std::vector<std::int64_t> anchors, int k,
                              std::optional<double> tolerance);

}  // namespace hullscope::detail
