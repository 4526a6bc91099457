#pragma once

#include <vector>

#include "host/hull/projector.hpp"

namespace hullscope::detail {

/// In a few dimensions, the simplex that proves one query inside holds many other queries too.
/// This collects such simplices, and settles the queries in them for a few operations each.
class KnownSimplices {
 public:
  /// Beyond this width, simplices hold too small a share of a hull.
  static constexpr int widest = 7;

  explicit KnownSimplices(const PricedRows& rows) : rows_(rows) {}

  /// Takes the simplices of a batch's inside queries, from its supports.
  void add(const ProjectionBatch& batch);

  /// Removes the picks that the simplices added since the last call hold, at least `depth` from
  /// their facets, and returns them.
  std::vector<int> settle(const double* queries, double depth, std::vector<int>& picks);

 private:
  const PricedRows& rows_;
  /// Each has its rows in ascending order.
  std::vector<std::vector<std::int64_t>> known_;
  std::size_t searched_ = 0;
};

}  // namespace hullscope::detail
