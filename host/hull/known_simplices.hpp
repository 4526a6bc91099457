#pragma once

#include <vector>

#include "host/base/linear_algebra.hpp"
#include "host/hull/projector.hpp"

namespace hullscope::detail {

/// In a few dimensions, the simplex that proves one query inside holds many other queries too,
/// and the hyperplane that proves one outside has many others beyond it. This collects both, and
/// settles those queries for a few operations each.
class KnownSimplices {
 public:
  /// Beyond this width, simplices hold too small a share of a hull.
  static constexpr int widest = 7;

  explicit KnownSimplices(const PricedRows& rows) : rows_(rows) {}

  /// Takes the simplices of a batch's inside queries, from its supports, and the hyperplanes of its
  /// separated ones, which have this margin.
  void add(const ProjectionBatch& batch, double margin);

  /// Removes the picks that the simplices added since the last call hold, at least `depth` from
  /// their facets, and returns them.
  std::vector<int> take_inside(const double* queries, double depth, std::vector<int>& picks);
  /// The same for the picks that the new hyperplanes separate from the rows by their margin.
  std::vector<int> take_outside(const double* queries, std::vector<int>& picks);

 private:
  /// Removes and returns the picks at which all the affine functions of some map are positive. A
  /// map has width + 1 functions, one a row, with the constant term last.
  std::vector<int> take_within(const std::vector<Matrix>& maps, const double* queries,
                               std::vector<int>& picks) const;

  const PricedRows& rows_;
  /// Each has its rows in ascending order.
  std::vector<std::vector<std::int64_t>> known_;
  std::size_t searched_ = 0;
  /// As maps for `take_within`, whose functions are all the same.
  std::vector<Matrix> half_spaces_;
};

}  // namespace hullscope::detail
